"""A set of states, learned from examples: where episodes end, or where a sparse reward is paid."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from bagpilot.learn.model.arrays import Array
from bagpilot.learn.model.space import Space

LANDMARKS = 30
MAX_MEMBERS = 2000
MAX_OTHERS = 40_000


@dataclass(frozen=True)
class Region:
    """Whatever lies outside a box."""

    low: Array
    high: Array

    @staticmethod
    def fit(
        space: Space, states: Array, inside: Array, rng: np.random.Generator
    ) -> Region | SmoothRegion:
        """Thresholds on single observations where those suffice, or else a smooth boundary."""
        bounds = np.tile([-np.inf, np.inf], (len(states), 1)).astype(np.float32)
        members, others = states[:, inside], states[:, ~inside]
        if not others.size:
            return Region(bounds[:, 1:], bounds[:, :1])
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
            return Region(bounds[:, :1], bounds[:, 1:])
        return SmoothRegion.fit(space, states[:, inside], others, rng)

    def __call__(self, states: Array) -> Array:
        """Which states are inside."""
        return np.asarray(((states < self.low) | (states > self.high)).any(axis=0))


@dataclass(frozen=True)
class SmoothRegion:
    """Where a quadratic, with bumps at some examples, is positive; but never far from them all."""

    space: Space
    landmarks: Array
    middle: Array
    metric: Array
    """Weights of the squared distance from `middle`, which is at most 1 inside."""
    weights: Array

    @classmethod
    def fit(
        cls, space: Space, members: Array, others: Array, rng: np.random.Generator
    ) -> SmoothRegion:
        """Separate `members` from `others`."""
        members = members[:, rng.permutation(members.shape[1])[:MAX_MEMBERS]]
        middle = space.middle(members)
        squares = np.square(space.difference(members, middle))
        metric = 1 / (squares.mean(axis=1) + space.scale[:, 0] ** 2)
        metric /= 2 * (metric @ squares).max() + len(members)
        others = others[:, metric @ np.square(space.difference(others, middle)) < 2]
        others = others[:, rng.permutation(others.shape[1])[:MAX_OTHERS]]
        landmarks = members[:, : LANDMARKS if members.shape[1] >= LANDMARKS else 0]
        landmarks, middle, metric = (a.astype(np.float32) for a in (landmarks, middle, metric))
        region = cls(space, landmarks, middle, metric, np.zeros(0))
        weights = _separate(region.features(members), region.features(others))
        return replace(region, weights=weights.astype(np.float32))

    def features(self, states: Array) -> Array:
        """One a row."""
        space = self.space
        rows = [np.ones_like(states[0]), *space.unrolled(np.clip(states, *space.box(0.1)))]
        pairs = (
            combinations_with_replacement(rows, 2)
            if len(rows) < 14
            else zip(rows * 2, rows + rows[:1] * len(rows), strict=True)
        )
        apart = space.squared_distances(self.landmarks, states)
        return np.vstack([*(a * b for a, b in pairs), np.exp(-np.minimum(apart, 30))])

    def __call__(self, states: Array) -> Array:
        """Which states are inside."""
        inside: Array = self.metric @ np.square(self.space.difference(states, self.middle)) <= 1
        if inside.any():
            inside[inside] = self.weights @ self.features(states[:, inside]) > 0
        return inside


def _separate(members: Array, others: Array) -> Array:
    """A support vector machine (squared hinge loss), by Newton's method with a line search."""
    signed = np.hstack([members, -others])
    weight = np.ones(signed.shape[1])
    weight[: members.shape[1]] = np.clip(300 / members.shape[1], 1, 10)
    penalty = np.r_[1e-6, np.full(len(signed) - 1, 1e-3)]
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
    return weights
