"""Equations, the rows that they are fitted to, and a pass of the Kalman filter over those."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse import kalman
from bagpilot.model.sparse.memory import Memory
from bagpilot.model.sparse.noise import Noise
from bagpilot.model.sparse.smoother import Scores, run_smoother
from bagpilot.model.sparse.terms import Term, pack, widened
from bagpilot.model.stops import Stops


@dataclass(frozen=True)
class Scales:
    """What every fit to one recording shares."""

    unit: Floats  # (outputs,): the size of a period's change
    rates: Floats  # see `rates_of`
    wrapped: Bools
    stops: Stops


@dataclass(frozen=True)
class Equations:
    """Each output's change in a period is the weighted sum of its terms, plus noise."""

    memory: Memory
    scales: Scales
    terms: tuple[Term, ...]
    weights: Floats
    noise: Noise

    def offered(self, terms: list[Term]) -> Equations:
        """With further terms, of no weight."""
        weights = np.r_[self.weights, np.zeros(len(terms))]
        return replace(self, terms=(*self.terms, *terms), weights=weights)

    def within(self, memory: Memory) -> Equations:
        """With another memory, and without the terms that it cannot hold."""
        kept = [all(f.variable in memory.places for f in term.product) for term in self.terms]
        terms = tuple(compress(self.terms, kept))
        return replace(self, memory=memory, terms=terms, weights=self.weights[kept])

    def finished(self) -> Equations:
        """With no more memory than its terms need, and with terms that reach as far as is safe."""
        variables = (factor.variable for term in self.terms for factor in term.product)
        return replace(
            self, memory=self.memory.reduced_to(variables), terms=tuple(map(widened, self.terms))
        )


@dataclass(frozen=True)
class Rows:
    """Some rows of a series, as states."""

    states: Floats
    changes: Floats  # (rows, outputs), to the next state
    fresh: Bools  # where no prediction is made: after a gap, or at a hard stop
    pieces: Ints

    @classmethod
    def of(cls, series: Series, rows: Ints, memory: Memory, scales: Scales) -> Rows:
        fresh = series.first[rows] | (np.diff(rows, prepend=-2) != 1)
        fresh |= scales.stops.reached(series.outputs[rows]).any(axis=1)
        states = memory.measured(series, rows, scales.rates)
        return cls(states, series.changes[rows], fresh, series.pieces[rows])

    @cached_property
    def leading(self) -> Ints:
        """The rows from which a prediction is made."""
        return np.flatnonzero(~self.fresh[1:])


class FilterPass:
    """The filtered states and the likelihood; with `slopes`, also Gauss-Newton's equations."""

    def __init__(self, equations: Equations, rows: Rows, slopes: bool = False) -> None:
        self.equations, self.rows = equations, rows
        memory, scales, noise = equations.memory, equations.scales, equations.noise
        count = memory.outputs
        self.sizes, hidden = noise.sizes(rows.states[:, :count]), memory.hidden
        changes = [scales.unit**2] * (memory.order - 1)
        system = kalman.System(
            *pack(equations.terms, memory),
            equations.weights,
            memory.moving,
            scales.wrapped,
            rows.fresh,
            np.concatenate([noise.sensor, *changes, *[noise.load] * memory.loads]),
            noise.plant,
            self.sizes,
            noise.sensor,
        )
        filtered = self._filtered = kalman.run_filter(system, rows.states, slopes)
        self.states, self._errors = filtered.states, -filtered.updates[:, :, hidden]
        self._slopes = filtered.updates[:, :, hidden + 1 :]
        # Huber's loss: a knock or a glitch pulls no harder than a large ordinary error.
        with np.errstate(all="ignore"):
            size = np.sqrt(np.square(self._errors).sum(axis=1))
            bounded = np.minimum(size, np.sqrt(count) + constants.OUTLIER)
            self._trust = np.where(size > bounded, bounded / size, 1)
            self.misfit = float(bounded @ (2 * size - bounded))
            cost = float(filtered.logarithms.sum()) + self.misfit
        self.cost = cost if np.isfinite(cost) else np.inf  # twice the negative log likelihood

    @cached_property
    def scores(self) -> Scores:
        moving = self.equations.memory.moving
        return run_smoother(moving, self.rows.fresh, self._filtered, self._trust)

    def one_step_errors(self) -> Floats:
        """(outputs,): the standard deviations that the filter expects."""
        roots = np.linalg.inv(
            self._filtered.whiteners[self.rows.leading[:: len(self.states) // 100 + 1] + 1]
        )
        return np.asarray(np.median(np.linalg.norm(roots, axis=2), axis=0))

    def transition(self) -> Floats:
        """The matrix of a period's step of the hidden state, averaged over the rows."""
        jacobian = self._filtered.jacobians.mean(axis=0)[:, : self.equations.memory.moving]
        count, hidden = jacobian.shape
        newest = np.vstack([np.eye(count, hidden) + jacobian, jacobian])
        return np.vstack([newest, np.eye(hidden)[count:]])[:hidden]

    def normal_equations(self) -> tuple[Floats, Floats]:
        """`gram @ weights = moments`, with a weak prior that keeps every weight finite."""
        equations = self.equations
        slopes, doubted = self._slopes.reshape(-1, len(equations.terms)), self._trust < 1
        spared = self._slopes[doubted] * np.sqrt(1 - self._trust[doubted])[:, None, None]
        spared = spared.reshape(-1, len(equations.terms))
        gram = slopes.T @ slopes - spared.T @ spared
        moments = gram @ equations.weights + (self._errors * self._trust[:, None]).ravel() @ slopes
        unit = equations.scales.unit[[term.output for term in equations.terms]]
        return gram + np.diag(
            (constants.LARGEST_WEIGHT * unit) ** -2 + 1e-12 * np.diag(gram)
        ), moments

    def gradients_by_piece(self) -> Floats:
        """(pieces, terms)."""
        begins = np.flatnonzero(np.diff(self.rows.pieces, prepend=-1))
        errors = self._errors * self._trust[:, None]
        parts = np.add.reduceat(np.einsum("ro,rot->rt", errors, self._slopes), begins)
        # Mirror images share their piece.
        numbers = np.unique(self.rows.pieces[begins], return_inverse=True)[1]
        totals = np.zeros((numbers.max() + 1, parts.shape[1]))
        np.add.at(totals, numbers, parts)
        return totals
