"""A set of outputs, learned from examples: where episodes end, or where a rare reward is paid."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from bagpilot.arrays import Bools, Floats, Ints

_LANDMARKS = 30  # examples that get a bump of their own, where there are that many
_MOST_INSIDE, _MOST_OUTSIDE = 1000, 100_000  # examples; more do not move the boundary
_NEAR_MISSES = 1500  # the examples outside that set the boundary
_MOST_SUBSETS = 6  # with more outputs than this, there are too many subsets to try
_MOST_MIXED = 13  # with more coordinates than this, a quadratic has too many mixed products


def learn_region(
    outputs: Floats, inside: Bools, wrapped: Bools, rng: np.random.Generator
) -> Thresholds | LevelSet:
    """Thresholds on single outputs where those suffice, or else a smooth boundary."""
    bounds = np.outer([-np.inf, np.inf], np.ones(len(wrapped)))
    members, others = outputs[inside], outputs[~inside]
    if not len(others):
        return Thresholds(bounds[1], bounds[0])
    edges = np.array([others.min(axis=0), others.max(axis=0)])
    while len(members):
        beyond = np.stack([members < edges[0], members > edges[1]])
        side, output = np.unravel_index(beyond.sum(axis=1).argmax(), edges.shape)
        passed = beyond[side, :, output]
        if not passed.any():
            break
        nearest = members[passed, output].min() if side else members[passed, output].max()
        bounds[side, output], members = (edges[side, output] + nearest) / 2, members[~passed]
    if len(members) <= 0.02 * inside.sum():
        return Thresholds(bounds[0], bounds[1])
    members, others = rng.permutation(outputs[inside]), others[rng.permutation(len(others))]
    return LevelSet.fit(members[:_MOST_INSIDE], others[:_MOST_OUTSIDE], wrapped)


@dataclass(frozen=True)
class Thresholds:
    """Whatever lies outside a box."""

    low: Floats
    high: Floats

    def __call__(self, outputs: Floats) -> Bools:
        inside = np.zeros(len(outputs), bool)
        for output in np.flatnonzero(
            np.isfinite(self.low) | np.isfinite(self.high) | (self.low > self.high)
        ):
            inside |= (outputs[:, output] < self.low[output]) | (
                outputs[:, output] > self.high[output]
            )
        return inside


@dataclass(frozen=True)
class LevelSet:
    """Where a quadratic, with bumps at some examples, is positive; but never far from them all.

    Its coordinates are standard scores of some outputs, with an angle as its cosine and sine.
    """

    plain: Ints
    angles: Ints
    centre: Floats
    scale: Floats
    middle: Floats  # of the examples inside
    metric: Floats  # weights of the squared distance from `middle`, which is at most 1 inside
    landmarks: Floats
    weights: Floats

    @classmethod
    def fit(cls, members: Floats, others: Floats, wrapped: Bools) -> LevelSet:
        """Separate `members` from `others` by as few outputs as will do.

        A handful of examples is easily fenced in by outputs that have no part in the rule.
        """
        chosen, some = np.arange(len(wrapped)), members[:200]
        bearable = cls._over(chosen, wrapped, some, others)[1] + min(0.03 * len(some), 0.12)
        for size in range(1, len(wrapped) if len(wrapped) <= _MOST_SUBSETS else 0):
            subsets = [np.array(subset) for subset in combinations(range(len(wrapped)), size)]
            losses = [cls._over(subset, wrapped, some, others)[1] for subset in subsets]
            if min(losses) <= bearable:
                chosen = subsets[int(np.argmin(losses))]
                break
        return cls._over(chosen, wrapped, members, others, last=True)[0]

    @classmethod
    def _over(
        cls, chosen: Ints, wrapped: Bools, members: Floats, others: Floats, last: bool = False
    ) -> tuple[LevelSet, float]:
        """The region over these outputs, and its loss as a share of that of finding no member."""
        plain, angles = chosen[~wrapped[chosen]], chosen[wrapped[chosen]]
        members, others = (_unrolled(points, plain, angles) for points in (members, others))
        centre, scale = others[:5000].mean(axis=0), others[:5000].std(axis=0) + 1e-12
        members, others = (members - centre) / scale, (others - centre) / scale
        middle = np.median(members, axis=0)
        squares = np.square(members - middle)
        metric = 1 / (squares.mean(axis=0) + 2)
        metric /= 2 * (squares @ metric).max() + len(middle)
        landmarks = members[: _LANDMARKS if len(members) >= _LANDMARKS else 0]
        region = cls(plain, angles, centre, scale, middle, metric, landmarks, np.zeros(0))
        # The boundary is set by the near misses; a few of the rest keep it from bending back.
        apart = cdist(members[:_LANDMARKS], others, "sqeuclidean").min(axis=0)
        kept = np.union1d(_least(apart), np.arange(len(apart))[:_NEAR_MISSES])
        inside = region._features(members)
        weights, loss = _separate(inside, region._features(others[kept]), 1e-3 if last else 1e-6)
        if last:
            outside = region._features(others)
            for _ in range(2):
                kept = np.union1d(kept, _least(-outside @ weights))
                weights, loss = _separate(inside, outside[kept], 1e-3)
        return replace(region, weights=weights), loss

    def __call__(self, outputs: Floats) -> Bools:
        points = (_unrolled(outputs, self.plain, self.angles) - self.centre) / self.scale
        inside = np.square(points - self.middle) @ self.metric <= 1
        if inside.any():
            inside[inside] = self._features(points[inside]) @ self.weights > 0
        return np.asarray(inside)

    def _features(self, points: Floats) -> Floats:
        plain = np.column_stack([np.ones(len(points)), points])
        first, second = np.triu_indices(plain.shape[1])
        kept = (first == 0) | (first == second) | (points.shape[1] < _MOST_MIXED)
        bumps = np.exp(-np.minimum(cdist(points, self.landmarks, "sqeuclidean"), 30))
        return np.hstack([plain[:, first[kept]] * plain[:, second[kept]], bumps])


def _unrolled(outputs: Floats, plain: Ints, angles: Ints) -> Floats:
    turned = outputs[:, angles].astype(np.float32)  # whose sines are many times as fast
    return np.hstack([outputs[:, plain], np.cos(turned), np.sin(turned)])


def _least(values: Floats) -> Ints:
    return np.argpartition(values, min(_NEAR_MISSES, len(values) - 1))[:_NEAR_MISSES]


def _separate(members: Floats, others: Floats, ridge: float) -> tuple[Floats, float]:
    """A support vector machine (squared hinge loss), by Newton's method with a line search."""
    signed = np.vstack([members, -others])
    weight = np.ones(len(signed))
    weight[: len(members)] = np.clip(300 / len(members), 1, 10)
    penalty = np.r_[1e-8, np.full(signed.shape[1] - 1, ridge)]
    weights, margins = np.zeros(signed.shape[1]), np.zeros(len(signed))
    lengths = 0.5 ** np.arange(-1, 8)
    for _ in range(60):
        short = margins < 1
        weighted = signed[short] * weight[short, None]
        curvature = weighted.T @ signed[short] + np.diag(penalty)
        step = np.linalg.solve(curvature, weighted.sum(axis=0)) - weights
        change = signed @ step
        losses = np.maximum(1 - margins - np.outer(lengths, change), 0) ** 2 @ weight
        losses += (weights + np.outer(lengths, step)) ** 2 @ penalty
        length = lengths[losses.argmin()]
        weights, margins = weights + length * step, margins + length * change
        if np.array_equal(short, margins < 1):
            break
    return weights, float(losses.min() / (4 * weight[: len(members)].sum()))
