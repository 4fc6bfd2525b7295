"""The forms of equations that are tried on a recording."""

from __future__ import annotations

from collections import Counter
from functools import reduce

import numpy as np

from bagpilot.arrays import Ints
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse.delays import command_variables
from bagpilot.model.sparse.estimation import by_regression, improved, penalised
from bagpilot.model.sparse.filtering import Equations, FilterPass, Rows, Scales
from bagpilot.model.sparse.memory import CHANGE, COMMAND, LAGGED, OUTPUT, Memory, Variable
from bagpilot.model.sparse.terms import Library, Product
from bagpilot.model.stability import closed_loop

_MEMORY = {1: "one reading", 2: "two readings", 3: "several readings"}


def fitted_rows(series: Series) -> Ints:
    """All, or of a long recording as many as the time allows."""
    most = constants.FITTED_VALUES // max(len(series.names), 2)
    return np.flatnonzero(series.spread_out(most))


def search(series: Series, rng: np.random.Generator) -> dict[str, Equations]:
    """By name: linear and nonlinear, each with none, a little and more of the outputs' past."""
    count, rows = len(series.names), fitted_rows(series)
    commands = narrow = command_variables(series, rows)
    scales = Scales.of(series, rows, commands)
    if closed_loop(series):
        narrow = _likeliest_ages(series, scales, commands, rng)
        commands = sorted(
            {v._replace(age=max(v.age + more, 0)) for v in narrow for more in (-1, 1)}
        )
    deepest = int(np.clip(constants.MAX_HIDDEN // count, 2, constants.MAX_ORDER))
    found: dict[str, Equations] = {}
    best: list[FilterPass] = []  # so far: the linear fit, and that of any shape
    for order in sorted({1, 2, deepest}):
        # Nonlinear terms that stood in for all memory would be a poor start.
        simpler = [fit.equations for fit in best[: order - 1]]
        fits = _fits(series, rows, scales, order, commands if order > 2 else narrow, simpler, rng)
        stood_in = (
            order == 2
            and fits[1] is not fits[0]  # a linear fit's second reading may only mimic curvature
            and _remembers_commands(best[1].equations)
            and _better(fits[1], best[1], constants.DECISIVE * count) is fits[1]
        )
        best = [_better(*pair, constants.CLEARLY) for pair in zip(best or fits, fits, strict=True)]
        if stood_in and best[0] is fits[0]:
            # Past commands can stand in for a hidden state, and fit a little better. But they miss
            # what else moves that state, and so distort the slow modes.
            best[1], found = fits[1], {}
        for equations in (fit.equations.finished() for fit in best):
            kind = "linear" if all(term.linear for term in equations.terms) else "nonlinear"
            found[f"{kind}, {_MEMORY[min(equations.memory.order, 3)]}"] = equations
        if order > 1 and not any(fit in fits for fit in best):
            break
        noise, least = best[-1].equations.noise, constants.EXPLAINED * scales.unit
        if (np.diag(noise.plant) * np.square(1 + noise.growth) + noise.sensor < least**2).all():
            break
    return found


def _remembers_commands(equations: Equations) -> bool:
    """Whether they use more of a command than the two ages of a plain delay."""
    used = {factor.variable for term in equations.terms for factor in term.product}
    ages = Counter(variable.column for variable in used if variable.kind == COMMAND)
    lagged = any(variable.kind == LAGGED for variable in used)
    return lagged or max(ages.values(), default=0) > 2


def _likeliest_ages(
    series: Series, scales: Scales, commands: list[Variable], rng: np.random.Generator
) -> list[Variable]:
    """Two successive ages of each command, by whole fits at one delay after another.

    A controller's command echoes the readings. Given more ages, a fit uses them to filter sensor
    noise, and so believes in a command that acts at once: a controller tuned on that would ring.
    """
    rows = np.flatnonzero(series.spread_out(constants.FITTED_VALUES // 6 // len(series.names)))
    earliest = [
        min(v for v in commands if v.column == column) for column in range(len(series.rest))
    ]
    tried: list[tuple[float, list[Variable]]] = []
    for delay in range(constants.MAX_DELAY):
        ages = [v._replace(age=v.age + delay + more) for v in earliest for more in (0, 1)]
        tried.append((penalised(_fits(series, rows, scales, 2, ages, [], rng)[1]), ages))
        if delay - tried.index(min(tried)) >= 2:
            break
    return min(tried)[1]


def _fits(
    series: Series,
    chosen: Ints,
    scales: Scales,
    order: int,
    commands: list[Variable],
    simpler: list[Equations],
    rng: np.random.Generator,
) -> list[FilterPass]:
    """The best linear equations in so many readings and these commands; the best of any shape."""
    count = len(series.names)
    # A second reading does all that a lag of the command does.
    variables = [v for v in commands if v.kind == COMMAND or order == 1]
    # A change beside a measured rate would be a second copy of that state, free to drift from it.
    rateless = np.flatnonzero(~scales.rates.any(axis=0)).tolist()
    variables += [Variable(CHANGE, i, age) for age in range(1, order) for i in rateless]
    variables += [Variable(OUTPUT, i) for i in range(count)]
    loads = bool((series.remaining[series.first] >= constants.LOAD_ROWS).sum() > 1)
    memory = Memory(count, len(series.rest), 1, 0, (), loads).reduced_to(variables)
    rows, simpler = Rows.of(series, chosen, memory, scales), [e.within(memory) for e in simpler]
    columns = {variable: rows.states[:, memory.places[variable]] for variable in sorted(variables)}
    library = Library.of(columns, scales.wrapped, np.zeros(memory.outputs))
    linear: list[Product] = [(factor,) for factor in library.linear]
    # Grown from a low order, a fit cannot mistake sensor noise for a fast mode; but begun at the
    # full order, it cannot miss a resonance.
    guesses = [*simpler[:1], by_regression(rows, memory, scales, linear)]
    fit = reduce(_better, (improved(guess, rows, lambda *_: linear, rng) for guess in guesses))
    library = Library.of(columns, scales.wrapped, fit.one_step_errors())
    begun = reduce(_better, [*(FilterPass(own, rows) for own in simpler[1:]), fit])
    curved = improved(begun.equations, rows, library.candidates, rng)
    return [fit, _better(fit, curved, constants.CLEARLY)]


def _better(
    simpler: FilterPass, other: FilterPass, gain: float = constants.CONVERGED
) -> FilterPass:
    """The simpler, unless the other is clearly likelier: a needless mode is a needless risk."""
    margin = gain * len(other.rows.leading) + np.log(len(other.states))
    return other if penalised(other) < penalised(simpler) - margin else simpler
