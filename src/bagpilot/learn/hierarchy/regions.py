"""The regions of a recording, by whichever clustering the settings name."""

import numpy as np
from scipy.spatial import KDTree

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.learn.hierarchy.density_peaks import density_peaks
from bagpilot.learn.hierarchy.kmeans import kmeans
from bagpilot.learn.hierarchy.places import FINE_CELLS
from bagpilot.learn.hierarchy.rooms import find_rooms
from bagpilot.policy.hierarchy.floor import FreeSpace, Lattice, Rooms, as_points
from bagpilot.policy.hierarchy.mapping import FINE, coarse
from bagpilot.task.settings.hierarchy import DpcHrlSettings, HierarchySettings, KmeansHrlSettings

# In moves. A smaller radius sees each unvisited cell as a wall; a larger one blurs walls away.
_RADII = (1.6, 1.8, 2.0, 2.2)
_PILLAR = FINE_CELLS * FINE


def find_regions(
    free: Bools,
    corner: complex,
    step: float,
    floor: FreeSpace | Lattice,
    settings: HierarchySettings,
    seed: int,
) -> Rooms:
    """`free` is a fine grid with `FINE_CELLS` to a move of length `step`."""
    known, cell = coarse(free), 2 * step / FINE_CELLS
    frame = np.array([corner.real, corner.imag, cell])
    if settings.by_clearance:
        # A lattice is too coarse to tell a table from a piece of wall.
        found = find_rooms(free, _PILLAR) if isinstance(floor, Lattice) else find_rooms(free)
        regions, centres, decision_graph = found
        positions = frame[:2] + cell * (centres[:, ::-1] + 0.5)
        return Rooms(frame, regions, positions, decision_graph)
    cells = frame[:2] + cell * (np.argwhere(known)[:, ::-1] + 0.5)
    if isinstance(floor, Lattice):
        points = floor.places
    else:
        points = cells[np.unique(as_points(cells // step), return_index=True)[1]]
    labels, centres, decision_graph = cluster_points(points, step, settings, seed)
    regions = np.full(known.shape, -1, np.int32)
    regions[known] = labels[KDTree(points).query(cells)[1]]
    return Rooms(frame, regions, points[centres], decision_graph)


def cluster_points(
    points: Floats, step: float, settings: HierarchySettings, seed: int
) -> tuple[Ints, Ints, Floats]:
    """As the papers do it, by straight distance: labels, central points and the decision graph."""
    if isinstance(settings, KmeansHrlSettings):
        return *kmeans(points, settings.clusters, seed), np.zeros((0, 3))
    assert isinstance(settings, DpcHrlSettings)
    peaks = density_peaks(
        points,
        clusters=settings.clusters,
        radius=[radius * step for radius in _RADII],
        kernel=settings.density or "gaussian",
    )
    regions = np.full(len(points), -1)
    regions[peaks.centres] = np.arange(len(peaks.centres))
    return peaks.labels, peaks.centres, np.column_stack([peaks.density, peaks.distance, regions])
