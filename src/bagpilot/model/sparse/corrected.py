"""Equations with a small network for what their terms miss. It needs clean, full readings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model import constants
from bagpilot.model.network import Network
from bagpilot.model.series import Series
from bagpilot.model.sparse.dynamics import SparseDynamics
from bagpilot.model.sparse.terms import evaluate
from bagpilot.model.structure import Structure

_FEWEST, _MOST = 600, 20_000  # rows
# Steps of training, and the share of the held-out squared error that may be left after them.
_STAGES = ((400, 0.8), (4000, 0.5))


class CorrectedDynamics(SparseDynamics):
    """The network reads the outputs and the command. It never sees the held-out rows."""

    network: Network
    _centre: Floats
    _scale: Floats
    _sizes: Floats  # (outputs,): of what the terms miss
    _left: Floats  # (outputs,): the share of that which the network misses too

    @classmethod
    def fit(
        cls, series: Series, rng: np.random.Generator, earlier: Sequence[Structure]
    ) -> Sequence[Structure]:
        best = earlier[0]
        if not isinstance(best, SparseDynamics) or best.equations.memory.order > 1:
            return []
        equations, rows = best.equations, _remote_first(best, series, rng)
        held_out = series.held_out[rows]
        states = equations.memory.measured(series, rows, equations.scales.rates)
        misses = series.changes[rows].copy()
        values = evaluate([term.product for term in equations.terms], equations.memory, states)
        for term, weight, value in zip(equations.terms, equations.weights, values, strict=True):
            misses[:, term.output] -= weight * value
        sizes = misses.std(axis=0) + 1e-300
        rough = sizes > constants.EXPLAINED * equations.scales.unit
        if (~held_out).sum() < _FEWEST or not held_out.any() or not rough.any():
            return []

        own = cls(f"{best.name}, and a network", equations, series)
        own._centre, own._scale, own._sizes = np.zeros(1), np.ones(1), sizes
        raw = own._inputs(states, series.commands[rows])
        own._centre, own._scale = raw.mean(axis=0), raw.std(axis=0) + np.float32(1e-12)
        inputs, wanted = own._inputs(states, series.commands[rows]), misses / sizes
        own.network = Network(inputs.shape[1], len(sizes), rng)
        for steps, allowed in _STAGES:
            own.network.fit(inputs[~held_out], wanted[~held_out], steps, rng)
            left = np.square(wanted - own.network(inputs))[held_out].mean(axis=0)
            left /= np.square(wanted[held_out]).mean(axis=0) + 1e-300
            if left[rough].min() > allowed:
                return []
        own._sizes, own._left = sizes * (left < 1), np.sqrt(np.minimum(left, 1))
        noise = equations.noise
        noise = replace(
            noise, plant=noise.plant * np.outer(own._left, own._left), load=noise.load * left
        )
        own.packed_noise = noise.packed(equations.scales.unit)
        own.equations = replace(equations, noise=noise)
        return [own]

    def refitted(self, series: Series) -> SparseDynamics:
        return self

    def members(self, count: int, rng: np.random.Generator, spread: float) -> Floats:
        return super().members(count, rng, spread * self._left.max())

    def pushes(self, states: Floats, commands: Floats) -> Floats:
        return np.asarray(self.network(self._inputs(states, commands)) * self._sizes)

    def describe(self) -> list[str]:
        gain = 1 - self._left.min()
        return [*super().describe(), f"A network takes up to {gain:.0%} from the terms' errors."]

    def _inputs(self, states: Floats, commands: Floats) -> Floats:
        """Standard scores, within bounds; an angle as its cosine and sine."""
        wrapped = self.series.wrapped
        outputs = states[:, : len(wrapped)]
        angles = outputs[:, wrapped].astype(np.float32)
        inputs = np.hstack([outputs[:, ~wrapped], commands, np.cos(angles), np.sin(angles)])
        return np.asarray(np.clip((inputs - self._centre) / self._scale, -8, 8), np.float32)


def _remote_first(dynamics: SparseDynamics, series: Series, rng: np.random.Generator) -> Ints:
    """Rows to learn from. Of a long recording the rare states are kept, since goals lie there."""
    equations = dynamics.equations
    stopped = equations.scales.stops.reached(series.outputs).any(axis=1)
    rows = np.flatnonzero(~series.last & ~np.roll(stopped, -1))
    scores = (series.outputs - series.outputs.mean(axis=0)) / (series.outputs.std(axis=0) + 1e-300)
    remoteness = 0.3 + np.square(scores[rows] * ~series.wrapped).mean(axis=1)
    return np.asarray(
        np.sort(rows[np.argsort(rng.exponential(size=len(rows)) / remoteness)[:_MOST]])
    )
