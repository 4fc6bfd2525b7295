"""The prediction-error method: terms, weights and noise are improved in turn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.model import constants
from bagpilot.model.sparse.filtering import Equations, FilterPass, Rows, Scales
from bagpilot.model.sparse.kernels import low_pass
from bagpilot.model.sparse.memory import Memory
from bagpilot.model.sparse.noise import Noise
from bagpilot.model.sparse.selection import shortlist, stepwise
from bagpilot.model.sparse.terms import Product, Term, evaluate, fee, prices

Candidates = Callable[[list[Product], np.random.Generator], list[Product]]
"""From the products in use, to those on offer."""


def by_regression(rows: Rows, memory: Memory, scales: Scales, products: list[Product]) -> Equations:
    """A first guess, which takes the readings for the truth.

    Both sides are smoothed alike first, or the changes' weights would be fitted to sensor noise.
    """
    states, changes = rows.states[rows.leading], rows.changes[rows.leading]
    products = [(), *products]
    values, ones = evaluate(products, memory, states), np.ones(len(states))
    smoothed, targets = values, changes.T
    for _ in range(memory.order if memory.order > 1 else 0):
        smoothed, targets = (low_pass(side, constants.SMOOTHING) for side in (smoothed, targets))
    costs = prices(products, len(states))
    terms, weights, errors = [], [], changes.copy()
    for output, target in enumerate(targets):
        most = min(constants.MAX_TERMS, len(states) // constants.ROWS_A_TERM + 1)
        picks = [0, *shortlist(smoothed, smoothed**2, smoothed[:1], ones, target, costs, most)]
        fitted = np.linalg.lstsq(smoothed[picks].T, target, rcond=1e-7)[0]
        terms += [Term(output, products[pick]) for pick in picks]
        weights += list(fitted)
        errors[:, output] -= fitted @ values[picks]
    noise = Noise.guessed(scales.unit, errors)
    return Equations(memory, scales, tuple(terms), np.array(weights), noise)


def improved(
    equations: Equations,
    rows: Rows,
    candidates: Candidates,
    rng: np.random.Generator,
    new_noise: bool = True,
) -> FilterPass:
    """Go round until the likelihood, less the prices of the terms, stops rising."""
    best = current = FilterPass(equations, rows)
    if new_noise:
        current = FilterPass(replace(equations, noise=equations.noise.reopened()), rows)
    stalled = 0
    for number in range(constants.ROUNDS):
        if not np.isfinite(current.cost):
            break
        offered = _promising(current, candidates, number % 2 == 0, rng)
        equations = _with_new_noise(current) if new_noise else current.equations
        before = FilterPass(equations.offered(offered), rows, slopes=True)
        if not before.cost <= current.cost + 1:  # The noise overshot.
            before = FilterPass(
                _with_new_noise(current, hurried=False).offered(offered), rows, slopes=True
            )
        current = gauss_newton(before, choose=True)
        gain = penalised(best) - penalised(current)
        best = current if gain > 0 else best
        # Errors that have just shrunk will pay only once the noise has followed them.
        rising = (
            gain > constants.CONVERGED * len(rows.leading) or current.misfit < 0.8 * before.misfit
        )
        stalled = 0 if rising else stalled + 1
        if stalled == 2:
            break
    return best


def gauss_newton(before: FilterPass, choose: bool = False) -> FilterPass:
    """One step on the weights; with `choose`, on those terms that pay their price."""
    equations, rows = before.equations, before.rows
    if not np.isfinite(before.cost):
        return before
    gram, moments = before.normal_equations()
    kept = (
        _chosen(equations, gram, moments, len(rows.leading)) if choose else np.ones(len(gram), bool)
    )
    step = -equations.weights
    step[kept] += solve(gram[np.ix_(kept, kept)], moments[kept])
    for length in (1, 0.25):
        after = FilterPass(_with_weights(equations, equations.weights + length * step), rows)
        if penalised(after) < penalised(before) + (length < 1) * _prices(after):
            return after
    return FilterPass(_with_weights(equations, equations.weights), rows)


def solve(gram: Floats, moments: Floats) -> Floats:
    """Of (terms,) or (terms, some) moments, whatever the terms' units."""
    scale = np.diag(gram) ** -0.5
    return np.asarray(
        (np.linalg.solve(gram * np.outer(scale, scale), (moments.T * scale).T).T * scale).T
    )


