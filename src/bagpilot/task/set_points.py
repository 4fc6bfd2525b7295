"""How worlds and models move a task's set points."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.task.task import Task

_LEVELS = 16  # after which they repeat
_LONGEST_HOLD = 4000  # periods


class SetPointSteps:
    """Steps anywhere in each range, for `count` episodes.

    Each is held for a quarter to a half of an episode: long enough to settle, and short enough
    that the half which decides success holds a step.
    """

    def __init__(self, task: Task, count: int, rng: np.random.Generator) -> None:
        ranges = np.array([signal.set_point for signal in task.set_points.values()], float)
        low, high = ranges.reshape(-1, 2).T
        longest = min(task.max_steps / 2, _LONGEST_HOLD)
        self._holds = np.ceil(rng.uniform(longest / 2, longest, (1, count, len(low)))).astype(int)
        self._levels = rng.uniform(low, high, (_LEVELS, count, len(low)))

    def at(self, step: int) -> Floats:
        """(count, set points), after so many periods."""
        return np.asarray(np.take_along_axis(self._levels, step // self._holds % _LEVELS, 0)[0])
