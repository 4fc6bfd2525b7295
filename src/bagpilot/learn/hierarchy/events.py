"""Rewarding events: found as anomalies among the rewards, then tied to where they happen."""

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.errors import BagpilotError
from bagpilot.policy.hierarchy import Event
from bagpilot.samples.transitions import Samples

ANOMALY_SCORE = 5.0  # standard deviations above the ordinary rewards' mean
_MAX_EVENTS = 16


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
    samples: Samples, unusual: Bools, position: tuple[int, int], step: float
) -> tuple[list[Event], tuple[int, ...]]:
    """The events among the `unusual` rows, and the flags: the columns that only events change."""
    if not (unusual & samples.terminated).any():
        raise BagpilotError(
            f"the recording never shows the final reward: {int(unusual.sum())} of its "
            f"{len(unusual)} transitions are unusually rewarding, and none of those ends an "
            "episode. Record more episodes, best with --set explore.kind=least_visited, and train "
            "on all the recordings together"
        )
    changed = samples.observations != samples.next_observations
    is_flag = changed[unusual].any(axis=0) & ~changed[~unusual].any(axis=0)
    is_flag[list(position)] = False
    flags = tuple(np.flatnonzero(is_flag).tolist())
    others = np.setdiff1d(np.flatnonzero(~is_flag), position).tolist()
    # Any two neighbouring columns may hold a position; those that pair off in order come first.
    pairs = [*zip(others[::2], others[1::2], strict=False)]
    pairs += zip(others[1::2], others[2::2], strict=False)

    left, reached = samples.observations[unusual], samples.next_observations[unusual]
    signatures = np.column_stack(
        [left[:, is_flag], reached[:, is_flag], samples.terminated[unusual]]
    )
    kinds, kind_of = np.unique(signatures, axis=0, return_inverse=True)
    if len(kinds) > _MAX_EVENTS:
        raise BagpilotError(
            f"the recording shows {len(kinds)} kinds of rewarding event, and this learner handles "
            f"{_MAX_EVENTS}. It is meant for sparse rewards; try another algorithm"
        )
    events = []
    for index, kind in enumerate(kinds):
        rows = kind_of.ravel() == index
        reward = float(samples.rewards[unusual][rows].mean())
        before, after = tuple(kind[: len(flags)].tolist()), tuple(kind[len(flags) : -1].tolist())
        if before == after and not kind[-1]:
            raise BagpilotError(
                f"the reward of {reward:g} neither ends the episode nor changes an observation, so "
                "a policy could not tell that it has been collected. Observe a flag that says so"
            )
        robot = reached[rows][:, position]
        spot = np.median(robot, axis=0)
        columns = next((pair for pair in pairs if _at(robot, left[rows][:, pair], step)), None)
        if columns is None and not _at(robot, spot, step):
            raise BagpilotError(
                f"the reward of {reward:g} comes neither at a fixed place nor at an observed one. "
                "Observe the position of whatever gives it, as two neighbouring observations"
            )
        events.append(
            Event(
                reward=reward,
                count=int(rows.sum()),
                before=before,
                after=after,
                final=bool(kind[-1]),
                columns=columns,
                spot=spot.tolist(),
            )
        )
    for event in events:
        _check_explained(event, samples, unusual, position, is_flag, step)
    return events, flags


def _at(robot: Floats, target: Floats, step: float) -> bool:
    return bool(np.mean(np.linalg.norm(robot - target, axis=1) < step / 2) >= 0.9)


def _check_explained(
    event: Event,
    samples: Samples,
    unusual: Bools,
    position: tuple[int, int],
    is_flag: Bools,
    step: float,
) -> None:
    """Refuse an event that mostly fails to happen where and when it is expected."""
    gaps = samples.next_observations[:, position] - event.target(samples.observations)
    arrived = event.is_due(samples.observations[:, is_flag]) & (np.hypot(*gaps.T) < step / 2)
    if unusual[arrived].mean() < 0.5:
        raise BagpilotError(
            f"the reward of {event.reward:g} came on only {int(unusual[arrived].sum())} of "
            f"{int(arrived.sum())} visits to its place, so it depends on something else. Give each "
            "step that must come first a reward of its own and a flag among the observations"
        )
