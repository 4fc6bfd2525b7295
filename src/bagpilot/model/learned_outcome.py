"""The reward and the ending, learned from samples where the task does not state them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from bagpilot.arrays import Bools, Floats
from bagpilot.model.regions import learn_region

_ENDINGS = 100  # recorded ones, among which a simulated ending looks for its nearest


class LearnedEnding:
    """The outputs at which episodes end. `error` is its mistakes, over the `examples`."""

    def __init__(
        self, reached: Floats, ended: Bools, wrapped: Bools, rng: np.random.Generator
    ) -> None:
        self.region = learn_region(reached, ended, wrapped, rng)
        self.examples = int(ended.sum())
        self.error = float((self(reached) != ended).sum() / self.examples)

    def __call__(self, reached: Floats) -> Bools:
        return self.region(reached)


class LearnedReward:
    """The reward of `steps`, each a row of the outputs reached, those left, and the command.

    A step that ends an episode pays what the nearest recorded ending paid. `error` is that of the
    other steps, as a share of the rewards' spread.
    """

    def __init__(
        self, steps: Floats, ended: Bools, rewards: Floats, wrapped: Bools, rng: np.random.Generator
    ) -> None:
        endings = rng.permutation(np.flatnonzero(ended))
        kinds, examples = np.unique(rewards[endings], return_index=True)
        if len(kinds) > 1:  # the best of each kind too, so that a rare goal is not lost
            examples = np.union1d(examples[-_ENDINGS // 4 :], np.arange(len(endings))[:_ENDINGS])
        self._scale = steps[:, : len(wrapped)].std(axis=0) + 1e-12
        self._endings = steps[endings[examples], : len(wrapped)] / self._scale
        self._paid = rewards[endings[examples]]
        running = ~ended | ended.all()
        self._running = _fit_running(steps[running], rewards[running], wrapped, rng)
        misses = self._running(steps[running]) - rewards[running]
        self.error = float(misses.std() / (rewards.std() + 1e-9))

    def __call__(self, steps: Floats, ended: Bools) -> Floats:
        rewards = self._running(steps)
        if len(self._paid) and ended.any():
            reached = steps[ended, : len(self._scale)] / self._scale
            rewards[ended] = self._paid[cdist(reached, self._endings).argmin(axis=1)]
        return rewards


def _fit_running(
    steps: Floats, rewards: Floats, wrapped: Bools, rng: np.random.Generator
) -> Callable[[Floats], Floats]:
    """A constant; one value inside a region and another outside; or a sparse regression."""
    values, counts = np.unique(rewards, return_counts=True)
    if len(values) == 1:
        return lambda steps: np.full(len(steps), values[0])
    if len(values) == 2:
        rare, usual = values[counts.argsort()]
        paid, reached = rewards == rare, slice(len(wrapped))
        region = learn_region(steps[:, reached], paid, wrapped, rng)
        if (region(steps[:, reached]) != paid).sum() < 0.3 * paid.sum():
            return lambda steps: np.where(region(steps[:, reached]), rare, usual)
    from bagpilot.model.sparse.function import SparseFunction

    function = SparseFunction(steps, rewards, rng)
    # A search would head for wherever the fit promises more than was ever paid.
    most = values[-1] + 0.05 * np.ptp(values)
    return lambda steps: np.minimum(function(steps), most)
