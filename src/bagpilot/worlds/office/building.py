"""The true geometry of a map: its walls, where a robot fits, and the shortest ways."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

from bagpilot.arrays import Bools, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.hierarchy.graph import Points, grid_graph, grid_links, trace
from bagpilot.policy.hierarchy.mapping import distances_within
from bagpilot.worlds.office.nav2_map import FREE, OCCUPIED, Nav2Map

_COARSEST = 0.0501  # metres; larger pixels are divided, so that clearances are precise
_EIGHT = np.ones((3, 3), bool)


class Building:
    """All that is not free is wall: the unknown too, and everything beyond the image."""

    def __init__(self, plan: Nav2Map, shut: Sequence[tuple[float, float, float, float]]) -> None:
        self.plan = plan
        if not (plan.cells == FREE).any():
            raise BagpilotError("the map has no free cell: check its negate and free_thresh")
        rows, columns = ndimage.find_objects((plan.cells == FREE).astype(np.int8))[0]
        parts = math.ceil(plan.resolution / _COARSEST)
        cells = plan.cells[rows, columns].repeat(parts, axis=0).repeat(parts, axis=1)
        self._grid = replace(
            plan,
            cells=np.pad(cells, 1, constant_values=OCCUPIED),
            resolution=plan.resolution / parts,
            origin=plan.to_map(complex(columns.start, rows.start) - (1 + 1j) / parts),
        )
        self.resolution = self._grid.resolution
        self.free: Bools = self._grid.cells == FREE
        for x1, y1, x2, y2 in shut:
            self._shut(complex(x1, y1), complex(x2, y2))
        # From each cell's centre to the edge of the nearest wall, in metres.
        self.clearance = (distances_within(self.free) - 0.5) * self.resolution

    def centres(self, cells: Ints) -> Points:
        """Of cells that are numbered row by row."""
        rows, columns = np.divmod(cells, self.free.shape[1])
        return self._grid.to_map(columns + 0.5 + 1j * (rows + 0.5))

    def cells_at(self, points: Points | complex) -> tuple[Ints, Ints]:
        """Rows and columns. Points beyond the image fall on its border, which is wall."""
        pixels, (height, width) = self._grid.to_pixels(points), self.free.shape
        rows, columns = np.clip(pixels.imag, 0, height - 1), np.clip(pixels.real, 0, width - 1)
        return rows.astype(int), columns.astype(int)

    def reachable(self, clearance: float, start: complex | None = None) -> Ints:
        """The cells that ways with that clearance join to `start`; by default, the most."""
        labels, _ = ndimage.label(self.clearance >= clearance, _EIGHT)
        sizes = np.bincount(labels.ravel())
        sizes[0] = 0
        chosen = sizes.argmax() if start is None else labels[self.cells_at(start)]
        return np.flatnonzero(labels == chosen) if chosen else np.zeros(0, int)

    def walls(self) -> tuple[Points, Points]:
        """The starts and ends of the walls' faces. Each has the free side on its left."""
        starts, ends = [], []
        for free, turned in ((self.free, False), (self.free.T, True)):
            for sign in (1, -1):
                faces = np.diff(free.astype(np.int8), axis=0) == sign
                edges = np.diff(faces.astype(np.int8), axis=1)
                (row, first), (_, last) = np.nonzero(edges == 1), np.nonzero(edges == -1)
                pair = [first + 1 + 1j * (row + 1), last + 1 + 1j * (row + 1)][::sign]
                if turned:
                    pair = [1j * end.conj() for end in reversed(pair)]
                starts.append(pair[0])
                ends.append(pair[1])
        return self._grid.to_map(np.concatenate(starts)), self._grid.to_map(np.concatenate(ends))

    def shortest(self, start: complex, goal: complex, radius: float, at_most: float) -> float:
        """The length of the shortest way for a disc, given that one of `at_most` metres exists."""
        # Such a way stays within an ellipse.
        cells = np.flatnonzero(self.clearance >= radius)
        points = self.centres(cells)
        inside = np.abs(points - start) + np.abs(points - goal) <= at_most + 10 * self.resolution
        cells, points = cells[inside], points[inside]
        if not len(cells):
            return math.inf
        passable = np.zeros(self.free.shape, bool)
        passable.flat[cells] = True
        graph = grid_graph(points, grid_links(passable), np.ones(len(cells)))
        first, last = (int(np.abs(points - end).argmin()) for end in (start, goal))
        costs, previous = dijkstra(graph.matrix(), indices=first, return_predecessors=True)
        if costs[last] == np.inf:
            return math.inf
        path = np.array([start, *points[trace(previous, last)], goal])
        return self._pulled_tight(path, radius)

    def _pulled_tight(self, path: Points, radius: float) -> float:
        """The length that is left when a path along the grid may run at any angle."""
        length, corner = 0.0, 0
        for index in range(2, len(path)):
            if self.clearance[self.cells_at(self._line(path[corner], path[index]))].min() < radius:
                length, corner = length + abs(path[index - 1] - path[corner]), index - 1
        return float(length + abs(path[-1] - path[corner]))

    def _line(self, start: complex, end: complex) -> Points:
        count = 2 + int(2 * abs(end - start) / self.resolution)
        return start + (end - start) / (count - 1) * np.arange(count)

    def _shut(self, start: complex, end: complex) -> None:
        door = np.zeros_like(self.free)
        door[self.cells_at(self._line(start, end))] = True
        self.free &= ~ndimage.binary_dilation(door)
