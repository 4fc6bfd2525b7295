"""Free space, from where a robot drove and what its lidar saw."""

import cmath
import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import ndimage

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.hierarchy.robot import Robot, View

FINE = 0.05  # metres a cell of the occupancy grid
CELL = 2 * FINE  # metres a cell of the grid that routes are planned on
REACH = 3.5  # metres; beyond it a sector is too wide to place a wall
MAX_AREA = 50_000  # square metres, of the rectangle around all that was seen

# Evidence that a cell is occupied. It saturates, so that newer scans outweigh older ones.
_HIT, _MISS, _SURE, _FAINT = 2.3, -1.0, 8.0, 0.75
_SMEAR = 0.1  # metres by which a hit may be misplaced if the scan is a period older than the pose
_BLIND_MARGIN = 0.05  # metres; without a lidar, the driver is taken to have left this much room
_SHADOW = 0.5  # square metres; a smaller patch of the unknown is not worth a visit
_BEARINGS = 1440
_HALF = round(REACH / FINE)

Box = tuple[int, int, int, int]  # bottom, top, left, right; cell (0, 0) has its corner at (0, 0)


class Raster:
    """A grid of zeros that grows to hold whatever part of the plane is asked for."""

    def __init__(self, cell: float, dtype: DTypeLike) -> None:
        self._cell, self._values = cell, np.zeros((0, 0), dtype)
        self._box: Box | None = None

    def __getitem__(self, box: Box) -> NDArray[Any]:
        """A view, which is valid until another is asked for."""
        bottom, top, left, right = box
        held = self._box
        if not (
            held and held[0] <= bottom and top <= held[1] and held[2] <= left <= right <= held[3]
        ):
            held = self._grow(box)
        return self._values[bottom - held[0] : top - held[0], left - held[2] : right - held[2]]

    def _grow(self, box: Box) -> Box:
        old, values = self._box, self._values
        self._box = new = joined(old or box, widened(box, round(8 / self._cell)))
        self._values = np.zeros((new[1] - new[0], new[3] - new[2]), values.dtype)
        if old:
            self[old][:] = values
        return new


def box_around(point: complex, metres: float, cell: float = CELL) -> Box:
    row, column = math.floor(point.imag / cell), math.floor(point.real / cell)
    return widened((row, row + 1, column, column + 1), round(metres / cell))


def widened(box: Box, cells: int) -> Box:
    return box[0] - cells, box[1] + cells, box[2] - cells, box[3] + cells


def joined(one: Box, other: Box) -> Box:
    bottom, top, left, right = zip(one, other, strict=True)
    return min(bottom), max(top), min(left), max(right)


def corner_of(box: Box) -> complex:
    return complex(box[2], box[0]) * CELL


