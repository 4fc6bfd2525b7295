"""Predictions over many steps from recorded commands: the evidence for a structure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.constants import (
    LONGEST_PREDICTION,
    NEGLIGIBLE_ERROR,
    WINDOWS,
)
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure


def predict(structure: Structure, series: Series, rows: Ints, steps: int) -> Floats:
    """(steps, rows, outputs) after each of `rows`, by the best estimate and without noise.

    Predictions past the end of a run are NaN.
    """
    best = structure.members(1, np.random.default_rng(0), 0.0)
    states, which = structure.resume(series, rows), np.zeros(len(rows), np.int64)
    quiet = np.zeros((len(rows), structure.noise_size))
    remaining = series.remaining[rows]
    predicted = np.empty((steps, len(rows), len(series.names)))
    for step in range(steps):
        commands = series.commands[rows + np.minimum(step, remaining)]
        predicted[step] = structure.step(best, which, states, commands, quiet)
    predicted = np.nan_to_num(predicted, nan=1e30, posinf=1e30, neginf=-1e30)
    predicted[np.arange(steps)[:, None] >= remaining] = np.nan
    return predicted


@dataclass(frozen=True)
class Errors:
    """Root mean squares after each number of `steps`, as (steps, outputs) in the outputs' units."""

    steps: Ints  # 1, 2, 4, ...
    error: Floats
    motion: Floats  # the error of predicting no change
    median: Floats  # of the error's size

    @classmethod
    def of(cls, structure: Structure, series: Series, among: Bools) -> Errors:
        """Of predictions that begin at rows marked in `among`."""
        rows = np.flatnonzero(among & ~series.last)
        if not len(rows):
            rows = np.flatnonzero(~series.last)
        # Simulated episodes begin from one reading, so some predictions must too.
        starts = rows[series.first[rows] & (series.steps[rows] == 0)][: WINDOWS // 10]
        rows = np.union1d(rows[np.linspace(0, len(rows) - 1, WINDOWS).astype(int)], starts)
        longest = int(min(np.quantile(series.remaining[rows], 0.75), LONGEST_PREDICTION))
        steps = 2 ** np.arange(longest.bit_length())
        predicted = predict(structure, series, rows, int(steps[-1]))[steps - 1]
        measured = series.outputs[np.minimum(rows + steps[:, None], len(series) - 1)]
        measured[np.isnan(predicted)] = np.nan
        misses = [series.difference(measured, guess) for guess in (predicted, series.outputs[rows])]
        error, motion = np.sqrt(np.nanmean(np.square(misses), axis=2))
        return cls(steps, error, motion, np.nanmedian(np.abs(misses[0]), axis=1))

    @property
    def relative(self) -> Floats:
        """(steps, outputs): 0 for a perfect prediction, 1 for one no better than "no change"."""
        return np.asarray(self.error / np.where(self.motion > 0, self.motion, np.inf))

    @property
    def score(self) -> float:
        """The geometric mean of the relative errors of the outputs that move."""
        return self._mean(self.relative)

    @property
    def typical(self) -> float:
        """The same of the longer predictions' medians, which a few wild moments do not sway."""
        relative = self.median / np.where(self.motion > 0, self.motion, np.inf)
        return self._mean(relative[len(relative) // 2 :])

    @property
    def far(self) -> float:
        """The same, of the longest predictions alone."""
        return self._mean(self.relative[-1:])

    def _mean(self, relative: Floats) -> float:
        relative = relative[:, self.motion.any(axis=0)]
        return float(np.exp(np.log(relative + NEGLIGIBLE_ERROR).mean())) if relative.size else 1.0
