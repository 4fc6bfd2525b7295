"""The forms of equations that are tried on a recording."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse.delays import delay_windows
from bagpilot.model.sparse.estimation import by_regression, improved, penalised
from bagpilot.model.sparse.filtering import Equations, FilterPass, Rows, Scales
from bagpilot.model.sparse.memory import CHANGE, COMMAND, Memory, rates_of
from bagpilot.model.sparse.terms import Library, Product
from bagpilot.model.stops import Stops


def fitted_rows(series: Series) -> Ints:
    """All, or of a long recording as many as the time allows."""
    most = constants.FITTED_VALUES // max(len(series.names), 2)
    return np.flatnonzero(series.spread_out(most))


def search(series: Series, rng: np.random.Generator) -> dict[str, Equations]:
    """By name: linear and nonlinear, each without and with the outputs' own past."""
    unit = np.sqrt(np.square(series.changes[~series.last]).mean(axis=0))
    unit = np.maximum(unit, 1e-9 * (np.abs(series.outputs).max(axis=0) + 1e-9))
    scales = Scales(unit, rates_of(series), series.wrapped, Stops.of(series))
    count, rows = len(series.names), fitted_rows(series)
    windows = delay_windows(series, rows)
    run = np.median(series.age + series.remaining)
    lags = tuple(lag for lag in constants.LAGS if lag <= run / 4)
    plain = Memory(count, len(series.rest), 1, max(map(max, windows)), lags)
    found = _Search(series, rows, scales, windows, plain, rng).fits("")
    noise = list(found.values())[-1].noise
    if (np.diag(noise.plant) + noise.sensor > np.square(constants.EXPLAINED * unit)).any():
        order = int(np.clip(constants.MAX_HIDDEN // count, 2, constants.MAX_ORDER))
        deep = replace(plain, order=order, lags=())
        found |= _Search(series, rows, scales, windows, deep, rng).fits(" with memory")
    return found


class _Search:
    """For the terms that one memory allows."""

    def __init__(
        self,
        series: Series,
        rows: Ints,
        scales: Scales,
        windows: list[set[int]],
        memory: Memory,
        rng: np.random.Generator,
    ) -> None:
        self._rows, self._scales = Rows.of(series, rows, memory, scales), scales
        self._memory, self._rng = memory, rng
        self._variables = [
            v for v in memory.places if v.kind != COMMAND or v.age in windows[v.column]
        ]

    def fits(self, suffix: str) -> dict[str, Equations]:
        """Leaves out a form that has nothing which a simpler one lacks."""
        order = self._memory.order
        fit = self._linear(min(order, 2))
        if order > 2:
            # Grown from a low order, the fit cannot mistake sensor noise for a fast mode; but
            # begun at the full order, it cannot miss a resonance.
            fit = min(self._linear(order, fit.equations), self._linear(order), key=penalised)
        linear, library = fit.equations.reduced(), self._library(fit.one_step_errors())

        def candidates(used: list[Product]) -> list[Product]:
            return [*((f,) for f in library.linear), *library.products(used, self._rng)]

        curved = improved(fit.equations, self._rows, candidates, self._rng).equations.reduced()
        found = {f"linear{suffix}": linear}
        if not all(term.linear for term in curved.terms):
            found[f"nonlinear{suffix}"] = curved
        return {name: own for name, own in found.items() if (own.memory.order > 1) == (order > 1)}

    def _linear(self, order: int, first: Equations | None = None) -> FilterPass:
        factors = self._library(np.zeros(self._memory.outputs)).linear
        products: list[Product] = [
            (f,) for f in factors if f.variable.kind != CHANGE or f.variable.age < order
        ]
        first = first or by_regression(self._rows, self._memory, self._scales, products)
        return improved(first, self._rows, lambda _: products, self._rng)

    def _library(self, errors: Floats) -> Library:
        columns = {v: self._rows.states[:, self._memory.places[v]] for v in self._variables}
        return Library.of(columns, self._scales.wrapped, errors)