class OccupancyGrid:
    """Takes one view after another. `box` holds all that they showed, in planning cells."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._evidence = robot, Raster(FINE, np.float32)
        self.box: Box | None = None
        # The sector that each bearing falls in, twice around; one past the last stands for none.
        bearings = (np.arange(_BEARINGS) + 0.5) * math.tau / _BEARINGS
        sectors = np.full(_BEARINGS, len(robot.sectors))
        for index, (low, high) in enumerate(robot.sectors.values()):
            sectors[(bearings - low - robot.lidar[2]) % math.tau <= high - low] = index
        self._sectors = np.tile(sectors, 2)

    def evidence(self, box: Box) -> Floats:
        """The fine cells of a box of planning cells: below 0 free, above 0 occupied, 0 unknown."""
        return self._evidence[2 * box[0], 2 * box[1], 2 * box[2], 2 * box[3]]

    def add(self, view: View, turned: float) -> None:
        """`turned` is the change of heading over the last period."""
        self._add_footprint(view.position, self._robot.radius - FINE)
        self._add_scan(view, min(REACH - FINE, _SMEAR / max(abs(turned), 1e-9)))

    def age(self) -> None:
        """Let one look overturn whatever has been seen so far."""
        if self.box:
            evidence = self.evidence(self.box)
            np.clip(evidence, -_FAINT, _FAINT, out=evidence)

    def add_track(self, start: complex, end: complex) -> None:
        """For a robot without a lidar."""
        count = math.ceil(abs(end - start) / FINE)
        for index in range(count):
            point = start + (end - start) * (index + 1) / count
            self._add_footprint(point, self._robot.radius + _BLIND_MARGIN)

    def _add_footprint(self, position: complex, radius: float) -> None:
        seen = box_around(position, REACH + 0.5)
        self.box = box = joined(self.box or seen, seen)
        if (box[1] - box[0]) * (box[3] - box[2]) * CELL**2 > MAX_AREA:
            raise BagpilotError(
                f"the robot's positions span over {MAX_AREA:,} m², which is the most that can "
                "be mapped: check that the pose is in metres, and in one frame"
            )
        cells, distances, _ = self._around(position, math.ceil(radius / FINE))
        cells[distances <= radius] = -_SURE

    def _add_scan(self, view: View, trusted: float) -> None:
        lidar = view.position + self._robot.mount * cmath.rect(1, view.yaw)
        cells, distances, bearings = self._around(lidar, _HALF)
        first = round(-view.yaw / math.tau * _BEARINGS) % _BEARINGS
        clear = np.append(np.minimum(view.ranges, trusted), 0).astype(np.float32)
        # A sector's range is that of its nearest obstacle, so its whole wedge is free.
        cells += np.float32(_MISS) * (distances < clear[self._sectors[first:]].take(bearings))
        beams = view.in_map(view.points) - lidar
        lengths = np.abs(beams)
        near = (lengths > 0) & (lengths < trusted)
        hits = (lidar + beams[near] * (1 + FINE / 2 / lengths[near])) / FINE
        rows = np.floor(hits.imag).astype(int) - math.floor(lidar.imag / FINE)
        columns = np.floor(hits.real).astype(int) - math.floor(lidar.real / FINE)
        cells[rows + _HALF, columns + _HALF] += _HIT
        np.clip(cells, -_SURE, _SURE, out=cells)

    def _around(self, point: complex, half: int) -> tuple[Floats, Floats, Ints]:
        """The cells around a point, and the distance and bearing of each."""
        thirds = (math.floor(3 * (along / FINE % 1)) for along in (point.real, point.imag))
        return self._evidence[box_around(point, half * FINE, FINE)], *_polar(half, *thirds)


@cache
def _polar(half: int, right: int, up: int) -> tuple[Floats, Ints]:
    """Seen from one of nine points within the middle cell."""
    steps = np.arange(-half, half + 1)
    offsets = FINE * np.add.outer(1j * (steps - (up - 1) / 3), steps - (right - 1) / 3)
    bearings = np.floor(np.angle(offsets) / math.tau * _BEARINGS).astype(int) % _BEARINGS
    return np.abs(offsets).astype(np.float32), bearings


def coarse(fine: NDArray[Any]) -> NDArray[Any]:
    """For each planning cell, the greatest of its four fine cells."""
    rows = np.maximum(fine[::2], fine[1::2])
    return np.maximum(rows[:, ::2], rows[:, 1::2])


def distances_within(cells: Bools) -> NDArray[np.float32]:
    """From each marked cell to the nearest unmarked one, in cells and in little memory."""
    nearest = ndimage.distance_transform_edt(cells, return_distances=False, return_indices=True)
    nearest[0] -= np.arange(cells.shape[0], dtype=np.int32)[:, None]
    nearest[1] -= np.arange(cells.shape[1], dtype=np.int32)
    nearest *= nearest
    return np.sqrt(np.add(nearest[0], nearest[1], out=nearest[0]), dtype=np.float32)


def clearance_of(free: Bools) -> Floats:
    """From fine cells, how far each planning cell's best point is from all that is not free."""
    distances = coarse(distances_within(free))
    return (np.maximum(distances - 0.5, 0) * FINE).astype(np.float32)


def near_frontier(evidence: Floats, radius: float) -> Bools:
    """The planning cells within half a metre of an edge of the unknown that a robot could cross."""
    free = evidence < 0
    # Where the robot's middle might fit, in a patch that is more than a shadow.
    unseen = (evidence == 0) & (distances_within(evidence <= 0) > radius / FINE + 1)
    patches, _ = ndimage.label(unseen)
    large = np.bincount(patches.ravel()) * FINE**2 >= _SHADOW
    edges = free & ndimage.binary_dilation(unseen & large[patches])
    return coarse(ndimage.binary_dilation(edges, iterations=10, mask=free))
