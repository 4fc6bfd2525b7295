"""The shape of the observations, as the data shows it: scales, circles and hard stops."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from bagpilot.model.arrays import Array


def _turns(angles: Array) -> Array:
    """The whole turns in `angles`. Rounding is many times as fast as the remainder in `wrap`."""
    turns: Array = 2 * np.pi * np.rint(angles / (2 * np.pi))
    return turns


@dataclass(frozen=True)
class Stop:
    """A value that one observation never passes, and what hitting it does to the others."""

    row: int
    side: int
    value: float
    resets: dict[int, float]

    def reached(self, states: Array) -> Array:
        """Which states are at the stop, or past it."""
        row: Array = states[self.row]
        return row >= self.value if self.side > 0 else row <= self.value


@dataclass(frozen=True)
class Space:
    """States hold one observation a row; the statistics are columns that broadcast over them."""

    centre: Array
    scale: Array
    low: Array
    high: Array
    wrapped: Array
    circular: Array
    """Wrapped angles that the data takes most of the way round."""
    circles: list[tuple[int, int]]
    """Pairs of rows that are the cosine and sine of one angle."""
    stops: list[Stop]
    precision: type
    """Single, which is faster, unless an observation is large beside its own spread."""

    @classmethod
    def of(cls, states: Array, reached: Array, wrapped: Array) -> Space:
        """Measure transitions from `states` to `reached`."""
        both = np.hstack([states, reached])
        low, high = both.min(axis=1), both.max(axis=1)
        jumps = np.abs(reached - states) > np.pi
        # An angle that the task does not declare: it fills the circle, and jumps only at its ends.
        at_ends = np.minimum(np.abs(states), np.abs(reached)) > 1
        fills = (np.abs(low + np.pi) < 0.1) & (np.abs(high - np.pi) < 0.1)
        wrapped = wrapped | (fills & jumps.any(axis=1) & (at_ends | ~jumps).all(axis=1))
        circles = [
            (int(i), int(j))
            for i, j in combinations(np.flatnonzero(high > low), 2)
            if np.abs(both[i, :2000] ** 2 + both[j, :2000] ** 2 - 1).max() < 1e-3
        ]
        stops = [
            stop
            for row in range(len(both))
            for side in (-1, 1)
            if (stop := _stop(states, reached, row, side))
        ]
        scale = np.where(high > low, both.std(axis=1), 1)
        precision = np.float32 if (np.maximum(high, -low) < 300 * scale).all() else np.float64
        columns = (c.astype(precision)[:, None] for c in (both.mean(axis=1), scale, low, high))
        centre, scale, lowest, highest = columns
        circular = wrapped & (high - low > 4)
        return cls(centre, scale, lowest, highest, wrapped, circular, circles, stops, precision)

    @cached_property
    def _angles(self) -> list[int]:
        return [int(row) for row in np.flatnonzero(self.wrapped)]

    def part(self, rows: list[int]) -> Space:
        """The scales of some observations, without circles or stops."""
        columns = self.centre, self.scale, self.low, self.high, self.wrapped, self.circular
        centre, scale, low, high, wrapped, circular = (column[rows] for column in columns)
        return Space(centre, scale, low, high, wrapped, circular, [], [], self.precision)

    def reaching(self, target: Array) -> Space:
        """This space, or one stretched about its centre until it holds `target`.

        Every observation is stretched alike: to go further, a robot must also go faster.
        """
        offset = self.difference(target, self.centre)
        room = np.where(offset > 0, self.high - self.centre, self.centre - self.low)
        stretch = float(np.clip((np.abs(offset) / np.where(room > 0, room, np.inf)).max(), 1, 6))
        if stretch < 1.2:
            return self
        low, high = (self.centre + stretch * (edge - self.centre) for edge in (self.low, self.high))
        circular = self.wrapped & ((low < -3) | (high > 3))[:, 0]
        return replace(self, scale=stretch * self.scale, low=low, high=high, circular=circular)

    def difference(self, states: Array, origins: Array) -> Array:
        """`states - origins`, the short way round for angles."""
        difference: Array = states - origins
        for row in self._angles:
            difference[row] -= _turns(difference[row])
        return difference

    def middle(self, states: Array) -> Array:
        """The median of `states` as a column, or the mean direction of an angle that goes round."""
        middle: Array = np.median(states, axis=1, keepdims=True)
        middle[self.circular, 0] = np.angle(np.exp(1j * states[self.circular]).sum(axis=1))
        return middle

    def unrolled(self, states: Array) -> Array:
        """Standard scores, then the sines and the cosines of the angles that go round."""
        scores: Array = ((states - self.centre) / self.scale)[~self.circular]
        return np.concatenate(
            [scores, np.sin(states[self.circular]), np.cos(states[self.circular])]
        )

    def squared_distances(self, marks: Array, states: Array) -> Array:
        """From each of `marks` (rows) to each of `states` (columns), unrolled."""
        marks, states = self.unrolled(marks), self.unrolled(states)
        squares: Array = (marks**2).sum(axis=0)[:, None] + (states**2).sum(axis=0)
        squares -= 2 * (marks.T @ states)
        return squares

    def remoteness(self, states: Array) -> Array:
        """The squared distance from the data's centre, in standard deviations an observation."""
        weights = (~self.circular / self.scale[:, 0] ** 2 / len(states)).astype(states.dtype)
        remoteness: Array = weights @ np.square(states - self.centre)
        return remoteness

    def scatter(self, count: int, margin: float, rng: np.random.Generator) -> Array:
        """States all over `box(margin)`, and more closely about zero, where goals often are."""
        low, high = self.box(margin)
        states = rng.uniform(low, high, (len(low), count))
        shrunk = (
            (rng.random(states.shape) < 0.6) & (low < 0) & (high > 0) & (rng.random(count) < 0.5)
        )
        return self.constrain(
            np.where(shrunk, states * 10 ** rng.uniform(-2, 0, states.shape), states)
        )

    def box(self, margin: float) -> tuple[Array, Array]:
        """The data's range, widened on each side by `margin` times its width."""
        room = margin * (self.high - self.low) + 1e-6 * self.scale
        return self.low - room, self.high + room

    def constrain(self, states: Array) -> Array:
        """Put states back on their circles and within their stops, in place."""
        for row in self._angles:
            states[row] -= _turns(states[row])
        for i, j in self.circles:
            length = np.sqrt(states[i] ** 2 + states[j] ** 2) + 1e-12
            states[i] /= length
            states[j] /= length
        for stop in self.stops:
            hit = stop.reached(states)
            for row, value in {**stop.resets, stop.row: stop.value}.items():
                np.copyto(states[row], value, where=hit)
        return states


def _stop(states: Array, reached: Array, row: int, side: int) -> Stop | None:
    """A stop shows as many arrivals at exactly the extreme value, and few at the next."""
    moved = reached[:, reached[row] != states[row]]
    values, counts = np.unique(-side * moved[row], return_counts=True)
    if len(values) < 20 or counts[0] < 3 * counts[1:4].max():
        return None
    hits = moved[:, moved[row] == -side * values[0]]
    fixed = np.flatnonzero((np.ptp(hits, axis=1) == 0) & (np.abs(hits[:, 0]) < 1e-9))
    return Stop(row, side, float(hits[row, 0]), {int(i): 0.0 for i in fixed})
