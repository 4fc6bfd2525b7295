"""K-means, the clustering that density peaks replaced; it has to be told the number of clusters."""

import numpy as np
from scipy.cluster.vq import kmeans as lloyd
from scipy.cluster.vq import vq

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError

_RESTARTS = 20


def kmeans(points: Floats, clusters: int, seed: int = 0) -> tuple[Ints, Ints]:
    """Each point's label, and for each cluster the index of the point nearest its mean."""
    if not 1 <= clusters <= len(points):
        raise BagpilotError(f"cannot form {clusters} clusters: ask for 1 to {len(points)}")
    means, _ = lloyd(points, clusters, iter=_RESTARTS, seed=seed)
    return vq(points, means)[0].astype(np.intp), vq(means, points)[0].astype(np.intp)
