"""Rewarding events: found as anomalies among the rewards, then tied to where they happen."""

from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.hierarchy.events import Event
from bagpilot.samples.transitions import Samples

ANOMALY_SCORE = 5.0  # standard deviations above the ordinary rewards' mean
_MAX_EVENTS = 16
_MAX_FLAG_VALUES = 16

Pair = tuple[int, int]  # of columns


def anomaly_threshold(rewards: Floats) -> float:
    """The reward above which one is too good for a Gaussian fitted to the ordinary ones.

    The fit starts from the half nearest the median and takes in whatever it explains, so that
    neither frequent prizes nor heavy penalties widen it. Only a positive reward can be an anomaly.
    """
    gaps = np.abs(rewards - np.sort(rewards)[len(rewards) // 2])
    ordinary = gaps <= np.median(gaps)
    while True:
        mean, reach = rewards[ordinary].mean(), ANOMALY_SCORE * rewards[ordinary].std()
        explained = ordinary | (np.abs(rewards - mean) <= reach)
        if explained.sum() == ordinary.sum():
            return float(max(mean + reach, rewards[ordinary].max(), 0))
        ordinary = explained


def find_events(
    samples: Samples, unusual: Bools, position: Pair, free: Sequence[int], reach: float
) -> tuple[list[Event], tuple[int, ...]]:
    """The events, and the flags: the observations that say which of them have happened.

    Flags and targets are looked for among the `free` columns. An event is an `unusual` reward or a
    change of a flag, whatever it pays, within `reach` of its target.
    """
    steady = [column for column in free if _is_flag(samples, column)]
    # A target that was moved is no flag, nor is what changes wherever the robot is.
    pairs = _pairs([column for column in free if column not in steady])
    flags = [c for c in steady if _changes_at_targets(samples, c, unusual, position, pairs, reach)]
    pairs = _pairs([column for column in free if column not in flags])
    left, reached = samples.observations[:, flags], samples.next_observations[:, flags]
    rows = np.flatnonzero(unusual | (left != reached).any(axis=1))
    final = samples.terminated & unusual
    rows = rows[final[rows] | ~samples.terminated[rows]]
    signatures = np.column_stack([left[rows], reached[rows], final[rows]])
    kinds, kind_of = np.unique(signatures, axis=0, return_inverse=True)
    if len(kinds) > _MAX_EVENTS:
        raise BagpilotError(
            f"the recording shows {len(kinds)} kinds of rewarding event, and this learner handles "
            f"{_MAX_EVENTS}. It is meant for sparse rewards; try another algorithm"
        )
    events = []
    for index, kind in enumerate(kinds):
        own = samples[rows[kind_of.ravel() == index]]
        reward = float(own.rewards.mean())
        before, after = tuple(kind[: len(flags)].tolist()), tuple(kind[len(flags) : -1].tolist())
        if before == after and not kind[-1]:
            raise BagpilotError(
                f"the reward of {reward:g} neither ends the episode nor changes an observation, so "
                "a policy could not tell that it has been collected. Observe a flag that says so"
            )
        if (target := _target_of(own, position, pairs, reach)) is None:
            raise BagpilotError(
                f"the reward of {reward:g} comes neither at a fixed place nor at an observed one. "
                "Observe the position of whatever gives it, as two neighbouring observations"
            )
        event = Event(
            reward=reward,
            count=len(own),
            before=before,
            after=after,
            final=bool(kind[-1]),
            columns=target[0],
            spot=target[1],
        )
        _check_explained(event, samples, rows[kind_of.ravel() == index], position, left)
        events.append(event)
    return events, tuple(flags)


def _is_flag(samples: Samples, column: int) -> bool:
    """Whether it changes, but seldom, and among few values."""
    left, reached = samples.observations[:, column], samples.next_observations[:, column]
    return 0 < np.mean(left != reached) < 0.5 and len(np.unique(reached)) <= _MAX_FLAG_VALUES


def _pairs(columns: list[int]) -> list[Pair]:
    """Any two neighbouring columns may hold a position; those that pair off in order come first."""
    return [
        *zip(columns[::2], columns[1::2], strict=False),
        *zip(columns[1::2], columns[2::2], strict=False),
    ]


def _changes_at_targets(
    samples: Samples, column: int, unusual: Bools, position: Pair, pairs: list[Pair], reach: float
) -> bool:
    """Whether its changes mostly pay, or else each comes at a target and lasts."""
    left, reached = samples.observations[:, column], samples.next_observations[:, column]
    changed = left != reached
    if unusual[changed].mean() > 0.5:
        return True
    steps = set(zip(left[changed], reached[changed], strict=True))
    return not any(step[::-1] in steps for step in steps) and all(
        _target_of(samples[(left == old) & (reached == new)], position, pairs, reach)
        for old, new in steps
    )


def _target_of(
    own: Samples, position: Pair, pairs: list[Pair], reach: float
) -> tuple[Pair | None, tuple[float, float]] | None:
    """The columns, if any, and the spot where those transitions end; None if they end anywhere."""
    robot = own.next_observations[:, position]
    x, y = np.median(robot, axis=0).tolist()

    def gap(target: Floats) -> float:
        return float(np.quantile(np.hypot(*(robot - target).T), 0.9))

    nearest = min(pairs, key=lambda pair: gap(own.observations[:, pair]), default=None)
    if nearest and gap(own.observations[:, nearest]) < reach:
        return nearest, (x, y)
    return (None, (x, y)) if gap(np.array([x, y])) < reach else None


def _check_explained(
    event: Event, samples: Samples, rows: Ints, position: Pair, flags: Floats
) -> None:
    """Refuse an event that mostly fails to happen where and when it is expected."""
    gaps = np.hypot(
        *(samples.next_observations[:, position] - event.target(samples.observations)).T
    )
    due, happened = event.is_due(flags), np.zeros(len(samples), bool)
    happened[rows] = True
    arrived = due & (gaps <= np.quantile(gaps[due & happened], 0.25) + 1e-9)
    if happened[arrived].mean() < 0.5:
        raise BagpilotError(
            f"the reward of {event.reward:g} came on only {int(happened[arrived].sum())} of "
            f"{int(arrived.sum())} visits to its place, so it depends on something else. Observe a "
            "flag for each step that must come first"
        )
