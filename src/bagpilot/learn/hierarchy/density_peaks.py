"""Density-peak clustering (Rodriguez and Laio, 2014) on a KD-tree, in linear memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError

Kernel = Literal["gaussian", "cutoff"]

RADIUS_QUANTILES = (0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1)
MAX_CLUSTERS = 50
_CLEAR_GAP = 2.0  # a smaller drop in the centres' scores is no evidence of a second cluster
_GAUSSIAN_REACH = 6.0  # in radii; exp(-36) is below the rounding error of a sum near one
_SAMPLED_PAIRS = 200_000
_TRIAL_POINTS = 4_000
_BLOCK = 64


@dataclass(frozen=True)
class Peaks:
    """A clustering, and the decision graph (`density` against `distance`) behind it."""

    labels: Ints
    centres: Ints
    density: Floats
    distance: Floats
    radius: float


def density_peaks(
    points: ArrayLike,
    *,
    clusters: int | None = None,
    radius: float | Sequence[float] | None = None,
    kernel: Kernel = "gaussian",
) -> Peaks:
    """Cluster the rows of `points`, choosing `radius` and `clusters` where they are not given.

    A centre is dense and far from any denser point. The radius and count chosen are those at which
    density times distance drops most sharply from the last centre to the next point. `radius` may
    list the candidates; by default they are quantiles of the distances between points.
    """
    data = np.asarray(points, dtype=float)
    if data.ndim != 2 or data.size == 0 or not np.isfinite(data).all():
        raise BagpilotError("clustering needs a table of finite numbers with one point in a row")
    if clusters is not None and not 1 <= clusters <= len(data):
        raise BagpilotError(f"cannot form {clusters} clusters: ask for 1 to {len(data)}")
    radii = np.unique(distance_quantiles(data, RADIUS_QUANTILES) if radius is None else radius)
    if not (len(radii) and (radii > 0).all()):
        raise BagpilotError(f"the clustering radius must be positive, not {radius}")
    radius = float(radii[0]) if len(radii) == 1 else _clearest_radius(data, radii, clusters, kernel)

    density = local_density(data, radius, kernel)
    distance, parent = nearest_denser(data, density)
    score = density * distance
    count = clusters or _sharpest_drop(score, None)[0]
    score[np.argmax(density)] = np.inf  # it has no denser point to take a label from
    centres = np.argsort(-score, kind="stable")[:count]
    parent[centres] = centres
    while not np.array_equal(parent[parent], parent):
        parent = parent[parent]
    label_of_centre = np.zeros(len(data), dtype=np.intp)
    label_of_centre[centres] = np.arange(count)
    return Peaks(label_of_centre[parent], centres, density, distance, radius)


def local_density(points: Floats, radius: float, kernel: Kernel = "gaussian") -> Floats:
    """Count each point's neighbours nearer than `radius`, or sum exp(-(d / radius)^2) over them."""
    tree = KDTree(points)
    if kernel == "cutoff":
        # Unlike the definition, SciPy counts the point itself and those at exactly the radius.
        within = tree.query_ball_point(points, radius * (1 - 1e-12), return_length=True)
        return np.asarray(within - 1, dtype=float)

    # In the tree's order a block of points is compact, so one query finds the neighbours of all.
    ordered = points[tree.indices] / radius
    ordered_tree = KDTree(ordered)
    sums = np.zeros(len(points))
    for start in range(0, len(points), _BLOCK):
        stop = start + _BLOCK
        block = ordered[start:stop]
        middle = (block.min(axis=0) + block.max(axis=0)) / 2
        reach = _GAUSSIAN_REACH + np.linalg.norm(block - middle, axis=1).max()
        near = np.array(ordered_tree.query_ball_point(middle, reach, return_sorted=False))
        later = near[near >= stop]  # each pair is weighed once and added to both ends
        weights = cdist(block, np.concatenate([block, ordered[later]]), "sqeuclidean")
        np.exp(np.negative(weights, out=weights), out=weights)
        np.fill_diagonal(weights, 0.0)
        sums[start:stop] += weights.sum(axis=1)
        sums[later] += weights[:, len(block) :].sum(axis=0)
    density = np.empty_like(sums)
    density[tree.indices] = sums
    return density


def nearest_denser(points: Floats, density: Floats) -> tuple[Floats, Ints]:
    """Each point's distance to the nearest denser one, and that one's index.

    Of equally dense points the earlier counts as denser. The densest is its own parent, and has the
    distance to the point farthest from it.
    """
    order = np.argsort(-density, kind="stable")
    rank = np.argsort(order)
    distance = np.empty(len(points))
    parent = np.arange(len(points))
    distance[order[0]] = np.linalg.norm(points - points[order[0]], axis=1).max()
    tree = KDTree(points)
    waiting, neighbours = order[1:], 8
    while len(waiting):
        gaps, near = tree.query(points[waiting], k=min(neighbours, len(points)))
        denser = rank[near] < rank[waiting, None]
        found = denser.any(axis=1)
        first = denser[found].argmax(axis=1)
        distance[waiting[found]] = gaps[found, first]
        parent[waiting[found]] = near[found, first]
        waiting, neighbours = waiting[~found], neighbours * 4
    return distance, parent


def distance_quantiles(points: Floats, quantiles: float | Sequence[float]) -> Floats:
    """Quantiles of the distances between distinct points, from a sample of pairs if many."""
    if len(points) ** 2 <= 2 * _SAMPLED_PAIRS:
        gaps = pdist(points)
    else:
        first, second = np.random.default_rng(0).integers(len(points), size=(2, _SAMPLED_PAIRS))
        gaps = np.linalg.norm(points[first] - points[second], axis=1)
    gaps = gaps[gaps > 0]
    return np.atleast_1d(np.quantile(gaps if len(gaps) else [1.0], quantiles))


def _clearest_radius(points: Floats, radii: Floats, clusters: int | None, kernel: Kernel) -> float:
    if len(points) > _TRIAL_POINTS:
        points = np.random.default_rng(0).permutation(points)[:_TRIAL_POINTS]

    def drop(radius: float) -> float:
        density = local_density(points, radius, kernel)
        return _sharpest_drop(density * nearest_denser(points, density)[0], clusters)[1]

    return float(max(radii, key=drop))


def _sharpest_drop(score: Floats, clusters: int | None) -> tuple[int, float]:
    """The number of centres after which the sorted scores drop most, and by what factor."""
    top = np.sort(score[score > 0])[::-1][: max(MAX_CLUSTERS, clusters or 0) + 1]
    drops = top[:-1] / top[1:]
    if clusters is not None:
        return clusters, float(drops[clusters - 1]) if clusters <= len(drops) else 1.0
    if len(drops) < 2:
        return 1, 1.0
    # The first drop is left out: the densest point's distance is large by convention alone.
    count = int(np.argmax(drops[1:])) + 2
    drop = float(drops[count - 1])
    return (count if drop >= _CLEAR_GAP else 1), drop
