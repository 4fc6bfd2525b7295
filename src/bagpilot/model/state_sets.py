"""A set of states, learned from examples: where episodes end, or where a sparse reward is paid."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain, combinations, combinations_with_replacement

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.space import Space

LANDMARKS = 30
MAX_MEMBERS = 1000
MAX_OTHERS = 100_000
NEAR_MISSES = 1500
MAX_GROUPS = 6
TRIAL_MEMBERS = 200


@dataclass(frozen=True)
class Box:
    """Whatever lies outside a box."""

    low: Array
    high: Array

    @staticmethod
    def fit(space: Space, states: Array, inside: Array, rng: np.random.Generator) -> Box | LevelSet:
        """Thresholds on single observations where those suffice, or else a smooth boundary."""
        bounds: Array = np.tile([-np.inf, np.inf], (len(states), 1)).astype(space.precision)
        members, others = states[:, inside], states[:, ~inside]
        if not others.size:
            return Box(bounds[:, 1:], bounds[:, :1])
        edges = np.column_stack([others.min(axis=1), others.max(axis=1)])
        while members.size:
            beyond = np.stack([members < edges[:, :1], members > edges[:, 1:]], axis=1)
            row, side = np.unravel_index(beyond.sum(axis=2).argmax(), edges.shape)
            if not beyond[row, side].any():
                break
            passed = members[row, beyond[row, side]]
            bounds[row, side] = (edges[row, side] + (passed.min() if side else passed.max())) / 2
            members = members[:, ~beyond[row, side]]
        if members.shape[1] <= 0.02 * inside.sum():
            return Box(bounds[:, :1], bounds[:, 1:])
        return LevelSet.fit(space, states[:, inside], others, rng)

    def __call__(self, states: Array, strictness: Array | float = 0.0) -> Array:
        """Which states are inside. A threshold leaves no room for `strictness`."""
        return np.asarray(((states < self.low) | (states > self.high)).any(axis=0))


@dataclass(frozen=True)
class LevelSet:
    """Where a quadratic, with bumps at some examples, is positive; but never far from them all."""

    space: Space
    """Of the observations that the region depends on."""
    rows: list[int]
    landmarks: Array
    middle: Array
    metrics: Array
    """Weights of the squared distance from `middle`, at most 1 inside: loose, then tight."""
    weights: Array

    @classmethod
    def fit(cls, space: Space, members: Array, others: Array, rng: np.random.Generator) -> LevelSet:
        """Separate `members` from `others` by as few observations as will do.

        A handful of examples is easily fenced in by observations that have no part in the rule.
        """
        members = members[:, rng.permutation(members.shape[1])[:MAX_MEMBERS]]
        others = others[:, rng.permutation(others.shape[1])[:MAX_OTHERS]]
        rows = list(range(len(members)))
        alone = [(row,) for row in rows if not any(row in circle for circle in space.circles)]
        groups: list[tuple[int, ...]] = [*space.circles, *alone]
        some = members[:, :TRIAL_MEMBERS]
        bearable = cls._over(rows, space, some, others)[1] + min(0.03 * some.shape[1], 0.12)
        for size in range(1, len(groups) if len(groups) <= MAX_GROUPS else 0):
            subsets = [sorted(chain(*chosen)) for chosen in combinations(groups, size)]
            losses = [cls._over(subset, space, some, others)[1] for subset in subsets]
            if min(losses) <= bearable:
                rows = subsets[int(np.argmin(losses))]
                break
        return cls._over(rows, space, members, others, last=True)[0]

    @classmethod
    def _over(
        cls, rows: list[int], space: Space, members: Array, others: Array, *, last: bool = False
    ) -> tuple[LevelSet, float]:
        """The region over these rows, and its loss as a share of that of finding no member."""
        space, members, others = space.part(rows), members[rows], others[rows]
        middle = space.middle(members)
        squares = np.square(space.difference(members, middle))
        metrics = 1 / (squares.mean(axis=1) + np.outer([2, 0.01], space.scale**2))
        metrics /= 2 * (metrics @ squares).max(axis=1, keepdims=True) + len(members)
        landmarks = members[:, : LANDMARKS if members.shape[1] >= LANDMARKS else 0]
        landmarks, middle, metrics = (
            a.astype(space.precision) for a in (landmarks, middle, metrics)
        )
        region = cls(space, rows, landmarks, middle, metrics, np.zeros(0))
        # The boundary is set by the near misses; a few of the rest keep it from bending back.
        apart = space.squared_distances(members[:, :LANDMARKS], others).min(axis=0)
        kept = np.union1d(np.argsort(apart)[:NEAR_MISSES], np.arange(len(apart))[:NEAR_MISSES])
        inside = region.features(members)
        weights, loss = _separate(inside, region.features(others[:, kept]), 1e-3 if last else 1e-6)
        if last:
            outside = region.features(others)
            for _ in range(2):
                kept = np.union1d(kept, np.argsort(weights @ outside)[-NEAR_MISSES:])
                weights, loss = _separate(inside, outside[:, kept])
        return replace(region, weights=weights.astype(np.float32)), loss

    def features(self, states: Array) -> Array:
        """Of states that hold only `rows`. Many observations get no mixed products."""
        space = self.space
        plain = [np.ones_like(states[0]), *space.unrolled(np.clip(states, *space.box(0.1)))]
        pairs = combinations_with_replacement(range(len(plain)), 2)
        products = [plain[i] * plain[j] for i, j in pairs if len(plain) < 14 or i in (0, j)]
        apart = space.squared_distances(self.landmarks, states)
        return np.vstack([*products, np.exp(-np.minimum(apart, 30))])

    def __call__(self, states: Array, strictness: Array | float = 0.0) -> Array:
        """Which states are inside. At a `strictness` of 1, only those close to the examples are."""
        states = states[self.rows]
        loose, tight = self.metrics @ np.square(self.space.difference(states, self.middle))
        inside: Array = loose + strictness * (tight - loose) <= 1
        if inside.any():
            inside[inside] = self.weights @ self.features(states[:, inside]) > 0
        return inside


def _separate(members: Array, others: Array, ridge: float = 1e-3) -> tuple[Array, float]:
    """A support vector machine (squared hinge loss), by Newton's method with a line search."""
    signed = np.hstack([members, -others])
    weight = np.ones(signed.shape[1])
    weight[: members.shape[1]] = np.clip(300 / members.shape[1], 1, 10)
    penalty = np.r_[1e-8, np.full(len(signed) - 1, ridge)]
    weights, margins = np.zeros(len(signed)), np.zeros(signed.shape[1])
    lengths = 0.5 ** np.arange(-1, 8)
    for _ in range(60):
        short = margins < 1
        weighted = signed[:, short] * weight[short]
        curvature = weighted @ signed[:, short].T + np.diag(penalty)
        step = np.linalg.solve(curvature, weighted.sum(axis=1)) - weights
        change = step @ signed
        losses = [
            weight @ np.maximum(1 - margins - t * change, 0) ** 2
            + penalty @ (weights + t * step) ** 2
            for t in lengths
        ]
        length = lengths[np.argmin(losses)]
        weights, margins = weights + length * step, margins + length * change
        if np.array_equal(short, margins < 1):
            break
    return weights, float(min(losses) / (4 * weight[: members.shape[1]].sum()))
