"""A basis that was learned: the last hidden layer of a small network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bagpilot.arrays import Floats
from bagpilot.policy.bases.features import Basis, checked_size


class HiddenLayer(Basis):
    """The activity after the tanh `layers`, then a constant. A layer's last column is its bias.

    The inputs are the scaled observations that are not `angles`, then the sines of those that are,
    then their cosines.
    """

    kind = "network"

    def __init__(
        self, centre: ArrayLike, scale: ArrayLike, angles: ArrayLike, layers: Sequence[ArrayLike]
    ) -> None:
        self.centre, self.scale = np.asarray(centre, float), np.asarray(scale, float)
        self.angles = np.asarray(angles, bool)
        self.layers = [np.asarray(layer, float) for layer in layers]
        self.size = checked_size(len(self.layers[-1]) + 1)
        self._affine = [(layer[:, :-1].T.copy(), layer[:, -1].copy()) for layer in self.layers]

    def __call__(self, observations: Floats) -> Floats:
        activity = (observations - self.centre) / self.scale
        if self.angles.any():
            angles = observations[:, self.angles]
            activity = np.hstack([activity[:, ~self.angles], np.sin(angles), np.cos(angles)])
        for weights, bias in self._affine:
            activity = np.tanh(activity @ weights + bias)
        features = np.ones((len(observations), self.size))
        features[:, :-1] = activity
        return features

    def arguments(self) -> dict[str, Any]:
        return {
            "centre": self.centre.tolist(),
            "scale": self.scale.tolist(),
            "angles": self.angles.tolist(),
            "layers": [layer.tolist() for layer in self.layers],
        }
