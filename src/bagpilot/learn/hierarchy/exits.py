"""Sections that are small enough to be learned apart, and the exits between them."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from bagpilot.arrays import Ints
from bagpilot.policy.hierarchy.floor import as_pairs
from bagpilot.policy.hierarchy.graph import NEIGHBOURS, PlaceGraph, Points, components, means


def find_sections(positions: Points, regions: Ints, side: float) -> Ints:
    """Each place's section. A region is cut into pieces of at most `side` by `side`.

    Without that, the options of a long corridor or a hall would grow with the square of its size.
    """
    keys = regions.astype(np.int64)
    for along in (positions.real, positions.imag):
        low, high, _, _ = ndimage.extrema(along, regions, np.arange(regions.max() + 1))
        offsets, spans = along - low[regions], (high - low)[regions] + side * 1e-6
        pieces = (offsets / spans * np.ceil(spans / side)).astype(int)
        keys = keys * (pieces.max() + 1) + pieces
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def find_crossings(graph: PlaceGraph, sections: Ints, cell: float | None, spacing: float) -> Ints:
    """The rows (exit, place, move) of `Options`.

    On a grid with that `cell`, an exit is a run of crossings side by side, at most about `spacing`
    long. Its cheapest come first, and of those the middle one. Elsewhere each crossing is an exit.
    """
    links = graph.links[:, :NEIGHBOURS] if cell else graph.links
    near, move = np.nonzero((links >= 0) & (sections[links] != sections[:, None]))
    if not len(near):
        return np.zeros((0, 3), int)
    far, points = links[near, move], graph.positions[near]
    runs: Ints = np.arange(len(near))
    if cell:
        apart = np.c_[sections[near], sections[far], as_pairs(points) // spacing]
        ends = np.c_[as_pairs(points), as_pairs(graph.positions[far])] / cell
        pairs = KDTree(np.c_[2 * apart, ends]).query_pairs(1.5, p=np.inf, output_type="ndarray")
        runs = components(len(near), *pairs.T)
    exits = np.unique(sections[near].astype(int) * len(near) + runs, return_inverse=True)[1]
    off_centre = np.abs(points - means(points, exits)[exits])
    order = np.lexsort((graph.costs[near, move] + 0.01 * off_centre, exits))
    return np.column_stack([exits, near, move])[order]
