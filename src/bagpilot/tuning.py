"""`autotune` in a task's world, and the report that ends it there and on a robot."""

from collections.abc import Iterator, Sequence
from typing import Any

from bagpilot.files import PathLike
from bagpilot.learn.rounds.rounds import Rounds
from bagpilot.parallel import Progress, silent
from bagpilot.policy.assignment import AssignedAgents
from bagpilot.policy.base import load_policy
from bagpilot.task.episode import Step
from bagpilot.task.task import Task


def autotune(
    task: Task,
    folder: PathLike,
    budget: float | None = None,
    seed: int = 0,
    *,
    data: Sequence[PathLike] = (),
    algorithm: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Explore, learn and try, until the verdict is `good` or `budget` seconds of motion are spent.

    Given the folder of an earlier run, it goes on from there.
    """
    rounds = Rounds(
        task, folder, budget=budget, data=data, algorithm=algorithm, seed=seed, progress=progress
    )
    for _ in run_in_world(rounds, seed):
        progress(
            "learning on the robot",
            round(rounds.journal.robot_seconds),
            round(min(rounds.budget, 1e9)),
        )
    return conclude(rounds)


def run_in_world(rounds: Rounds, seed: int) -> Iterator[list[Step]]:
    """Carry out the rounds' assignments, and give each episode."""
    from bagpilot.worlds.recorder import Recorder
    from bagpilot.worlds.rollouts import play
    from bagpilot.worlds.simulation import Simulation

    task, journal = rounds.task, rounds.journal
    agents = AssignedAgents(task, seed)
    with Simulation(task) as simulation:
        if (assignment := rounds.next()) is None:
            return
        with Recorder(rounds.new_bag(), task) as bag:
            while assignment:
                episodes = steps = 0
                while not assignment.is_done(episodes, steps):
                    number = journal.episodes
                    agent = agents.start(assignment, rounds.policy, number, steps)
                    episode = list(play(simulation, agent, seed, number, assignment.exploring))
                    bag.add_episode(number, episode)
                    rounds.spend(sum(step.duration for step in episode), 1)
                    episodes, steps = episodes + 1, steps + episode[-1].number
                    yield episode
                assignment = rounds.next(bag.split())


def conclude(rounds: Rounds) -> dict[str, Any]:
    """Write the report of the best policy, with the learning curve; give the summary."""
    from bagpilot.report.learning_curve import learning_curve
    from bagpilot.report.page import write_report

    summary = rounds.journal.summary(rounds.folder)
    if summary["policy"] and (samples := rounds.samples()):
        policy = load_policy(summary["policy"])
        report = rounds.folder / "report.html"
        write_report(
            rounds.task,
            policy,
            samples,
            report,
            extra={"Learning curve": learning_curve(rounds.journal)},
        )
        summary["report"] = report
    return summary
