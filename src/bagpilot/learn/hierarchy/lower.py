"""The lower level: Q-iteration on the intrinsic reward, for every goal at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.learn.hierarchy.places import Places

_UNREACHABLE = 1e5
_GUESSED_COST = 1.5  # of a move never tried, towards a place that is known to be free
_BLIND_COST = 3.0  # of a move never tried, towards nothing known; taken to go nowhere
_TOLERANCE = 1e-3
_MAX_SWEEPS = 2_000


@dataclass(frozen=True)
class LowerLevel:
    """Costs of reaching each goal: the places first, then the regions."""

    costs: NDArray[np.float32]  # goal, place, action
    remaining: Floats  # goal, place: the least of `costs`, and 0 on the goal
    entries: Ints  # region, place: where the greedy route from the place enters the region
    moves: Floats  # action: its usual displacement
    sweeps: int
    converged: bool


def learn_lower(
    places: Places, regions: Ints, actions: Ints, rewards: Floats, fatal: Bools, count: int
) -> LowerLevel:
    """Learn to reach every place and region with `count` actions, avoiding `fatal` transitions.

    Motion does not depend on the goal, so each transition serves all goals in hindsight. Until the
    goal is attained the intrinsic reward is min(reward, -1); the costs are its negated sums.
    """
    size = len(places.positions)
    moves = _usual_moves(places, actions, count)
    step_costs = np.where(fatal, _UNREACHABLE, -np.minimum(rewards, -1.0))
    model, cost = _motion_model(places, actions, step_costs, moves)

    attained = np.hstack([np.eye(size, dtype=bool), regions[:, None] == np.unique(regions)])
    # Starting from the worst keeps what the data never showed from looking best.
    remaining = np.where(attained, 0, _UNREACHABLE).astype(np.float32)
    sweeps, change = 0, np.inf
    while change > _TOLERANCE and sweeps < _MAX_SWEEPS:
        costs = (model @ remaining + cost[:, None]).reshape(count, size, -1)
        better = np.minimum(remaining, costs.min(axis=0))
        sweeps, change, remaining = sweeps + 1, (remaining - better).max(), better

    here = np.arange(size)
    likeliest = np.asarray(model.argmax(axis=1)).reshape(count, size)
    greedy = costs[:, :, size:].argmin(axis=0).T
    entries = np.where(attained[:, size:].T, here, likeliest[greedy, here])
    for _ in range(size.bit_length()):  # each round doubles the length of route followed
        entries = np.take_along_axis(entries, entries, axis=1)
    return LowerLevel(
        np.ascontiguousarray(costs.T),
        remaining.T.astype(float),
        entries,
        moves,
        sweeps,
        bool(change <= _TOLERANCE),
    )


def _usual_moves(places: Places, actions: Ints, count: int) -> Floats:
    shifts = places.positions[places.target] - places.positions[places.source]
    moves = np.zeros((count, 2))
    moved = places.source != places.target
    for action in np.unique(actions[moved]):
        moves[action] = np.median(shifts[moved & (actions == action)], axis=0)
    return moves


def _motion_model(
    places: Places, actions: Ints, step_costs: Floats, moves: Floats
) -> tuple[sparse.csr_matrix, NDArray[np.float32]]:
    """The chance of each next place, and the mean cost, with a row per action and place."""
    size = len(places.positions)
    rows = actions * size + places.source
    tries = np.bincount(rows, minlength=len(moves) * size)
    cost = np.bincount(rows, step_costs, minlength=len(tries)) / np.maximum(tries, 1)

    untried = np.flatnonzero(tries == 0)
    action, place = np.divmod(untried, size)
    ahead, is_free = places.nearest(places.positions[place] + moves[action])
    cost[untried] = np.where(is_free, _GUESSED_COST, _BLIND_COST)
    chances = np.concatenate([1 / tries[rows], np.ones(len(untried))])
    ends = np.concatenate([places.target, np.where(is_free, ahead, place)])
    model = sparse.csr_matrix(
        (chances, (np.concatenate([rows, untried]), ends)), (len(tries), size)
    )
    return model.astype(np.float32), cost.astype(np.float32)
