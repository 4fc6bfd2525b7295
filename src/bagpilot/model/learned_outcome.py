"""The reward and the ending, learned from samples where the task does not state them."""

from __future__ import annotations

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.model.space import Space
from bagpilot.model.state_sets import Box


class LearnedEnding:
    """The outputs at which episodes end."""

    def __init__(
        self, reached: Floats, ended: Bools, wrapped: Bools, rng: np.random.Generator
    ) -> None:
        self._set = Box.fit(Space.of(reached.T, reached.T, wrapped), reached.T, ended, rng)
        found = self(reached)
        self.examples = int(ended.sum())
        self.error = float((found != ended).sum() / max(self.examples, 1))

    def __call__(self, reached: Floats) -> Bools:
        return np.asarray(self._set(reached.T))


class LearnedReward:
    """The reward of a step, from the outputs that it left and reached, and its command."""

    def __init__(self, steps: Floats, ended: Bools, rewards: Floats) -> None:
        self._paid = [rewards[ended == k].mean() if (ended == k).any() else 0 for k in (0, 1)]
        self.error = float(np.std(self(steps, ended) - rewards) / (rewards.std() + 1e-9))

    def __call__(self, steps: Floats, ended: Bools) -> Floats:
        return np.where(ended, self._paid[1], self._paid[0])
