"""Fitted equations as a structure: sampled weights, states and steps."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse import kernels
from bagpilot.model.sparse.estimation import gauss_newton, solve
from bagpilot.model.sparse.filtering import Equations, FilterPass, Rows
from bagpilot.model.sparse.search import fitted_rows, search
from bagpilot.model.sparse.terms import pack
from bagpilot.model.sparse.words import describe
from bagpilot.model.structure import Structure


class SparseDynamics(Structure):
    """Linear with memory, or with nonlinear terms too."""

    def __init__(self, name: str, equations: Equations, series: Series) -> None:
        self.name, self.equations, self.series = name, equations, series
        self.disturbances = equations.memory.outputs
        self.noise_size = 2 * self.disturbances
        scales = equations.scales
        self._terms, self.packed_noise = (
            pack(equations.terms, equations.memory),
            equations.noise.packed(scales.unit),
        )
        largest = constants.RUNAWAY * scales.unit
        self._limits = np.column_stack([scales.stops.low, scales.stops.high, largest])
        self._no_pushes = np.zeros((0, equations.memory.outputs))

    @classmethod
    def fit(
        cls, series: Series, rng: np.random.Generator, earlier: Sequence[Structure]
    ) -> Sequence[Structure]:
        return [cls(name, equations, series) for name, equations in search(series, rng).items()]

    def refitted(self, series: Series) -> SparseDynamics:
        fit = gauss_newton(FilterPass(self.equations, self.rows_of(series), slopes=True))
        return SparseDynamics(self.name, fit.equations, series)

    def members(self, count: int, rng: np.random.Generator, spread: float) -> Floats:
        if not spread:
            return np.tile(self.equations.weights, (count, 1))
        drawn = np.resize(rng.permutation(len(self._deviations)), count)
        return np.asarray(self.equations.weights + spread * self._deviations[drawn])

    def start(self, outputs: Floats) -> Floats:
        return self.equations.memory.at_rest(outputs, self.equations.scales.rates, self.series.rest)

    def resume(self, series: Series, rows: Ints) -> Floats:
        memory, scales = self.equations.memory, self.equations.scales
        # Only the readings shortly before each row still matter to the filter.
        begins = np.bincount(
            rows - np.minimum(series.age[rows], constants.FILTER_MEMORY), minlength=len(series) + 1
        )
        seen = np.flatnonzero(np.cumsum(begins - np.bincount(rows + 1, minlength=len(begins))))
        filtered = FilterPass(self.equations, Rows.of(series, seen, memory, scales)).states
        states = memory.measured(series, rows, scales.rates, sent=False)
        hidden = filtered[np.searchsorted(seen, rows), : memory.hidden]
        np.copyto(states[:, : memory.hidden], hidden, where=np.isfinite(hidden))
        return states

    def step(
        self,
        members: Floats,
        which: Ints,
        states: Floats,
        commands: Floats,
        noise: Floats,
    ) -> Floats:
        memory, stops = self.equations.memory, self.equations.scales.stops
        readings = kernels.advance(
            self._terms,
            members,
            which,
            (memory.moving, memory.hidden, memory.decays),
            self._limits,
            self.packed_noise,
            states,
            commands,
            noise,
            self.pushes(states, commands),
        )
        for output, value, halted in stops.halts:
            hit = states[:, output] == value
            states[hit, halted] = readings[hit, halted] = 0
        return readings

    def pushes(self, states: Floats, commands: Floats) -> Floats:
        """(rows, outputs) changes beside those of the terms; here, no rows."""
        return self._no_pushes

    def describe(self) -> list[str]:
        fit = FilterPass(self.equations, self.rows_of(self.series))
        return describe(self.equations, fit.transition(), self.series)

    def rows_of(self, series: Series) -> Rows:
        return Rows.of(series, fitted_rows(series), self.equations.memory, self.equations.scales)

    @cached_property
    def _deviations(self) -> Floats:
        """(members, terms): how far other data would have moved the weights.

        Half of the variance is the likelihood's own. Half is a wild bootstrap's, by piece, so that
        an error which persists counts as one and not as many.
        """
        rng, pairs = np.random.default_rng(0), constants.MEMBERS // 2
        fit = FilterPass(self.equations, self.rows_of(self.series), slopes=True)
        gram, pieces = fit.normal_equations()[0], fit.gradients_by_piece()
        moments = np.linalg.cholesky(gram) @ rng.standard_normal((len(gram), pairs))
        moments += (pieces - pieces.mean(axis=0)).T @ rng.standard_normal((len(pieces), pairs))
        deviations = solve(gram, moments).T / np.sqrt(2)
        return np.vstack([deviations, -deviations])
