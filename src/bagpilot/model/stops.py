"""Hard stops: values that an output reaches again and again, and never passes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.series import Series

_LEVELS = 20  # an output with fewer values is a switch, and has no stop
_ARRIVALS, _STAYS = 3, 10  # at a stop, over the most at any of the next few values


@dataclass(frozen=True)
class Stops:
    """(outputs,) bounds, infinite where there is none."""

    low: Floats
    high: Floats
    halts: tuple[tuple[int, float, int], ...]  # an output, its stop, and another that is 0 there

    @classmethod
    def of(cls, series: Series) -> Stops:
        bounds, halts = np.outer([-np.inf, np.inf], np.ones(len(series.names))), []
        for output, column in enumerate(series.outputs.T):
            arrivals = np.flatnonzero(series.changes[:, output]) + 1
            values, places, stays = np.unique(column, return_inverse=True, return_counts=True)
            counts = np.bincount(places[arrivals], minlength=len(values))
            for side, order in enumerate((slice(None), slice(None, None, -1))):
                if len(values) < _LEVELS or not _piles_up(counts[order], stays[order]):
                    continue
                value = bounds[side, output] = values[order][0]
                there = series.outputs[arrivals[column[arrivals] == value]]
                still = np.flatnonzero(np.abs(there).max(axis=0) < 1e-9)
                halts += [(output, float(value), int(other)) for other in still if other != output]
        return cls(bounds[0], bounds[1], tuple(halts))

    def reached(self, outputs: Floats) -> Bools:
        """(rows, outputs)."""
        return np.asarray((outputs <= self.low) | (outputs >= self.high))


def _piles_up(arrivals: Ints, stays: Ints) -> bool:
    """Whether the first of these values, which are in order, is reached often or held for long."""
    often = arrivals[0] >= _ARRIVALS * max(arrivals[1:4].max(), 1)
    return bool(often or (arrivals[0] > 1 and stays[0] >= _STAYS * stays[1:4].max()))
