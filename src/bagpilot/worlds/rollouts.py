"""Whole episodes without ROS: to record, and to judge a policy."""

import struct
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from statistics import fmean

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike
from bagpilot.interrupts import uninterrupted
from bagpilot.parallel import Progress, run_all, silent
from bagpilot.policy.agents import Agent, start_agent
from bagpilot.policy.base import Policy
from bagpilot.samples.bags.writer import BagWriter
from bagpilot.samples.states import columns_of, form_transitions
from bagpilot.samples.transitions import Samples
from bagpilot.samples.vectors import VectorWriter, new_run, state_names, state_values
from bagpilot.task.episode import Step
from bagpilot.task.task import STEP_FIELDS, Task
from bagpilot.worlds.simulation import Simulation

_BATCH_SECONDS = 0.1
_SHARES = 64  # of a parallel recording: enough to keep workers even and progress moving


def play(
    simulation: Simulation, agent: Agent, seed: int, episode: int = 0, exploring: bool = False
) -> Iterator[Step]:
    """Each step of one episode, from the first state to the last."""
    step = simulation.reset(seed, episode, exploring)
    yield step
    while not (step.terminated or step.truncated):
        step = simulation.step(agent.act(step.observation))
        agent.applied(step.command)
        yield step


@dataclass(frozen=True)
class Evaluation:
    """The outcome of each episode."""

    successes: list[bool]
    steps: list[int]
    returns: list[float]  # undiscounted

    @property
    def success_rate(self) -> float:
        return fmean(self.successes)

    @property
    def mean_steps(self) -> float:
        return fmean(self.steps)

    @property
    def mean_return(self) -> float:
        return fmean(self.returns)

    def summary(self) -> dict[str, float]:
        return {
            "episodes": len(self.steps),
            "success_rate": self.success_rate,
            "mean_steps": self.mean_steps,
            "mean_return": self.mean_return,
        }


def evaluate(
    task: Task,
    policy: Policy,
    episodes: int = 10,
    seed: int = 0,
    *,
    gui: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Run a policy in the task's world; with `gui`, at the pace of the clock."""
    _check(task, policy, episodes, seed)
    outcome = Evaluation([], [], [])
    with Simulation(task, gui) as simulation:
        for episode in range(episodes):
            progress("evaluating", episode, episodes)
            total, due = 0.0, time.monotonic()
            for step in play(simulation, policy.start(), seed, episode):
                total += step.reward
                if gui:
                    due += step.duration
                    time.sleep(max(0.0, due - time.monotonic()))
            outcome.successes.append(simulation.episode.succeeded())
            outcome.steps.append(step.number)
            outcome.returns.append(total)
    return outcome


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

    With a policy, the explorer acts with chance `epsilon` and the policy otherwise. The samples
    depend on the seed, and not on the number of workers.
    """
    episodes = task.spec.explore.episodes if episodes is None else episodes
    _check(task, policy, episodes, seed)
    names, rows = state_names(task), bytearray()
    job = (task, policy, epsilon, seed, new_run())
    with ExitStack() as stack:
        simulation = stack.enter_context(Simulation(task))  # a wrong world must leave no bag
        with uninterrupted():
            recorder = None if bag is None else stack.enter_context(closing(_Recorder(bag, task)))
        if workers == 1 and scheduler is None:
            size, shares = 1, _record(simulation, *job[1:], range(episodes))
        else:
            size = -(-episodes // _SHARES)
            jobs = [(*job, range(episodes)[at : at + size]) for at in range(0, episodes, size)]
            shares = run_all(_record_share, jobs, workers, scheduler)
        for index, share in enumerate(shares):
            progress("collecting", index * size, episodes)
            rows += share
            if recorder:
                recorder.add(share)
    source = str(bag) if bag is not None else f"{task.name}, seed {seed}"
    listed = task.actions.table if task.actions.discrete else None
    return form_transitions(task, columns_of(names, rows), source=source, listed=listed)


def _check(task: Task, policy: Policy | None, episodes: int, seed: int) -> None:
    if episodes < 1 or seed < 0:
        raise BagpilotError("episodes must be at least 1, and the seed at least 0")
    if policy is not None:
        policy.check(task)


def _record(
    simulation: Simulation,
    policy: Policy | None,
    epsilon: float,
    seed: int,
    run: int,
    episodes: Iterable[int],
) -> Iterator[bytes]:
    """Each episode's states, as rows of doubles."""
    task = simulation.task
    for episode in episodes:
        agent, numbers = start_agent(task, policy, epsilon, seed, episode), []
        for step in play(simulation, agent, seed, episode, exploring=True):
            numbers += state_values(task, run, episode, step)
        yield array("d", numbers).tobytes()


def _record_share(
    task: Task, policy: Policy | None, epsilon: float, seed: int, run: int, episodes: range
) -> bytes:
    with Simulation(task) as simulation:
        return b"".join(_record(simulation, policy, epsilon, seed, run, episodes))


class _Recorder(BagWriter):
    """Stamps rows of states with simulated time, as the simulator node would."""

    def __init__(self, path: PathLike, task: Task) -> None:
        super().__init__(path, task)
        names = state_names(task)
        self._pack, self._row = VectorWriter(names).pack, struct.Struct(f"{len(names)}d")
        self._topic, self._period, self._now_ns = f"/{task.name}/state", task.period, time.time_ns()
        self._waiting, self._write_due = bytearray(), 0.0

    def add(self, rows: bytes) -> None:
        """Episodes are written in batches, which keeps the physics in the processor's cache."""
        self._waiting += rows
        if time.monotonic() >= self._write_due:
            self._write_waiting()

    def close(self) -> None:
        with uninterrupted():
            self._write_waiting()
            super().close()

    def _write_waiting(self) -> None:
        duration = STEP_FIELDS.index("duration")
        with uninterrupted():
            rows, self._waiting = self._waiting, bytearray()
            for values in self._row.iter_unpack(rows):
                self._now_ns += round(1e9 * (values[duration] or self._period))
                self.write(self._topic, self._now_ns, self._pack(self._now_ns, values))
            self.flush_if_due()
        self._write_due = time.monotonic() + _BATCH_SECONDS
