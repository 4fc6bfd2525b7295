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


class RandomExplorer(Agent):
    """Uniform actions. A listed one is held for one period, a real-valued one for a few."""

    def __init__(self, task: Task, settings: ExplorerSettings, rng: np.random.Generator) -> None:
        self._space, self._rng, self._count = task.actions, rng, len(task.action_names)
        longest = max(_LONGEST_HOLD_PERIODS * task.period, _LONGEST_HOLD_SECONDS)
        seconds = settings.hold or (0, 0 if task.actions.discrete else longest)
        self._shortest, self._longest = (max(round(hold / task.period), 1) for hold in seconds)
        self._action: Action = None
        self._periods_left = 0

    def act(self, observation: Sequence[float]) -> Action:
        if self._longest == 1 and self._count:  # the common case, without an array's cost
            return int(self._rng.random() * self._count)
        if not self._periods_left:
            self._action = self._space.sample(1, self._rng)[0].tolist()
            self._periods_left = int(self._rng.integers(self._shortest, self._longest + 1))
        self._periods_left -= 1
        return self._action
