"""Random actions."""

from collections.abc import Sequence

import numpy as np

from bagpilot.policy.agents import Agent
from bagpilot.task.actions import Action
from bagpilot.task.settings.families import ExplorerSettings
from bagpilot.task.task import Task

# A real-valued command that changed every period would average out before a robot could follow.
_LONGEST_HOLD_PERIODS = 6
_LONGEST_HOLD_SECONDS = 0.1  # where that is more
# To follow a set point takes mostly small commands, and large ones alone say little about those.
_AMPLITUDES = (1.0, 0.5, 0.25)
_HOLDS_AN_AMPLITUDE = 12


class RandomExplorer(Agent):
    """Uniform actions. A listed one is held for one period, a real-valued one for a few.

    Where there are set points, real-valued commands keep to a part of their range at times.
    """

    def __init__(self, task: Task, settings: ExplorerSettings, rng: np.random.Generator) -> None:
        self._space, self._rng, self._count = task.actions, rng, len(task.action_names)
        longest = max(_LONGEST_HOLD_PERIODS * task.period, _LONGEST_HOLD_SECONDS)
        seconds = settings.hold or (0, 0 if task.actions.discrete else longest)
        self._shortest, self._longest = (max(round(hold / task.period), 1) for hold in seconds)
        self._action: Action = None
        self._periods_left = self._holds = 0
        self._varies, self._amplitude = bool(task.set_points) and not self._count, 1.0

    def act(self, observation: Sequence[float]) -> Action:
        if self._longest == 1 and self._count:  # the common case, without an array's cost
            return int(self._rng.random() * self._count)
        if not self._periods_left:
            self._action = self._draw()
            self._periods_left = int(self._rng.integers(self._shortest, self._longest + 1))
        self._periods_left -= 1
        return self._action

    def _draw(self) -> Action:
        drawn = self._space.sample(1, self._rng)[0]
        if self._varies:
            if self._holds % _HOLDS_AN_AMPLITUDE == 0:
                self._amplitude = self._rng.choice(_AMPLITUDES)
            middle = (self._space.low + self._space.high) / 2
            drawn, self._holds = middle + self._amplitude * (drawn - middle), self._holds + 1
        action: Action = drawn.tolist()
        return action
