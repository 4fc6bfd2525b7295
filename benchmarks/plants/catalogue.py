"""The plants by name, and how each is recorded and tried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

import bagpilot
from bagpilot.policy.agents import Agent, start_agent
from bagpilot.policy.base import Policy
from bagpilot.policy.batch import BatchPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.loading import built_in_tasks
from bagpilot.task.task import Task
from plants import trials
from plants.references import reference


@dataclass(frozen=True)
class Benchmark:
    """`seconds` is the length of its usual recording. `overrides` are as for `--set`."""

    name: str
    seconds: float
    overrides: tuple[str, ...] = ()
    in_pybullet: bool = False  # one of bagpilot's own tasks

    @property
    def path(self) -> Path:
        if self.in_pybullet:
            return built_in_tasks()[self.name]
        suffix = "_equations" if self.name in built_in_tasks() else ""
        return Path(__file__).with_name("tasks") / f"{self.name}{suffix}.yaml"

    @cached_property
    def task(self) -> Task:
        return bagpilot.load_task(self.path, self.overrides)

    @cached_property
    def as_equations(self) -> "Benchmark":
        """The same task, in a world where a hundred episodes cost little more than one."""
        return replace(self, in_pybullet=False)

    def reference(self) -> BatchPolicy:
        """The classical controller that was tuned on the true plant."""
        return reference(self.name, self.task)

    def record(
        self,
        seed: int,
        seconds: float | None = None,
        policy: Policy | None = None,
        dither: float = 0.0,
    ) -> Samples:
        """So much motion, at random or under a policy; the last episode is cut short.

        `dither` adds random commands to the policy's, as a share of the command's range.
        """
        task = self.task
        wanted = round((seconds or self.seconds) / task.period)
        driver = _Dithered(task, policy, dither, seed) if policy and dither else policy
        episodes = -(-wanted // task.max_steps)
        while len(got := bagpilot.collect(task, episodes, seed, policy=driver, epsilon=0)) < wanted:
            episodes = int(1.2 * episodes * wanted / len(got)) + 1
        return got[:wanted]

    def run(self, policy: BatchPolicy, episodes: int = 20, seed: int = 10**6) -> trials.Trials:
        """Whole episodes, all at once."""
        return trials.run(self.task, policy, episodes, seed)


class _Dithered(Agent):
    """Stands in for a policy in `collect`."""

    def __init__(self, task: Task, policy: Policy, share: float, seed: int) -> None:
        self._task, self._policy, self._share = task, policy, share
        self._explorer = start_agent(task, None, 1.0, seed, 0)
        self.check = policy.check

    def start(self) -> Agent:
        self._agent = self._policy.start()
        return self

    def act(self, observation: Sequence[float]) -> list[float]:
        space = self._task.actions
        random = np.array(self._explorer.act(observation)) - (space.low + space.high) / 2
        self._added = self._share * random
        return (self._agent.act(observation) + self._added).tolist()

    def applied(self, command: Sequence[float]) -> None:
        self._agent.applied(command - self._added)


def _named(**seconds: float) -> dict[str, Benchmark]:
    return {name: Benchmark(name, length) for name, length in seconds.items()}


DEVELOPMENT = _named(
    converter=6,
    belt_drive=6,
    geared_joint=20,
    servo_play=30,
    two_wheeler=20,
    ball_beam=60,
    crane=60,
    lane=60,
    tanks=2400,
    heaters=7200,
)
# No learner is trained on these while it is being developed.
KEPT_ASIDE = _named(reaction_wheel=15, generator=30, twin_rotor=90, air_heater=240, four_tanks=6000)
PLANTS = DEVELOPMENT | KEPT_ASIDE
BUILT_IN = {
    name: Benchmark(name, seconds, in_pybullet=True)
    for name, seconds in {"balancer": 20, "cartpole_swing": 3, "furuta": 6}.items()
}