def penalised(fit: FilterPass) -> float:
    return fit.cost + _prices(fit)


def _prices(fit: FilterPass) -> float:
    pairs, rows = (
        zip(fit.equations.terms, fit.equations.weights, strict=True),
        len(fit.rows.leading),
    )
    products = [term.product for term, weight in pairs if weight]
    return float(len(products) * np.log(rows) + sum(fee(p, rows) for p in dict.fromkeys(products)))


def _chosen(equations: Equations, gram: Floats, moments: Floats, rows: int) -> Bools:
    numbers: dict[Product, int] = {}
    groups = np.array([numbers.setdefault(term.product, len(numbers)) for term in equations.terms])
    # Constants stay: the doubt about a bias is part of the model.
    costs = np.array([np.log(rows) if term.product else -1e9 for term in equations.terms])
    return stepwise(gram, moments, costs, groups, np.array([fee(p, rows) for p in numbers]))


def _with_weights(equations: Equations, weights: Floats) -> Equations:
    """Terms of no weight go, but for the constants."""
    kept = [i for i, term in enumerate(equations.terms) if weights[i] or not term.product]
    return replace(equations, terms=tuple(equations.terms[i] for i in kept), weights=weights[kept])


def _with_new_noise(fit: FilterPass, hurried: bool = True) -> Equations:
    """One update. Unless it is `hurried`, it drops the pace that it has gathered."""
    equations, count = fit.equations, fit.equations.memory.outputs
    spent = len(equations.terms) / count / len(fit.rows.leading)
    runs = max(int((np.diff(fit.rows.leading) > 1).sum()) + 1, 2)
    noise = replace(equations.noise, pace=equations.noise.pace * hurried)
    noise = noise.updated(fit.rows.motion, fit.scores, spent, runs)
    return replace(equations, noise=noise)


def _promising(
    fit: FilterPass, candidates: Candidates, shared: bool, rng: np.random.Generator
) -> list[Term]:
    """For each output, the few products that best explain the noise that its equation needs.

    That is all of its noise if `shared`, and then outputs with like noise get those products too.
    Otherwise it is the part that the other outputs' noise does not tell.
    """
    equations, leading, plant = fit.equations, fit.rows.leading, fit.equations.noise.plant
    rows = np.sort(rng.permutation(leading)[: constants.SELECTION_ROWS])
    used = [term.product for term in equations.terms]
    products = list(dict.fromkeys([*used, *candidates(used, rng)]))
    values = evaluate(products, equations.memory, fit.states[rows])
    # The exact test comes afterwards, so this one is lenient.
    costs = prices(products, len(leading)) * len(rows) / len(leading) / 3
    mixing = plant if shared else np.eye(len(plant))
    sizes = fit.sizes[rows]
    pushes = fit.scores.plant[rows] * sizes @ mixing
    alike = mixing**2 > constants.ALIKE**2 * np.outer(np.diag(mixing), np.diag(mixing))
    counts = np.bincount([term.output for term in equations.terms], minlength=len(plant))
    room = min(constants.MAX_TERMS, len(leading) // constants.ROWS_A_TERM + 2) - counts
    offered, squares = [], np.square(values)
    for output in np.flatnonzero(room > 0):
        own = [products.index(term.product) for term in equations.terms if term.output == output]
        most = min(room[output], constants.SHORTLIST)
        picks = shortlist(
            values, squares, values[own], 1 / sizes[:, output], pushes[:, output], costs, most
        )
        takers = np.flatnonzero(alike[output] & (room > 0)).tolist()
        offered += [Term(taker, products[pick]) for pick in picks for taker in takers]
    known = set(equations.terms)
    return [term for term in dict.fromkeys(offered) if term not in known]
