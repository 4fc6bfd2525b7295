"""Whole episodes without ROS: to record, and to try a policy."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike
from bagpilot.interrupts import uninterrupted
from bagpilot.parallel import Progress, run_all, silent
from bagpilot.policy.agents import Agent, start_agent
from bagpilot.policy.base import Policy
from bagpilot.samples.states import columns_of, form_transitions
from bagpilot.samples.transitions import Samples
from bagpilot.samples.vectors import new_run, state_names
from bagpilot.task.command_use import CommandUse
from bagpilot.task.episode import Step
from bagpilot.task.task import Task
from bagpilot.worlds.recorder import Recorder, packed
from bagpilot.worlds.simulation import Simulation

_SHARES = 64  # of a parallel recording: enough to keep workers even and progress moving

Figures = Mapping[str, float]  # what a world counts or measures in an episode, such as collisions


def play(
    simulation: Simulation, agent: Agent, seed: int, episode: int = 0, exploring: bool = False
) -> Iterator[Step]:
    """Each step of one episode, from the first state to the last."""
    step = simulation.reset(seed, episode, exploring)
    yield step
    while not (step.terminated or step.truncated):
        if agent.reads_signals:
            agent.see(step.values)
        action = agent.act(step.observation)
        if agent.finished:
            simulation.episode.cut_short()
        step = simulation.step(action)
        agent.applied(step.command)
        yield step


@dataclass
class Evaluation:
    """The outcome of each episode, and what all of them took."""

    successes: list[bool] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    returns: list[float] = field(default_factory=list)  # undiscounted
    robot_seconds: float = 0.0
    commands: dict[str, dict[str, float]] = field(default_factory=dict)  # see `CommandUse`
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def success_rate(self) -> float:
        return fmean(self.successes)

    @property
    def mean_steps(self) -> float:
        return fmean(self.steps)

    @property
    def mean_return(self) -> float:
        return fmean(self.returns)

    def summary(self) -> dict[str, Any]:
        return {
            "episodes": len(self.steps),
            "success_rate": self.success_rate,
            "mean_steps": self.mean_steps,
            "mean_return": self.mean_return,
            "robot_seconds": round(self.robot_seconds, 6),
            **self.figures,
            **({"commands": self.commands} if self.commands else {}),
        }


def evaluate(
    task: Task,
    policy: Policy,
    episodes: int = 10,
    seed: int = 0,
    *,
    bag: PathLike | None = None,
    gui: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Run a policy in the task's world; with `gui`, at the pace of the clock.

    A `bag` keeps the episodes, which are trials of the policy.
    """
    _check(task, policy, episodes, seed)
    outcome, use, figures = Evaluation(), CommandUse(task), []

    def measured(steps: Iterator[Step]) -> Iterator[Step]:
        total, due = 0.0, time.monotonic()
        use.new_episode()
        for step in steps:
            total += step.reward
            outcome.robot_seconds += step.duration
            if step.number and not task.long_actions:  # whose steps hold many commands
                use.add(step.command)
            if gui:
                due += step.duration
                time.sleep(max(0.0, due - time.monotonic()))
            yield step
        outcome.steps.append(step.number)
        outcome.returns.append(total)

    with ExitStack() as stack:
        simulation = stack.enter_context(Simulation(task, gui))
        recorder = _recorder(stack, bag, task)
        for episode in range(episodes):
            progress("evaluating", episode, episodes)
            steps = measured(play(simulation, policy.start(), seed, episode))
            if recorder:
                recorder.add_episode(episode, steps)
            deque(steps, maxlen=0)
            outcome.successes.append(simulation.episode.succeeded())
            figures.append(simulation.world.figures(outcome.successes[-1]))
    outcome.commands, outcome.figures = use.summary(), _totals(figures)
    return outcome


class Collection(NamedTuple):
    samples: Samples
    robot_seconds: float
    figures: Figures


def collect(
    task: Task,
    episodes: int | None = None,
    seed: int = 0,
    *,
    bag: PathLike | None = None,
    policy: Policy | None = None,
    epsilon: float = 0.2,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Samples:
    """Explore the task's world, and write a bag if one is named.

    With a policy, the explorer acts with chance `epsilon` and the policy otherwise. At 0 the
    episodes are trials, with the starts and the length that `evaluate` gives them. The samples
    depend on the seed, and not on the number of workers.
    """
    return gather(task, episodes, seed, bag, policy, epsilon, workers, scheduler, progress).samples


def gather(
    task: Task,
    episodes: int | None,
    seed: int,
    bag: PathLike | None,
    policy: Policy | None,
    epsilon: float,
    workers: int | None,
    scheduler: str | None,
    progress: Progress,
) -> Collection:
    """`collect`, with what the episodes took."""
    episodes = task.spec.explore.episodes if episodes is None else episodes
    _check(task, policy, episodes, seed)
    rows, figures = bytearray(), []
    job = (task, policy, epsilon, seed, new_run())
    with ExitStack() as stack:
        simulation = stack.enter_context(Simulation(task))  # a wrong world must leave no bag
        recorder = _recorder(stack, bag, task)
        recorded: Iterable[tuple[bytes, Figures]]
        if workers == 1 and scheduler is None:
            recorded = _record(simulation, *job[1:], range(episodes))
        else:
            size = -(-episodes // _SHARES)
            jobs = [(*job, range(episodes)[at : at + size]) for at in range(0, episodes, size)]
            shares = run_all(_record_share, jobs, workers, scheduler)
            recorded = (episode for share in shares for episode in share)
        for index, (states, own) in enumerate(recorded):
            progress("collecting", index, episodes)
            rows += states
            figures.append(own)
            if recorder:
                recorder.add(states)
    source = str(bag) if bag is not None else f"{task.name}, seed {seed}"
    listed = task.actions.table if task.actions.discrete else None
    table = columns_of(state_names(task), rows)
    samples = form_transitions(task, table, source=source, listed=listed)
    return Collection(samples, round(float(table["duration"].sum()), 6), _totals(figures))


def _check(task: Task, policy: Policy | None, episodes: int, seed: int) -> None:
    if episodes < 1 or seed < 0:
        raise BagpilotError("episodes must be at least 1, and the seed at least 0")
    if policy is not None:
        policy.check(task)


def _recorder(stack: ExitStack, bag: PathLike | None, task: Task) -> Recorder | None:
    with uninterrupted():
        return None if bag is None else stack.enter_context(Recorder(bag, task))


def _record(
    simulation: Simulation,
    policy: Policy | None,
    epsilon: float,
    seed: int,
    run: int,
    episodes: Iterable[int],
) -> Iterator[tuple[bytes, Figures]]:
    task, exploring = simulation.task, policy is None or epsilon > 0
    for episode in episodes:
        agent = start_agent(task, policy, epsilon, seed, episode)
        states = packed(task, run, episode, play(simulation, agent, seed, episode, exploring))
        yield states, simulation.world.figures(False)


def _record_share(
    task: Task, policy: Policy | None, epsilon: float, seed: int, run: int, episodes: range
) -> list[tuple[bytes, Figures]]:
    with Simulation(task) as simulation:
        return list(_record(simulation, policy, epsilon, seed, run, episodes))


def _totals(episodes: Sequence[Figures]) -> dict[str, float]:
    """The sum of each figure; of a ratio, the mean over the episodes that give it."""
    totals = {}
    for name in dict.fromkeys(name for figures in episodes for name in figures):
        values = [figures[name] for figures in episodes if name in figures]
        totals[name] = fmean(values) if name.endswith("_ratio") else sum(values)
    return totals
