"""Policies that can step many robots at once, as selection, verdict and plots need."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.policy.agents import Agent
from bagpilot.policy.base import Policy
from bagpilot.task.actions import Action, Actions


class BatchPolicy(Policy):
    """Its whole memory is an array with a row for each robot."""

    def initial_memory(self, count: int) -> Floats:
        """(count, size), before an episode's first observation."""
        return np.zeros((count, 0))

    @abstractmethod
    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Actions, Floats]:
        """Each robot's action, and its new memory.

        `applied` is (count, width): the command really sent in the period before, or `stop` in an
        episode's first state. The caller applies `command.slew`.
        """

    def start(self) -> Agent:
        return _OneRobot(self)

    def check_observation(self, observation: Sequence[float]) -> None:
        names = self.info.contract.observations
        if len(observation) != len(names) or not all(map(math.isfinite, observation)):
            raise BagpilotError(
                f"the policy needs a finite number each for {', '.join(names)}, not {observation}"
            )


class _OneRobot(Agent):
    """Unless it is told otherwise, it takes its own command, within the limits, as applied."""

    def __init__(self, policy: BatchPolicy) -> None:
        contract = policy.info.contract
        self._policy, self._memory = policy, policy.initial_memory(1)
        self._space, self._limits = contract.action_space(), contract.command_limits()
        self._applied: Sequence[float] = contract.stop or [0.0] * self._space.width

    def act(self, observation: Sequence[float]) -> Action:
        self._policy.check_observation(observation)
        actions, self._memory = self._policy.step(
            self._memory, np.array([observation], float), np.array([self._applied], float)
        )
        index, command = self._space.checked(actions[0].tolist())
        self._applied = self._limits.apply(command, self._applied)
        return index if self._space.discrete else list(self._applied)

    def applied(self, command: Sequence[float]) -> None:
        self._applied = command
