"""The rigid-body structure, as the model offers it. Numba is imported only where it applies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.rigid_body.joints import find_joints
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure

if TYPE_CHECKING:
    from bagpilot.model.rigid_body.fitting import Fit

_MOST_ROWS = 900  # a few dozen weights need no more
_STRETCH_SECONDS = 1.0  # about a swing
_LEAST_STRETCH = 30  # rows
_STILL = 0.05  # of the liveliest stretch's turning, below which one teaches nothing


class RigidBody(Structure):
    """A member is a row of the library's weights. See `Simulator` for the state."""

    name = "rigid body"

    def __init__(self, fit: Fit, series: Series) -> None:
        from bagpilot.model.rigid_body.simulator import Simulator

        self.fitted, self._series = fit, series
        self.simulator = Simulator(fit, series)
        self.noise_size, self.disturbances = self.simulator.noise_size, 2 * self.simulator.n

    @classmethod
    def fit(
        cls, series: Series, rng: np.random.Generator, earlier: Sequence[Structure]
    ) -> Sequence[RigidBody]:
        if not series.wrapped.any() or not (
            readings := find_joints(chosen := _varied_rows(series))
        ):
            return []
        from bagpilot.model.rigid_body.fitting import fit_mechanism

        # Data that is no mechanism's may overflow. The other structures serve it.
        with np.errstate(all="ignore"):
            fit = fit_mechanism(readings, chosen, rng)
        return [cls(fit, chosen)] if fit else []

    def members(self, count: int, rng: np.random.Generator, spread: float) -> Floats:
        best, draws = self.fitted.weights, self.fitted.draws
        drawn = draws[rng.integers(len(draws), size=count)]
        widened = best + spread * (drawn - best)
        return np.where(self.fitted.library.physical(widened)[:, None], widened, drawn)

    def start(self, outputs: Floats) -> Floats:
        return self.simulator.start(outputs)

    def resume(self, series: Series, rows: Ints) -> Floats:
        return self.simulator.resume(series, rows)

    def step(
        self, members: Floats, which: Ints, states: Floats, commands: Floats, noise: Floats
    ) -> Floats:
        return self.simulator.step(members, which, states, commands, noise)

    def describe(self) -> list[str]:
        from bagpilot.model.rigid_body.words import describe

        return describe(self.fitted, self._series)


def _varied_rows(series: Series) -> Series:
    """Of a long series, moving stretches that differ most in their places and speeds."""
    if len(series) <= _MOST_ROWS:
        return series
    length = min(max(round(_STRETCH_SECONDS / series.period), _LEAST_STRETCH), _MOST_ROWS // 6)
    begins = np.flatnonzero((series.age % length == 0) & (series.remaining > 0))
    sizes = np.minimum(series.remaining[begins] + 1, length)
    angles = series.outputs[:, series.wrapped]
    places = np.hstack([series.outputs[:, ~series.wrapped], np.sin(angles), np.cos(angles)])
    traits = np.hstack([places, np.abs(series.changes), np.abs(series.commands)])
    traits = (traits - traits.mean(axis=0)) / (traits.std(axis=0) + 1e-12)
    sums = np.vstack([np.zeros(traits.shape[1]), np.cumsum(traits, axis=0)])
    means = (sums[begins + sizes] - sums[begins]) / sizes[:, None]
    turned = np.r_[0, np.cumsum(np.abs(series.changes[:, series.wrapped]).sum(axis=1))]
    turning = (turned[begins + sizes] - turned[begins]) / sizes
    lively = turning >= _STILL * turning.max()
    kept, distance = np.zeros(len(series), bool), np.where(lively, (means**2).sum(axis=1), -1)
    for _ in range(lively.sum()):
        farthest = int((sizes * distance).argmax())
        kept[begins[farthest] : begins[farthest] + sizes[farthest]] = True
        if kept.sum() > _MOST_ROWS - length:
            break
        distance = np.minimum(distance, ((means - means[farthest]) ** 2).sum(axis=1))
        distance[farthest] = -1
    return series[kept]
