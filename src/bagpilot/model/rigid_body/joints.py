"""Which outputs are a mechanism's positions, and which rate belongs to which, from the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.series import Series

MAX_JOINTS = 3
# Differences span about this many seconds, so that a fast loop's sensor noise does not swamp them.
_SPAN_SECONDS = 0.04
_LEAST_WINDOWS = 10
_LEAST_SWING = 0.1  # radians
# The share of a position's changes that an output must explain to be its rate: in the same unit,
# in any other, and without allowing for a filter.
_SAME_UNIT, _OTHER_UNIT, _UNFILTERED = 0.6, 0.95, 0.4
# The share of an angle's change that inertia carries into the next.
_LEAST_INERTIA = 0.2
# The share of an angle's otherwise unexplained acceleration that the angle itself must explain.
_LEAST_GRAVITY = 0.1
_ROUND = -0.8  # the cosine of an angle from its mean, at which it has gone round


class Joint(NamedTuple):
    """The outputs that show a joint. It has a position, a rate or both."""

    position: int | None
    angle: bool = False
    rate: int | None = None
    rate_unit: float = 1.0  # the position's change a second, for a reading of 1

    def positions(self, series: Series) -> Floats:
        """Without jumps of a whole turn."""
        if self.position is None:
            return np.zeros(len(series))
        positions = series.outputs[:, self.position]
        return np.unwrap(positions) if self.angle else positions

    def motion(self, series: Series) -> tuple[Floats, Floats]:
        """Rough rates and accelerations, in the middle of each of the series' `windows`."""
        rows, seconds = windows(series)[:, :: span(series)], span(series) * series.period
        if self.rate is not None:
            before, now, after = series.outputs[rows, self.rate].T * self.rate_unit
            return now, (after - before) / (2 * seconds)
        before, now, after = self.positions(series)[rows].T
        return (after - before) / (2 * seconds), (after - 2 * now + before) / seconds**2


class Sensors(NamedTuple):
    """Output `outputs[i]` times `units[i]` is a reading of state `states[i]`."""

    outputs: Ints
    states: Ints
    units: Floats

    @classmethod
    def of(cls, joints: Sequence[Joint]) -> "Sensors":
        rates = 2 * len(joints)
        each = [(j.position, i, 1.0) for i, j in enumerate(joints) if j.position is not None]
        each += [
            (j.rate, rates + i, j.rate_unit) for i, j in enumerate(joints) if j.rate is not None
        ]
        return cls(*map(np.array, zip(*each, strict=True)))


def span(series: Series) -> int:
    """The periods over which a difference is taken."""
    return max(1, round(_SPAN_SECONDS / series.period))


def windows(series: Series) -> Ints:
    """(windows, 2 span + 1): the rows of every unbroken run of two spans."""
    periods = 2 * span(series)
    return np.flatnonzero(series.remaining >= periods)[:, None] + np.arange(periods + 1)


def find_joints(series: Series) -> list[list[Joint]]:
    """The ways to read the outputs as a mechanism's joints; none unless something swings."""
    moving = np.flatnonzero(np.ptp(series.outputs, axis=0) > 0).tolist()
    if not series.wrapped.any() or len(moving) > 2 * MAX_JOINTS:
        return []
    if len(windows(series)) < _LEAST_WINDOWS:
        return []
    joints = _with_rates(series, [Joint(output, bool(series.wrapped[output])) for output in moving])
    if len(joints) > MAX_JOINTS or not any(_swings(series, joint, joints) for joint in joints):
        return []
    # Beside sensed rates, a lone output may be one too, such as a reaction wheel's speed.
    as_rates = [
        j if j.angle or j.rate is not None else Joint(None, rate=j.position) for j in joints
    ]
    ambiguous = as_rates != joints and any(joint.rate is not None for joint in joints)
    return [joints, as_rates] if ambiguous else [joints]


def _with_rates(series: Series, joints: list[Joint]) -> list[Joint]:
    """Join each position to the output that explains its changes, the clearest pair first."""
    rows = windows(series)
    trapezoid = np.r_[0.5, np.ones(rows.shape[1] - 2), 0.5] * series.period
    matches = []
    for joint in joints:
        positions = joint.positions(series)
        change = positions[rows[:, -1]] - positions[rows[:, 0]]
        for other in joints:
            if other == joint or other.angle:
                continue
            rates = series.outputs[rows, other.position]
            # The second column allows for a rate that is filtered.
            terms = np.column_stack([rates @ trapezoid, rates[:, -1] - rates[:, 0]])
            unit = float(np.linalg.lstsq(terms, change, rcond=None)[0][0])
            same, share = 0.8 < abs(unit) < 1.25, _explained(terms, change)
            clear = share > (_SAME_UNIT if same else _OTHER_UNIT)
            if clear and _explained(terms[:, :1], change) > _UNFILTERED:
                unit = float(np.sign(unit)) if same else unit
                matches.append((share + same, joint._replace(rate=other.position, rate_unit=unit)))
    found, taken = [], set[int | None]()
    for _, joint in sorted(matches, key=lambda match: -match[0]):
        if taken.isdisjoint((joint.position, joint.rate)):
            found.append(joint)
            taken.update((joint.position, joint.rate))
    found += [joint for joint in joints if joint.position not in taken]
    return sorted(found, key=lambda joint: joint.position or 0)


def _swings(series: Series, joint: Joint, joints: list[Joint]) -> bool:
    """Whether it is an angle with inertia, that hangs or goes round under gravity."""
    if not joint.angle:
        return False
    rows, angles = windows(series), joint.positions(series)
    before, middle, after = angles[rows[:, :: span(series)]].T
    coasting = _explained((middle - before)[:, None], after - middle)
    if np.ptp(angles) < _LEAST_SWING or coasting < _LEAST_INERTIA:
        return False
    commands = series.commands[rows[:, :-1]]
    rates = [other.motion(series)[0] for other in joints]
    driven = np.column_stack([np.ones(len(rows)), *rates, commands.reshape(len(rows), -1)])
    bearing = middle - np.arctan2(np.sin(middle).mean(), np.cos(middle).mean())
    factors = np.column_stack([np.ones(len(rows)), commands.mean(axis=1)])
    waves = np.sin(bearing)[:, None] * factors, np.cos(bearing)[:, None] * factors
    acceleration = joint.motion(series)[1]
    weights, misfit = _robust_fit(np.hstack([*waves, driven]), acceleration)
    # What only ever falls from a balance needs no more than the other structures give.
    hangs = weights[0] < 0 or np.cos(bearing).min() < _ROUND
    return bool(hangs and misfit < (1 - _LEAST_GRAVITY) * _robust_fit(driven, acceleration)[1])


def _robust_fit(terms: Floats, target: Floats) -> tuple[Floats, float]:
    """Weights, and the median square of their error. Knocks against a stop count for little."""
    trust = np.ones(len(target))
    for _ in range(4):
        weights = np.linalg.lstsq(terms * trust[:, None], target * trust, rcond=None)[0]
        squares = (target - terms @ weights) ** 2
        trust = 1 / np.sqrt(squares + np.median(squares) + 1e-300)
    return np.asarray(weights, float), float(np.median(squares))


def _explained(terms: Floats, target: Floats) -> float:
    """The share of the target's square that least squares removes."""
    residual = target - terms @ np.linalg.lstsq(terms, target, rcond=None)[0]
    return float(1 - residual @ residual / (target @ target + 1e-300))
