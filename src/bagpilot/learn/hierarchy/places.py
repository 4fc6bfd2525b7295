"""The places that a recording visits, and the regions and doorways that they fall into."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.learn.hierarchy.density_peaks import Kernel, Peaks, density_peaks

MAX_PLACES = 1_500  # the lower level's table grows with the square of this
# In moves. A smaller radius sees each unvisited cell as a wall; a larger one blurs walls away.
_ROOM_RADII = (1.6, 1.8, 2.0, 2.2)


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
        if count == MAX_PLACES:
            raise BagpilotError(
                f"the recording visits more than {MAX_PLACES} places {step:.3g} apart, which is "
                "the most that this learner handles. Use longer moves or a smaller area"
            )
        near = np.array(tree.query_ball_point(spots[spot], step / 2))
        owner[near[owner[near] < 0]] = count
        count += 1
    place = owner[inverse]
    means = np.column_stack([np.bincount(place, axis) / np.bincount(place) for axis in visited.T])
    return Places(means, step, place[: len(before)], place[len(before) :])


def find_rooms(places: Places, clusters: int | None = None, kernel: Kernel = "gaussian") -> Peaks:
    """Cluster the places at the scale at which density peaks are the middles of rooms."""
    radii = [radius * places.step for radius in _ROOM_RADII]
    return density_peaks(places.positions, clusters=clusters, radius=radii, kernel=kernel)


def find_doorways(places: Places, regions: Ints) -> Ints:
    """The pairs of places between which a recorded move crossed from one region to another."""
    crossed = regions[places.source] != regions[places.target]
    pairs = np.column_stack([places.source[crossed], places.target[crossed]])
    return np.unique(np.sort(pairs, axis=1), axis=0) if len(pairs) else pairs


def neighbours(regions: Ints, doorways: Ints) -> Bools:
    """For each two regions whether they share a doorway."""
    adjacent = np.zeros((regions.max() + 1,) * 2, dtype=bool)
    first, second = regions[doorways].T
    adjacent[first, second] = adjacent[second, first] = True
    return adjacent
