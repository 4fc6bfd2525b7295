"""What a hierarchical policy knows of the floor: its rooms, and the places that it can be at."""

from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.policy.hierarchy.events import check_indices
from bagpilot.policy.hierarchy.graph import Costs, PlaceGraph, Points, grid_graph, grid_links


def as_points(pairs: Floats) -> Points:
    """From (..., 2)."""
    return pairs[..., 0] + 1j * pairs[..., 1]


def as_pairs(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class Rooms:
    """The regions, on a grid whose first row is the lowest."""

    frame: Floats  # x and y of the bottom left corner, and the width of a cell
    regions: Ints  # (rows, columns): each cell's, or -1
    centres: Floats  # (regions, 2)
    # (peaks, 3): density, how far it stands apart, and the region it is the centre of, or -1.
    decision_graph: Floats

    def at(self, points: Points) -> Ints:
        cells = (points - complex(*self.frame[:2])) / self.frame[2]
        height, width = self.regions.shape
        inside = (
            (cells.real >= 0) & (cells.real < width) & (cells.imag >= 0) & (cells.imag < height)
        )
        cells = np.where(inside, cells, 0)
        return np.where(inside, self.regions[cells.imag.astype(int), cells.real.astype(int)], -1)

    def centres_of(self, cells: Bools) -> Points:
        """Of the marked cells, row by row."""
        rows, columns = np.nonzero(cells)
        return complex(*self.frame[:2]) + self.frame[2] * (columns + 0.5 + 1j * (rows + 0.5))

    def check(self) -> None:
        fits = self.frame.shape == (3,) and self.frame[2] > 0 and self.regions.ndim == 2
        if not fits or (self.centres.shape[1:], self.decision_graph.shape[1:]) != ((2,), (3,)):
            raise ValueError("its rooms are not a grid")
        check_indices(self.regions, len(self.centres), -1)


@dataclass(frozen=True)
class FreeSpace:
    """For a real-valued command, on the rooms' grid. The places are the cells that have a cost."""

    cell_costs: Costs  # of driving across each; 0 where the robot does not fit
    walls: Bools  # where the lidar met something
    frontier: Bools  # where the robot can go to see more
    hazards: Floats  # (hazards, 2): where a penalty was recorded

    def graph(self, rooms: Rooms) -> PlaceGraph:
        shapes = {grid.shape for grid in (self.cell_costs, self.walls, self.frontier)}
        if shapes != {rooms.regions.shape} or self.hazards.shape[1:] != (2,):
            raise ValueError("its free space does not fit its rooms")
        passable = self.cell_costs > 0
        return grid_graph(
            rooms.centres_of(passable), grid_links(passable), self.cell_costs[passable]
        )


@dataclass(frozen=True)
class Lattice:
    """For listed actions, which move the robot from one recorded place to the next."""

    places: Floats  # (places, 2)
    links: Ints  # (places, actions): where each action usually leads, or -1
    costs: Costs  # (places, actions)
    moves: Floats  # (actions, 2): the usual displacement

    def graph(self, rooms: Rooms) -> PlaceGraph:
        shape = len(self.places), len(self.moves)
        fits = self.places.shape[1:] == self.moves.shape[1:] == (2,) and (self.costs > 0).all()
        if not (fits and self.links.shape == self.costs.shape == shape):
            raise ValueError("its moves do not fit its places")
        check_indices(self.links, len(self.places), -1)
        costs = np.where(self.links < 0, np.float32(np.inf), self.costs)
        return PlaceGraph(as_points(self.places), self.links, costs)
