"""Rooms by density peaks through free space.

A cell's density is its clearance, and it joins its densest neighbour, so no cluster crosses a wall.
A peak is the centre of a room if doorways part it from all denser ones. Lengths are in metres.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.policy.hierarchy.graph import NEIGHBOURS, grid_links
from bagpilot.policy.hierarchy.mapping import CELL, FINE, clearance_of, coarse

_LEAST_CLEARANCE = 0.1  # cells with less take the nearest room
_FURNITURE = 2.6  # the longest side of a piece that stands free
_WALL = 0.4  # the thickness of a wall that is known by its shape
_WIDEST_DOOR, _SINGLE_DOOR = 2.5, 1.25
_WIDEST_CORRIDOR, _SLENDER = 3.4, 4.0  # and its least length, in widths
_SPECK, _CLOSET, _NOOK = 1.0, 2.5, 7.0  # square metres
# The most that a doorway's width may be of that of the space beside it:
_FRAMED = 0.87  # where a wall ends at it
_NARROWING = 0.8  # elsewhere
_STEP = 0.55  # if it is wider than a single door, or joins a corridor to a hall or a nook
_NECK = 0.36  # if it leads into a nook


class _Gap(NamedTuple):
    """A saddle of the density: the widest way between two clusters."""

    width: float
    cell: tuple[int, int]


@dataclass
class _Cluster:
    width: float  # twice its peak's clearance
    area: float
    gaps: dict[int, _Gap] = field(default_factory=dict)

    @property
    def is_corridor(self) -> bool:
        return self.width < _WIDEST_CORRIDOR and self.area > _SLENDER * self.width**2


_Rule = Callable[[_Cluster, _Cluster, _Gap], bool]


def find_rooms(free: Bools, furniture: float = _FURNITURE) -> tuple[Ints, Ints, Floats]:
    """From fine cells: each planning cell's room, each room's central cell, the decision graph.

    That graph has a row for each peak: its clearance, the height above its saddle, and its room.
    """
    cleared = _without_furniture(free, furniture)
    clearance = clearance_of(cleared)
    nodes = clearance > _LEAST_CLEARANCE
    cells, density, links = np.argwhere(nodes), clearance[nodes], grid_links(nodes, NEIGHBOURS)
    peaks, basins = _climb(density, links)
    clusters = _clusters(cells, density, links, peaks, basins)

    owners, saddles = np.arange(len(peaks)), np.zeros(len(peaks))
    is_framed = cache(partial(_is_framed, cleared))
    # Only when the ripples are gone do the clusters have the shapes of rooms and corridors.
    for rule in (_is_ripple, _is_no_doorway):
        for kept, gone, gap in _merge(clusters, partial(rule, is_framed)):
            owners[gone], saddles[gone] = kept, gap.width / 2
    rooms = [index for index, one in clusters.items() if one.area >= _SPECK or index == 0]
    numbers = np.full(len(peaks), -1)
    for number, index in enumerate(rooms):
        numbers[index] = number
        saddles[index] = max((gap.width / 2 for gap in clusters[index].gaps.values()), default=0)

    regions = np.full(nodes.shape, -1, np.int32)
    regions[nodes] = numbers[_roots(owners)][basins]
    nearest = ndimage.distance_transform_edt(
        regions < 0, return_distances=False, return_indices=True
    )
    regions = np.where(coarse(free), regions[tuple(nearest)], -1)
    heights = density[peaks]
    return regions, cells[peaks[rooms]], np.column_stack([heights, heights - saddles, numbers])


def _is_ripple(
    is_framed: Callable[[_Gap], bool], wider: _Cluster, narrower: _Cluster, gap: _Gap
) -> bool:
    if gap.width > _WIDEST_DOOR:
        return True
    if gap.width < _FRAMED * narrower.width and is_framed(gap):
        return False
    return gap.width > max(_NARROWING * narrower.width, _STEP * wider.width)


def _is_no_doorway(
    is_framed: Callable[[_Gap], bool], wider: _Cluster, narrower: _Cluster, gap: _Gap
) -> bool:
    smaller, larger = sorted((wider, narrower), key=lambda cluster: cluster.area)
    if gap.width > _WIDEST_DOOR or smaller.area < _CLOSET:
        return True
    if gap.width < _FRAMED * narrower.width and is_framed(gap):
        return False
    if smaller.area < _NOOK:  # most are behind furniture, but a corridor has little of that
        return gap.width > (_STEP if larger.is_corridor else _NECK) * smaller.width
    narrows = gap.width <= _NARROWING * narrower.width
    if narrower.is_corridor:
        return wider.is_corridor or not (narrows or gap.width <= _STEP * wider.width)
    if wider.is_corridor or gap.width <= _SINGLE_DOOR:
        return not narrows
    return gap.width > _STEP * narrower.width


def _is_framed(free: Bools, gap: _Gap) -> bool:
    """Whether a wall ends at the gap. Furniture and the sides of a corridor are longer."""
    reach = round((gap.width / 2 + 0.7) / FINE)
    row, column = (2 * index + 1 for index in gap.cell)
    bottom, left = max(row - reach, 0), max(column - reach, 0)
    rows, columns = np.nonzero(~free[bottom : row + reach, left : column + reach])
    points = FINE * (columns + left - column + 0.5 + 1j * (rows + bottom - row + 0.5))
    one = points[np.abs(points).argmin()]
    other = points[np.where((points / one).real < 0, np.abs(points), np.inf).argmin()]
    # The gap's direction is known only roughly.
    turns = np.exp(1j * (np.linspace(-0.4, 0.4, 5)[:, None] - np.angle(one - other)))
    sides = (points[np.abs(points - jamb) < _WALL + 0.1] * turns for jamb in (one, other))
    return any(np.ptp(side.imag, axis=1).min() < _WALL - FINE / 2 for side in sides)


def _without_furniture(free: Bools, longest: float) -> Bools:
    """Free all that is small and stands free, but for pieces of wall between two doors."""
    # A wall that was seen from a shaky pose has small holes, and is one piece all the same.
    labels = ndimage.label(ndimage.maximum_filter(~free, 4))[0] * ~free
    cleared = free.copy()
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        sides = FINE * np.array([side.stop - side.start for side in box])
        if sides.max() > longest or label == labels[0, 0]:
            continue
        piece = labels[box] == label
        thickness = (2 * ndimage.distance_transform_edt(np.pad(piece, 1)).max() - 1) * FINE
        if thickness > _WALL or np.hypot(*sides) < max(0.7, 3 * thickness):
            cleared[box] |= piece
    return cleared


def _climb(density: Floats, links: Ints) -> tuple[Ints, Ints]:
    """The peaks, the densest first; and for each cell, which of them it climbs to."""
    order = np.argsort(-density, kind="stable")
    ranks = np.append(np.argsort(order), len(order)).astype(np.int32)  # the last is for no link
    parents = order[np.minimum(ranks[links].min(axis=1), ranks[:-1])]
    tops, basins = np.unique(ranks[_roots(parents)], return_inverse=True)
    return order[tops], basins.astype(np.int32)


def _roots(parents: Ints) -> Ints:
    while not np.array_equal(parents[parents], parents):
        parents = parents[parents]
    return parents


def _clusters(
    cells: Ints, density: Floats, links: Ints, peaks: Ints, basins: Ints
) -> dict[int, _Cluster]:
    widths, areas = 2 * density[peaks], np.bincount(basins) * CELL**2
    clusters = dict(enumerate(map(_Cluster, widths.tolist(), areas.tolist())))
    near, moves = np.nonzero((links >= 0) & (basins[links] > basins[:, None]))
    far = links[near, moves]
    lower = np.where(density[near] < density[far], near, far)
    order = np.argsort(-density[lower], kind="stable")
    pairs = basins[near].astype(np.int64) * len(peaks) + basins[far]
    for row in order[np.unique(pairs[order], return_index=True)[1]]:
        one, other = int(basins[near[row]]), int(basins[far[row]])
        gap = _Gap(2 * float(density[lower[row]]), tuple(cells[lower[row]].tolist()))
        clusters[one].gaps[other] = clusters[other].gaps[one] = gap
    return clusters


def _merge(clusters: dict[int, _Cluster], rule: _Rule) -> list[tuple[int, int, _Gap]]:
    """Join neighbours where the rule says so, at the widest gaps first. The denser peak stays."""
    queue = [
        (-gap.width, a, b) for a, one in clusters.items() for b, gap in one.gaps.items() if a < b
    ]
    heapq.heapify(queue)
    merges = []
    while queue:
        _, *pair = heapq.heappop(queue)
        kept, gone = sorted(pair)
        if kept not in clusters or gone not in clusters:
            continue
        wider, narrower = clusters[kept], clusters[gone]
        if not rule(wider, narrower, wider.gaps[gone]):
            continue
        merges.append((kept, gone, wider.gaps.pop(gone)))
        wider.area += clusters.pop(gone).area
        for index, gap in narrower.gaps.items():
            if index != kept:
                del clusters[index].gaps[gone]
                widest = max(gap, wider.gaps.get(index, gap))
                wider.gaps[index] = clusters[index].gaps[kept] = widest
                heapq.heappush(queue, (-widest.width, kept, index))
    return merges
