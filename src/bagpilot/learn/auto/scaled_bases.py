"""Bases that take their centres and widths from the data."""

import numpy as np
from scipy.spatial.distance import cdist

from bagpilot.model.arrays import Array
from bagpilot.model.fitted import draw
from bagpilot.model.space import Space
from bagpilot.policy.bases.features import Basis, Cosines, Joined, Polynomial, Radial


def polynomial(space: Space, centre: Array, degree: int) -> Basis:
    """The constant first. An angle that goes round enters by its sine and cosine instead."""
    plain, angles = np.flatnonzero(~space.circular), np.flatnonzero(space.circular)
    powers = Polynomial(
        plain.tolist(), degree * bool(len(plain)), centre[plain, 0], space.scale[plain, 0]
    )
    if not len(angles):
        return powers
    frequencies = np.tile(np.eye(len(centre))[angles], (2, 1))
    phases = -frequencies @ centre[:, 0] - np.repeat([np.pi / 2, 0], len(angles))
    return Joined([powers, Cosines(frequencies, phases)])


def radial(states: Array, count: int, overlap: float, rng: np.random.Generator) -> Basis:
    """Gaussians at the k-means of `states`, `overlap` times as wide as they are apart."""
    scale = np.where(np.ptp(states, axis=1) > 0, states.std(axis=1), 1)
    points = np.unique(draw(states, min(states.shape[1], 4000), rng).T / scale, axis=0)
    centres = rng.permutation(points)[:count]
    for _ in range(4):
        nearest = cdist(points, centres, "sqeuclidean").argmin(axis=1)
        centres = np.array([points[nearest == k].mean(axis=0) for k in np.unique(nearest)])
    apart = np.median(np.sort(cdist(centres, centres))[:, 1]) if len(centres) > 1 else 1.0
    return Radial(centres * scale, overlap * apart * scale)
