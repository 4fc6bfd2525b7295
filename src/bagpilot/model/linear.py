"""A linear model of the last few readings and commands, by least squares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure


@dataclass
class Linear(Structure):
    """The state is the outputs, their last changes, and the last commands."""

    name: str
    noise_size: int
    order: int
    rest: Floats
    weights: Floats
    root: Floats
    noise: Floats

    @classmethod
    def fit(
        cls, series: Series, rng: np.random.Generator, earlier: Sequence[Structure]
    ) -> Sequence[Structure]:
        return [cls._of(series, order) for order in (1, 4)]

    @classmethod
    def _of(cls, series: Series, order: int) -> Linear:
        rows = np.flatnonzero(~series.last)
        states = _states(series, order)[rows]
        design = np.column_stack([states, series.commands[rows], np.ones(len(rows))])
        gram = design.T @ design
        inverse = np.linalg.inv(gram + np.diag(1e-9 * np.diag(gram) + 1e-12))
        weights = inverse @ design.T @ series.changes[rows]
        noise = np.linalg.qr(series.changes[rows] - design @ weights, mode="r") / len(rows) ** 0.5
        root = np.linalg.cholesky((inverse + inverse.T) / 2)
        return cls(f"linear, order {order}", len(noise), order, series.rest, weights, root, noise)

    def refitted(self, series: Series) -> Structure:
        return self._of(series, self.order)

    def members(self, count: int, rng: np.random.Generator, spread: float) -> Floats:
        draws = rng.standard_normal((count, len(self.root), self.noise_size))
        return np.asarray(self.weights + spread * self.root @ draws @ self.noise)

    def start(self, outputs: Floats) -> Floats:
        rest = np.tile(self.rest, (len(outputs), self.order + 1))
        return np.hstack([outputs, *[0 * outputs] * (self.order - 1), rest])

    def resume(self, series: Series, rows: Ints) -> Floats:
        return np.asarray(_states(series, self.order)[rows])

    def step(
        self, members: Floats, which: Ints, states: Floats, commands: Floats, noise: Floats
    ) -> Floats:
        count, width = self.weights.shape[1], len(self.rest)
        design = np.column_stack([states, commands, np.ones(len(states))])
        change = np.einsum("ri,rio->ro", design, members[which]) + noise @ self.noise
        changes = np.hstack([change, states[:, count:]])[:, : count * (self.order - 1)]
        outputs = np.clip(states[:, :count] + change, -1e9, 1e9)
        states[:] = np.hstack([outputs, changes, commands, states[:, count * self.order : -width]])
        return np.asarray(outputs)

    def describe(self) -> list[str]:
        return [f"Linear in the last {self.order} readings."]


def _states(series: Series, order: int) -> Floats:
    changes = [
        np.roll(series.changes, lag, axis=0) * (series.age >= lag)[:, None]
        for lag in range(1, order)
    ]
    commands = [series.earlier_commands(lag) for lag in range(1, order + 2)]
    return np.hstack([series.outputs, *changes, *commands])
