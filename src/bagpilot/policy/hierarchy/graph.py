"""Places and the moves between them: the decision process that both levels are solved in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

from bagpilot.arrays import Bools, Floats, Ints

Costs = NDArray[np.float32]
Points = NDArray[np.complex128]  # x + iy, in metres

# Moves on a grid, as (rows, columns). With a knight's, a path is at most 3% longer than a line.
_KING: list[tuple[int, ...]] = [
    (0, 1),
    (1, 0),
    (0, -1),
    (-1, 0),
    (1, 1),
    (1, -1),
    (-1, 1),
    (-1, -1),
]
_KNIGHT = [(1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1)]
GRID_MOVES = np.array(_KING + _KNIGHT)
GRID_LENGTHS = np.hypot(*GRID_MOVES.T).astype(np.float32)
NEIGHBOURS = len(_KING)


@dataclass(frozen=True)
class PlaceGraph:
    """A move's cost is its negated intrinsic reward, in metres of free driving.

    Each move has one outcome, so Dijkstra's algorithm solves Bellman's equation exactly.
    """

    positions: Points
    links: Ints  # (places, moves): where each move leads, or -1
    costs: Costs  # (places, moves): infinite where a move leads nowhere or is blocked

    def matrix(self, places: Ints | None = None) -> csr_matrix:
        """The costs of the moves among `places`, which are numbered in their given order."""
        links, costs = self.links, self.costs
        if places is not None:
            numbers = np.full(len(links) + 1, -1, np.int32)  # the last entry is for links of -1
            numbers[places] = np.arange(len(places))
            links, costs = numbers[links[places]], costs[places]
        usable = (links >= 0) & (costs < np.inf)
        starts = np.append(0, usable.sum(axis=1).cumsum()).astype(np.int32)
        return csr_matrix((costs[usable].astype(float), links[usable], starts), (len(links),) * 2)

    def costs_to(self, goals: Ints, places: Ints) -> Floats:
        """(goals, places): the cost to each goal, without leaving the sorted `places`."""
        return dijkstra(self.matrix(places).T, indices=np.searchsorted(places, goals))

    def costs_from(self, start: int, places: Ints) -> Floats:
        """The cost to each of the sorted `places`, without leaving them."""
        return dijkstra(self.matrix(places), indices=np.searchsorted(places, start))

    def path(self, start: int, end: int, places: Ints) -> Ints:
        """The cheapest one that does not leave the sorted `places`."""
        first, last = np.searchsorted(places, [start, end]).tolist()
        return places[trace(cheapest_ways(self.matrix(places), first)[1], last)]


def cheapest_ways(costs: csr_matrix, first: int) -> tuple[Floats, Ints]:
    """The cost from `first` to each node, and the node before it.

    SciPy's versions choose differently among equal ways, and a policy must drive alike everywhere.
    So the node before is here the one nearest to `first`, and of those the last.
    """
    totals, previous = dijkstra(costs, indices=first, return_predecessors=True)
    spent = np.repeat(totals, np.diff(costs.indptr))
    reached = totals[costs.indices]
    edges = np.flatnonzero((spent + costs.data == reached) & (spent < reached))
    edges = edges[np.argsort(-spent[edges], kind="stable")]
    previous[costs.indices[edges]] = np.searchsorted(costs.indptr, edges, side="right") - 1
    return totals, previous


def trace(previous: Ints, last: int) -> list[int]:
    """The path that ends at `last`, from a table of predecessors."""
    path = [last]
    while previous[path[-1]] >= 0:
        path.append(int(previous[path[-1]]))
    return path[::-1]


def components(count: int, first: Ints, second: Ints) -> Ints:
    """A label for each of `count` nodes, which the ends of each given edge share."""
    edges = csr_matrix((np.ones(len(first), bool), (first, second)), (count, count))
    return connected_components(edges, directed=False)[1]


def means(points: Points, groups: Ints) -> Points:
    """Of each group, where the groups are numbered from 0."""
    sums = np.bincount(groups, points.real) + 1j * np.bincount(groups, points.imag)
    return np.asarray(sums / np.bincount(groups), complex)


def grid_links(passable: Bools, moves: int = len(GRID_MOVES)) -> Ints:
    """(passable cells, moves), with the cells numbered row by row."""
    numbers = np.full(np.add(passable.shape, 4).tolist(), -1, np.int32)
    numbers[2:-2, 2:-2][passable] = np.arange(np.count_nonzero(passable))
    flat, width = numbers.ravel(), numbers.shape[1]
    cells = np.flatnonzero(flat >= 0)
    links = np.empty((moves, len(cells)), np.int32)
    for move, (rows, columns) in enumerate(GRID_MOVES[:moves].tolist()):
        links[move] = flat[cells + (rows * width + columns)]
        if move >= NEIGHBOURS:  # it must not jump over the two cells that it crosses
            up, right = int(rows / 2), int(columns / 2)
            for crossed in ((up, right), (rows - up, columns - right)):
                links[move, links[_KING.index(crossed)] < 0] = -1
    return np.ascontiguousarray(links.T)


def grid_graph(positions: Points, links: Ints, cell_costs: Floats | Costs) -> PlaceGraph:
    """`cell_costs` is what it costs to drive one cell's width from each place."""
    costs = cell_costs.astype(np.float32)[:, None] * GRID_LENGTHS[: links.shape[1]]
    costs[links < 0] = np.inf
    return PlaceGraph(positions, links, costs)
