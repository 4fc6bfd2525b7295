"""The upper level: Q-iteration over subgoals, in the semi-Markov process that they make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.learn.hierarchy.lower import LowerLevel
from bagpilot.policy.hierarchy import Event

_NOT_OFFERED = -1.0
_MAX_SWEEPS = 1_000
_MAX_VALUES = 8_000_000


class UpperLevel(NamedTuple):
    values: Floats  # event due, region of its target, place, subgoal
    sweeps: int
    converged: bool


def learn_upper(
    events: Sequence[Event],
    placements: Sequence[Ints],
    regions: Ints,
    adjacent: Bools,
    lower: LowerLevel,
    gamma: float,
    *,
    regional: bool,
) -> UpperLevel:
    """Learn the discounted reward to come after choosing each subgoal.

    The subgoals are the regions, then the event's own target. A region is offered from those that
    share a doorway with it; the target from its own region, or from anywhere unless `regional`.
    `placements` holds the places at which each event's target was recorded. How long a subgoal
    takes comes from the lower level, since the recorded wandering says nothing about that.
    """
    size, count = len(regions), len(lower.entries)
    if len(events) * size * count * (count + 1) > _MAX_VALUES:
        raise BagpilotError(
            f"{count} regions are too many for {size} places and {len(events)} kinds of reward: "
            "set learner.clusters lower"
        )
    member = regions == np.arange(count)[:, None]
    offered = adjacent[regions]
    discount_to_region = (gamma ** lower.remaining[size:]).T
    discount_to_place = gamma ** np.maximum(lower.remaining[:size] - 1, 0)

    # One more placement, spread over all places, covers regions where a target was never seen.
    weights = np.array([np.bincount(seen, minlength=size) + 1 / size for seen in placements])
    joint = member * (weights / weights.sum(axis=1, keepdims=True))[:, None]
    region_chance = joint.sum(axis=2)
    place_chance = joint / region_chance[:, :, None]
    follows = np.array([[not a.final and a.after == b.before for b in events] for a in events])
    rewards = np.array([event.reward for event in events])

    q = np.zeros((len(events), count, size, count + 1))
    values = q.max(axis=3)
    sweeps, converged = 0, False
    while not converged and sweeps < _MAX_SWEEPS:
        pursued = np.einsum("er,erp->ep", region_chance, values)
        afterwards = (follows[:, :, None] * pursued).max(axis=1)
        on_arrival = rewards[:, None] + gamma * afterwards
        direct = (place_chance * on_arrival[:, None]) @ discount_to_place
        # Zero, not _NOT_OFFERED: where no doorway leads anywhere, the target is still tried.
        q[..., count] = direct * member if regional else direct
        onward = discount_to_region * values[:, :, lower.entries.T]
        q[..., :count] = np.where(offered, onward, _NOT_OFFERED)
        better = q.max(axis=3)
        sweeps, converged, values = sweeps + 1, np.allclose(better, values, 1e-9, 0), better
    return UpperLevel(q, sweeps, converged)
