"""Sections that are small enough to be learned apart, and the exits between them."""

import numpy as np
from scipy import ndimage

from bagpilot.arrays import Ints
from bagpilot.policy.hierarchy.graph import PlaceGraph, Points, components, means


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


def find_crossings(graph: PlaceGraph, sections: Ints, moves: int, spacing: float) -> Ints:
    """The rows (exit, place, move) of `Options`, from each place's first `moves`.

    An exit is a run of neighbouring crossings, about `spacing` long at most. Its cheapest come
    first, and of those the middle one.
    """
    links = graph.links[:, :moves]
    near, move = np.nonzero((links >= 0) & (sections[links] != sections[:, None]))
    if not len(near):
        return np.zeros((0, 3), int)
    far, points = links[near, move], graph.positions[near]
    tiles = np.floor(points.real / spacing), np.floor(points.imag / spacing)
    keys = np.column_stack([sections[near], sections[far], *tiles])
    groups = np.unique(keys, axis=0, return_inverse=True)[1].ravel() * len(links)
    # Crossings of one group are joined where they start at the same or at neighbouring places.
    nodes, node_of = np.unique(groups + near, return_inverse=True)
    beside = groups[:, None] + links[near]
    found = np.minimum(np.searchsorted(nodes, beside), len(nodes) - 1)
    rows, slots = np.nonzero((nodes[found] == beside) & (links[near] >= 0))
    runs = components(len(nodes), node_of[rows], found[rows, slots])[node_of]
    exits = np.unique(sections[near].astype(int) * len(nodes) + runs, return_inverse=True)[1]
    off_centre = np.abs(points - means(points, exits)[exits])
    order = np.lexsort((graph.costs[near, move] + 0.01 * off_centre, exits))
    return np.column_stack([exits, near, move])[order]
