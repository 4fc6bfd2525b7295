"""For listed actions: the places that a recording visits, and the moves between them."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.hierarchy.floor import Lattice
from bagpilot.samples.transitions import Samples

MAX_SIDE = 400  # moves
FINE_CELLS = 10  # across one move, in the picture that rooms are found in
# In moves:
_GUESSED_COST = 1.5  # of a move never tried, towards a place that is known to be free
_FATAL_COST = 1e4


@dataclass(frozen=True)
class Places:
    """Visited positions, each kept once, and the place at which each transition starts and ends."""

    positions: Floats
    step: float  # the length of one move
    source: Ints
    target: Ints

    def nearest(self, positions: Floats) -> tuple[Ints, Bools]:
        """The nearest place to each position, and whether the position lies on it."""
        gaps, places = KDTree(self.positions).query(positions)
        return places, gaps < self.step / 2


def find_places(before: Floats, after: Floats) -> Places:
    """Merge positions less than half a move apart.

    How often a place was visited says more about the explorer than about the building, so counting
    each once leaves only the shape of the free space to be clustered.
    """
    lengths = np.linalg.norm(after - before, axis=1)
    moved = lengths > np.quantile(lengths, 0.95) / 2  # bumps go nowhere
    if not moved.any():
        raise BagpilotError(
            "the robot hardly moves in this recording. Check that `learner.position` names the two "
            "observations that hold its position"
        )
    step = float(np.median(lengths[moved]))
    visited = np.concatenate([before, after])
    if max(np.ptp(along) for along in visited.T) > MAX_SIDE * step:
        raise BagpilotError(
            f"the recording spans more than {MAX_SIDE} moves of {step:.3g}, which is the most that "
            "this learner handles. Use longer moves or a smaller area"
        )
    # Complex numbers sort far faster than rows.
    fine = np.round(visited * (8 / step)) @ np.array([1, 1j])
    _, first, inverse, visits = np.unique(
        fine, return_index=True, return_inverse=True, return_counts=True
    )
    spots = visited[first]
    tree = KDTree(spots)
    owner = np.full(len(spots), -1)
    count = 0
    for spot in np.argsort(-visits, kind="stable"):
        if owner[spot] >= 0:
            continue
        near = np.array(tree.query_ball_point(spots[spot], step / 2))
        owner[near[owner[near] < 0]] = count
        count += 1
    place = owner[inverse]
    means = np.column_stack([np.bincount(place, axis) / np.bincount(place) for axis in visited.T])
    return Places(means, step, place[: len(before)], place[len(before) :])


def learn_moves(places: Places, samples: Samples, fatal: Bools, count: int) -> Lattice:
    """Where each of `count` actions leads from each place, and at what cost.

    Motion does not depend on the goal, so each transition serves every goal. Its intrinsic reward
    is min(reward, -1). Of the recordings that tried a move, only the newest counts.
    """
    size, positions = len(places.positions), places.positions
    shifts, moved = (
        positions[places.target] - positions[places.source],
        places.source != places.target,
    )
    moves = np.zeros((count, 2))
    for action in np.unique(samples.actions[moved]):
        moves[action] = np.median(shifts[moved & (samples.actions == action)], axis=0)
    ahead, is_free = places.nearest((positions[:, None] + moves).reshape(-1, 2))
    links, costs = np.where(is_free, ahead, -1), np.full(size * count, _GUESSED_COST)

    pairs = places.source * count + samples.actions
    newest = np.zeros(len(links), int)
    np.maximum.at(newest, pairs, samples.origins)
    counted = samples.origins == newest[pairs]
    spent = np.where(fatal, _FATAL_COST, -np.minimum(samples.rewards, -1.0))
    links[pairs] = -1
    moved &= counted
    outcomes = csr_matrix(
        (np.ones(moved.sum()), (pairs[moved], places.target[moved])), (len(links), size)
    )
    arrivals = outcomes.max(axis=1).toarray().ravel()
    worked = np.flatnonzero(arrivals)
    links[worked] = np.asarray(outcomes[worked].argmax(axis=1)).ravel()
    # The cost of all tries, over those that arrived: a move that often fails is dear.
    costs[worked] = (
        np.bincount(pairs[counted], spent[counted], len(links))[worked] / arrivals[worked]
    )
    links[links == np.arange(len(links)) // count] = -1
    costs = (places.step * costs).astype(np.float32)
    return Lattice(positions, links.reshape(size, count), costs.reshape(size, count), moves)


def picture_of(lattice: Lattice, step: float) -> tuple[complex, Bools]:
    """The corner and the free cells of a fine grid, in which each place is a square."""
    fine = step / FINE_CELLS
    corner = lattice.places.min(axis=0) - 1.5 * step
    width, height = 2 * np.ceil((lattice.places.max(axis=0) + 1.5 * step - corner) / fine / 2)
    image = Image.new("1", (int(width), int(height)))
    pen, centres = ImageDraw.Draw(image), (lattice.places - corner) / fine
    for x, y in centres.round():
        half = FINE_CELLS // 2  # squares overlap by a cell, so that noise leaves no cracks
        pen.rectangle([x - half, y - half, x + half, y + half], 1)
    # A thin wall between two places shows only in the moves that failed.
    place, action = np.nonzero((lattice.links < 0) & lattice.moves.any(axis=1))
    beside = (
        KDTree(lattice.places).query(lattice.places[place] + lattice.moves[action])[0] < step / 2
    )
    for centre, move in zip(centres[place[beside]], lattice.moves[action[beside]], strict=True):
        middle, across = centre + move / fine / 2, move[::-1] * (1, -1) / fine / 2
        pen.line([*(middle - across), *(middle + across)], 0, 2)
    return complex(*corner), np.asarray(image)
