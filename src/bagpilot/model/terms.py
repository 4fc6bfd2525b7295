"""Sparse regression: a few products of simple functions of the inputs, chosen from the data.

Mechanical systems are sums of such products (sin(angle), rate^2 sin(angle), speed |speed|),
so a few dozen samples often find a model that also holds where no sample fell.
Arrays here hold one variable a row and one sample a column.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bagpilot.model.arrays import Array

Term = tuple[int, ...]
"""Rows of `Factors` to multiply. The empty term is the constant."""

MAX_FACTORS = 4
MAX_NONLINEAR_TERMS = 14
MAX_CANDIDATES = 700
SELECTION_SAMPLES = 3000
GROWTH_ROUNDS = 3
NEGLIGIBLE_SHARE = 1e-5
"""Share of a target's variance that is not worth another term."""


@dataclass(frozen=True)
class Factors:
    """Six rows an input, by kind: scaled; scaled and clipped; sine; cosine; size; sign."""

    # Plain numbers, which leave the precision of an array as it is.
    centre: list[float]
    scale: list[float]
    low: list[float]
    high: list[float]
    linear: tuple[int, ...]
    """Inputs that always get a term of their own."""
    usable: tuple[int, ...]
    """Rows that other terms may be built from."""
    required: int

    angles: tuple[int, ...]
    """Inputs that wrap. They enter only by sine and cosine, which hold all the way round."""

    @classmethod
    def of(cls, inputs: Array, wrapped: Array, required: int) -> Factors:
        """Scale to `inputs`: first a measurement for each of `wrapped`, then commands and flags.

        The first `required` rows always get a term.
        """
        count = len(inputs)
        low, high = inputs.min(axis=1), inputs.max(axis=1)
        span = high - low
        varying = [i for i in range(count) if span[i] > 0]
        angles = tuple(i for i in varying if i < len(wrapped) and wrapped[i])
        usable = [count + i for i in varying if i not in angles]
        for i in varying:
            if i in angles:
                usable += [2 * count + i, 3 * count + i]
            elif i < len(wrapped) and len(np.unique(inputs[i, :500])) > 3:
                # It could be in radians, and wide enough for a sine to differ from a cubic.
                usable += [2 * count + i, 3 * count + i] * bool(1 < span[i] < 200)
                usable += [4 * count + i, 5 * count + i] * bool(low[i] < 0 < high[i])
        centres = inputs.mean(axis=1)
        centres[list(angles)] = np.angle(np.exp(1j * inputs[list(angles)]).sum(axis=1))
        columns = (
            centres,
            np.where(span > 0, inputs.std(axis=1), 1),
            low - 0.25 * span,
            high + 0.25 * span,
        )
        centre, scale, low, high = (column.tolist() for column in columns)
        linear = tuple(i for i in varying if i < required)
        return cls(centre, scale, low, high, linear, tuple(usable), required, angles)

    def row(self, inputs: Array, row: int) -> Any:
        """One factor. Those used in products are clipped, so that no product runs away."""
        kind, i = divmod(row, len(self.centre))
        value: Array = inputs[i]
        if kind == 0:
            offset = value - self.centre[i]
            return (np.sin(offset) if i in self.angles else offset) / self.scale[i]
        if kind == 2:
            return np.sin(value)
        if kind == 3:
            return np.cos(value)
        if kind == 5:
            return np.tanh(value * (10 / self.scale[i]))
        clipped = np.minimum(np.maximum(value, self.low[i]), self.high[i])
        return (clipped - self.centre[i] if kind == 1 else np.abs(clipped)) / self.scale[i]

    def evaluate(self, inputs: Array, terms: Sequence[Term], out: Array | None = None) -> Array:
        """The value of each term, one a row."""
        rows = {row: self.row(inputs, row) for row in {row for term in terms for row in term}}
        if out is None:
            out = np.empty((len(terms), inputs.shape[1]), inputs.dtype)
        for values, term in zip(out, terms, strict=False):
            if len(term) < 2:
                values[:] = rows[term[0]] if term else 1
                continue
            np.multiply(rows[term[0]], rows[term[1]], out=values)
            for row in term[2:]:
                values *= rows[row]
        return out


def choose_terms(
    factors: Factors, inputs: Array, targets: Array, rng: np.random.Generator
) -> list[list[Term]]:
    """For each target, the linear terms and those further ones that pay for themselves."""
    kept = rng.permutation(inputs.shape[1])[:SELECTION_SAMPLES]
    inputs, targets = inputs[:, kept], targets[:, kept]
    required: list[Term] = [(), *((i,) for i in factors.linear)]
    chosen: list[list[Term]] = [[] for _ in targets]
    count = len(factors.centre)
    plain = [(row,) for row in factors.usable if row < 2 * count or row % count in factors.angles]
    for _ in range(GROWTH_ROUNDS + 1):
        found = {term for terms in chosen for term in terms}
        parents = sorted(found | set(plain))
        grown = {
            tuple(sorted((*parent, row)))
            for parent in parents
            for row in factors.usable
            if len(parent) < MAX_FACTORS
        }
        # A cubic may matter where no square does, so squares are grown whether chosen or not.
        grown |= {tuple(sorted((*a, *a, *b))) for a in plain for b in plain}
        offered = sorted(grown - found)
        offered = [offered[i] for i in rng.permutation(len(offered))[:MAX_CANDIDATES]]
        singles = {(row,) for row in factors.usable}
        terms = required + sorted(
            found | singles | set(offered), key=lambda term: (len(term), term)
        )
        picks = _forward_selection(factors.evaluate(inputs, terms), targets, terms, len(required))
        previous, chosen = chosen, [[terms[i] for i in pick] for pick in picks]
        if chosen == previous:
            break
    return [required + terms for terms in chosen]


def _forward_selection(
    values: Array, targets: Array, terms: list[Term], required: int
) -> list[list[int]]:
    """Orthogonal least squares, stopped by the extended Bayesian information criterion."""
    samples = values.shape[1]
    basis = np.linalg.svd(values[:required].T, full_matrices=False)
    span = basis[0][:, basis[1] > 1e-8 * basis[1][0]]
    energy = np.einsum("ij,ij->i", values, values)
    rest = values - (values @ span) @ span.T
    gram = rest @ rest.T
    price = np.log(samples) + np.log(len(terms)) * (1 + 0.5 * np.array([len(t) for t in terms]))
    room = min(MAX_NONLINEAR_TERMS, (samples - required) // 8)
    picks = []
    for target in targets:
        residual = target - (target @ span) @ span.T
        error, floor = residual @ residual, NEGLIGIBLE_SHARE * target.var() * samples + 1e-30
        overlap, length = rest @ residual, np.diag(gram).copy()
        directions = np.zeros((0, len(terms)))
        pick: list[int] = []
        while len(pick) < room and error > floor:
            gain = np.where(length > 1e-7 * energy, overlap**2 / np.maximum(length, 1e-30), 0)
            # With many samples anything is significant; a term must also be worth computing.
            evidence = min(samples, 1500) * np.log(error / np.maximum(error - gain, floor / 2))
            best = int(np.argmax(evidence - price))
            if evidence[best] <= price[best]:
                break
            direction = (gram[best] - directions[:, best] @ directions) / np.sqrt(length[best])
            overlap = overlap - direction * overlap[best] / np.sqrt(length[best])
            length, error = length - direction**2, error - gain[best]
            directions = np.vstack([directions, direction])
            pick.append(best)
        picks.append(pick)
    return picks
