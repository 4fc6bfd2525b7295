"""The prediction-error method: terms, weights and noise are improved in turn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model import constants
from bagpilot.model.sparse.filtering import Equations, FilterPass, Rows, Scales
from bagpilot.model.sparse.memory import Memory
from bagpilot.model.sparse.noise import Noise
from bagpilot.model.sparse.selection import shortlist, stepwise
from bagpilot.model.sparse.terms import Product, Term, evaluate, price

Candidates = Callable[[list[Product]], list[Product]]
"""From the products in use, to those on offer."""


def by_regression(rows: Rows, memory: Memory, scales: Scales, products: list[Product]) -> Equations:
    """A first guess, which takes the readings for the truth."""
    states, changes = rows.states[rows.leading], rows.changes[rows.leading]
    products = [(), *products]
    values, ones = evaluate(products, memory, states), np.ones(len(states))
    prices = np.array([price(product, len(states)) for product in products])
    terms, weights, errors = [], [], changes.copy()
    for output, target in enumerate(changes.T):
        most = min(constants.MAX_TERMS, len(states) // constants.ROWS_A_TERM + 1)
        picks = [0, *shortlist(values, values[:1], ones, target, np.abs(prices), most)]
        fitted = np.linalg.lstsq(values[picks].T, target, rcond=1e-7)[0]
        terms += [Term(output, products[pick]) for pick in picks]
        weights += list(fitted)
        errors[:, output] -= fitted @ values[picks]
    noise = Noise.guessed(states[:, : memory.outputs], scales.wrapped, scales.unit, errors)
    return Equations(memory, scales, tuple(terms), np.array(weights), noise)


def improved(
    equations: Equations, rows: Rows, candidates: Candidates, rng: np.random.Generator
) -> FilterPass:
    """Go round until the likelihood, less the prices of the terms, stops rising."""
    current, stalled = FilterPass(equations, rows), 0
    best = current
    for _ in range(constants.ROUNDS):
        if not np.isfinite(current.cost):
            break
        offered = _promising(current, candidates, rng)
        current = gauss_newton(_with_new_noise(current).offered(offered), rows, choose=True)
        gain = penalised(best) - penalised(current)
        best = current if gain > 0 else best
        stalled = stalled + 1 if gain < constants.CONVERGED * len(rows.leading) else 0
        if stalled == 2:
            break
    return best


def gauss_newton(equations: Equations, rows: Rows, choose: bool = False) -> FilterPass:
    """One step on the weights; with `choose`, on those terms that pay their price."""
    before = FilterPass(equations, rows, slopes=True)
    if not np.isfinite(before.cost):
        return before
    gram, moments = before.normal_equations()
    kept = np.ones(len(moments), bool)
    if choose:
        prices = np.array([price(term.product, len(rows.leading)) for term in equations.terms])
        kept = stepwise(gram, moments, prices, equations.weights != 0)
    step = -equations.weights
    step[kept] += solve(gram[np.ix_(kept, kept)], moments[kept])
    for length in (1, 0.3, 0.1):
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
    pairs = zip(fit.equations.terms, fit.equations.weights, strict=True)
    return sum(price(term.product, len(fit.rows.leading)) for term, weight in pairs if weight)


def _with_weights(equations: Equations, weights: Floats) -> Equations:
    """Terms of no weight go, but for the constants."""
    kept = [i for i, term in enumerate(equations.terms) if weights[i] or not term.product]
    return replace(equations, terms=tuple(equations.terms[i] for i in kept), weights=weights[kept])


def _with_new_noise(fit: FilterPass) -> Equations:
    equations, count = fit.equations, fit.equations.memory.outputs
    spent = len(equations.terms) / count / len(fit.rows.leading)
    noise = equations.noise.updated(fit.rows.states[:, :count], fit.scores, spent)
    return replace(equations, noise=noise)


def _promising(fit: FilterPass, candidates: Candidates, rng: np.random.Generator) -> list[Term]:
    """For each output, the few products that best explain the noise that its equation needs."""
    equations, leading = fit.equations, fit.rows.leading
    rows = np.sort(rng.permutation(leading)[: constants.SELECTION_ROWS])
    used = [term.product for term in equations.terms]
    products = list(dict.fromkeys([*used, *candidates(used)]))
    values = evaluate(products, equations.memory, fit.states[rows])
    # The exact test comes afterwards, so this one is lenient.
    prices = (
        np.array([abs(price(p, len(leading))) for p in products]) * len(rows) / len(leading) / 3
    )
    pushes, variances = fit.scores[0][rows], np.einsum("rii->ri", fit.scores[1][rows])
    offered = []
    for output in range(equations.memory.outputs):
        own = [products.index(term.product) for term in equations.terms if term.output == output]
        room = min(constants.MAX_TERMS, len(leading) // constants.ROWS_A_TERM + 2) - len(own)
        weights = np.sqrt(np.maximum(variances[:, output], 1e-300))
        most = int(np.clip(room, 0, constants.SHORTLIST))
        picks = shortlist(values, values[own], weights, pushes[:, output] / weights, prices, most)
        offered += [Term(output, products[pick]) for pick in picks]
    return offered
