"""A basis that takes its centres and widths from the data."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from bagpilot.arrays import Floats
from bagpilot.learn.auto import constants
from bagpilot.policy.bases.features import Basis, Radial


def gaussians(
    states: Floats, count: int, rng: np.random.Generator, overlap: float = constants.OVERLAP
) -> Basis:
    """Gaussians at the k-means of the states, `overlap` times as wide as they are apart."""
    scale = np.where(np.ptp(states, axis=0) > 0, states.std(axis=0), 1)
    points = np.unique(rng.permutation(states)[:4000] / scale, axis=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a centre that loses its points stays where it is
        centres = kmeans2(points, rng.permutation(points)[: max(count, 2)], 4, minit="matrix")[0]
    apart = np.median(KDTree(centres).query(centres, [2])[0]) if len(centres) > 1 else 1.0
    return Radial(centres * scale, overlap * apart * scale)
