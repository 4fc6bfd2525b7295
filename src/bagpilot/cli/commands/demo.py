"""`bagpilot demo`."""

import os
import sys
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import working
from bagpilot.cli.verdicts import Judged, show_verdict
from bagpilot.files import ANIMATION
from bagpilot.parallel import Progress


def command(
    task_name: Annotated[str, Argument(metavar="[TASK]", help="A task with a world.")] = "cartpole",
    out: Annotated[
        Path | None, Option(help="A folder for the results. [default: a new one]")
    ] = None,
    episodes: options.Episodes = None,
    rounds: Annotated[
        int | None,
        Option(min=1, help="Try and learn again, up to so many policies. [default: the task's]"),
    ] = None,
    algorithm: options.Algorithm = None,
    seed: options.Seed = 0,
    gui: options.Gui = False,
    namespace: Annotated[str | None, Option(help="[default: one of its own]")] = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Explore, learn and control: three node processes over DDS, on this machine alone."""
    from bagpilot.nodes.launching.graph import LoopArguments, learning_loop
    from bagpilot.nodes.launching.supervisor import Supervisor, local_environment
    from bagpilot.report.figures import check_figures
    from bagpilot.samples.bags.writer import refuse_existing
    from bagpilot.worlds.simulation import Simulation

    with working() as progress:
        task = bagpilot.load_task(task_name, overrides or ())
        Simulation(task).world.close()  # a wrong world must leave no bag
        names = (Path(f"bagpilot-demo{f'-{number}' * (number > 1)}") for number in count(1))
        folder = out or next(name for name in names if not name.exists())
        refuse_existing(folder / "bag")
        check_figures(task.spec.pictures, folder)
        ANIMATION.check(folder / "animation.gif")
        arguments = LoopArguments(
            task=task_name,
            set=overrides or [],
            seed=seed,
            episodes=episodes or task.spec.explore.episodes,
            rounds=rounds or 0,
            algorithm=algorithm or "",
            bag=str(folder / "bag"),
            policy_out=str(folder / "policy.npz"),
            gui=gui,
            pace=gui,
            greedy_episodes=1,
            clock=False,  # it would disturb other simulators on this machine
        )
        namespace = namespace or f"demo_{os.getpid()}"
        with Supervisor(learning_loop(arguments), namespace, local_environment()) as nodes:
            summary = _follow(nodes.events(), task, arguments.episodes, progress)
        summary |= _draw(task, folder, seed, progress)
    policy, bag = folder / "policy.npz", folder / "bag"
    judged = Judged(task_name, overrides, policy, [bag])
    show_verdict({**summary, "policy": policy, "bag": bag}, judged, as_json)


def _follow(
    events: Iterable[dict[str, Any]], task: "bagpilot.Task", episodes: int, progress: Progress
) -> dict[str, Any]:
    def say(text: str) -> None:
        print(text, file=sys.stderr)

    summary: dict[str, Any] = {}
    explored = 0
    say(f"Exploring {task.name} for {episodes} episodes")
    for event in events:
        if event["event"] == "episode" and event["exploring"]:
            explored += 1
            if explored <= episodes:
                progress("exploring", explored, episodes)
        elif event["event"] == "training":
            progress("learning", 0, 1)
        elif event["event"] == "trained":
            summary |= event["result"]
            say(f"Learned from {summary['transitions']} transitions: {summary['verdict']}")
        elif event["event"] == "episode" and event["trial"]:
            say(f"A trial {'succeeded' if event['success'] else 'failed'}")
        elif event["event"] == "concluded":
            summary |= _of_best(event["summary"])
        elif event["event"] == "steps" and not event["exploring"]:
            progress("controlling", event["steps"], task.max_steps)
        elif event["event"] == "episode":
            summary |= {
                "success_rate": float(event["success"]),
                "mean_steps": event["steps"],
                "mean_return": event["total_reward"],
            }
        elif event["event"] == "done":
            outcome = "Succeeded" if summary["success_rate"] else "Failed"
            say(f"{outcome} after {summary['mean_steps']} steps")
            break
    return summary


def _of_best(rounds: dict[str, Any]) -> dict[str, Any]:
    """The best policy need not be the last, and its trials have judged it since."""
    facts: Any = bagpilot.load_policy(rounds["policy"]).info.provenance
    judged = {"verdict": facts["verdict"], "because": facts["because"], "record_next": []}
    return {
        **facts["result"],
        **judged,
        **{key: rounds[key] for key in ("rounds", "robot_seconds")},
    }


def _draw(task: "bagpilot.Task", folder: Path, seed: int, progress: Progress) -> dict[str, Any]:
    from bagpilot.report.animation import animate
    from bagpilot.report.figures import save_figures, task_figures

    progress("drawing", 0, 1)
    policy = bagpilot.load_policy(folder / "policy.npz")
    samples = bagpilot.load_samples(task, folder / "bag")
    return {
        "pictures": save_figures(task_figures(task, policy, samples), folder),
        "animation": animate(task, policy, folder / "animation.gif", seed, progress),
    }
