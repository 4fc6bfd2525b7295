"""Equations, the rows that they are fitted to, and a pass of the Kalman filter over those."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import lgamma

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse import kalman
from bagpilot.model.sparse.memory import CHANGE, Memory, Variable, rates_of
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
    plain: tuple[Memory, Floats]  # a plain regression of the changes, with its constant last

    @classmethod
    def of(cls, series: Series, rows: Ints, commands: list[Variable]) -> Scales:
        unit = np.sqrt(np.square(series.changes[~series.last]).mean(axis=0))
        unit = np.maximum(unit, 1e-9 * (np.abs(series.outputs).max(axis=0) + 1e-9))
        memory = Memory(len(unit), len(series.rest), 1, 0, ())
        memory, rates = memory.reduced_to([*commands, Variable(CHANGE, 0, 1)]), rates_of(series)
        rows = rows[~series.last[rows]]
        states = np.column_stack([memory.measured(series, rows, rates), np.ones(len(rows))])
        weights = np.linalg.lstsq(states, series.changes[rows] / unit, rcond=None)[0]
        return cls(unit, rates, series.wrapped, Stops.of(series), (memory, weights))

    def motion(self, series: Series, rows: Ints) -> Floats:
        """By the regression, since a measured change would hold the very noise that it explains."""
        memory, weights = self.plain
        changes = memory.measured(series, rows, self.rates) @ weights[:-1] + weights[-1]
        return np.asarray(np.minimum(np.abs(changes), constants.MOST_MOTION).mean(axis=1))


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
    motion: Floats  # the mean size of the outputs' expected changes, in `Scales.unit`

    @classmethod
    def of(cls, series: Series, rows: Ints, memory: Memory, scales: Scales) -> Rows:
        fresh = series.first[rows] | (np.diff(rows, prepend=-2) != 1)
        fresh |= scales.stops.reached(series.outputs[rows]).any(axis=1)
        states = memory.measured(series, rows, scales.rates)
        return cls(
            states, series.changes[rows], fresh, series.pieces[rows], scales.motion(series, rows)
        )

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
        self.sizes, hidden = noise.sizes(rows.motion), memory.hidden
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
        with np.errstate(all="ignore"):
            squares = np.square(self._errors).sum(axis=1)
            self.misfit, self._trust = _student(squares, count, len(rows.leading))
            cost = float(filtered.logarithms.sum()) + self.misfit
        self.cost = cost if np.isfinite(cost) else np.inf  # twice the negative log likelihood

    @cached_property
    def scores(self) -> Scores:
        moving = self.equations.memory.moving
        return run_smoother(moving, self.rows.fresh, self._filtered, np.sqrt(self._trust))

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
        root = np.sqrt(self._trust)[:, None]
        slopes = (self._slopes * root[:, None]).reshape(-1, len(equations.terms))
        gram = slopes.T @ slopes
        moments = gram @ equations.weights + (self._errors * root).ravel() @ slopes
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


def _student(squares: Floats, outputs: int, rows: int) -> tuple[float, Floats]:
    """Twice the negative log likelihood of whitened errors under the likeliest Student's t, and
    each row's weight. Heavy tails keep a knock or a slipping tyre from bending the slow modes.
    """

    def misfit(freedom: float) -> float:
        norm = lgamma(freedom / 2) - lgamma((freedom + outputs) / 2)
        norm += outputs / 2 * np.log(freedom / 2)
        return float((freedom + outputs) * np.log1p(squares / freedom).sum() + 2 * rows * norm)

    least, freedom = min((misfit(freedom), freedom) for freedom in constants.FREEDOMS)
    if not least < squares.sum():  # the errors are normal
        return float(squares.sum()), np.ones(len(squares))
    return least, (freedom + outputs) / (freedom + squares)
