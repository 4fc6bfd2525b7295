"""`bagpilot autotune`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.operator import Arm, Operator, Settle, SimTime, Viewers
from bagpilot.cli.output import show, show_table, working
from bagpilot.nodes import SETTLE_SECONDS


def command(
    task_name: options.TaskName,
    output: Annotated[
        Path, Option("-o", "--output", help="A new folder, or that of a run to go on with.")
    ],
    budget: Annotated[
        float | None,
        Option(min=1e-3, metavar="SECONDS", help="Of motion, in all runs. [default: 20 episodes]"),
    ] = None,
    data: Annotated[
        list[Path] | None, Option(help="An earlier bag or log to begin from; may be repeated.")
    ] = None,
    robot: Annotated[
        bool, Option("--robot", help="On the robot, not in the task's world.")
    ] = False,
    arm: Arm = False,
    namespace: options.Namespace = None,
    settle: Settle = SETTLE_SECONDS,
    use_sim_time: SimTime = False,
    viewers: Viewers = None,
    algorithm: options.Algorithm = None,
    seed: options.Seed = 0,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Explore, learn, try, and learn again, until the verdict is good or the time is spent."""
    task = bagpilot.load_task(task_name, overrides or ())
    if not robot:
        if arm or namespace or use_sim_time or viewers or settle != SETTLE_SECONDS:
            raise bagpilot.BagpilotError("an option for a robot is given: add --robot")
        with working() as progress:
            summary = bagpilot.autotune(
                task, output, budget, seed, data=data or (), algorithm=algorithm, progress=progress
            )
        _show(summary, as_json)
        return
    from bagpilot.nodes.launching.autotune import AutotuneArguments, autotuning

    arguments = AutotuneArguments(
        task=task_name,
        set=overrides or [],
        seed=seed,
        out=str(output),
        budget=budget or 0,
        data=[*map(str, data or ())],
        algorithm=algorithm or "",
        arm=arm,
        settle=settle,
        use_sim_time=use_sim_time,
        viewers=viewers or [],
    )
    operator = Operator(autotuning(arguments), namespace or task.name)
    _show(_on_robot(task, output, operator), as_json)


def _on_robot(task: "bagpilot.Task", folder: Path, operator: Operator) -> dict[str, Any]:
    from bagpilot.learn.rounds.journal import Journal

    before = Journal.read(folder).robot_seconds
    operator.run()
    from bagpilot.learn.rounds.rounds import Rounds
    from bagpilot.tuning import conclude

    with working():
        rounds, bridge = Rounds(task, folder), next(iter(operator.reported("summary")), {})
        # The bridge has counted the homing too.
        rounds.spend(max(before + bridge.get("robot_seconds", 0) - rounds.journal.robot_seconds, 0))
        return {**conclude(rounds), "stops": bridge.get("stops", [])}


def _show(summary: dict[str, Any], as_json: bool) -> None:
    history = None if as_json else summary.pop("history")
    show(summary, as_json)
    if history:
        print()
        show_table(history)
