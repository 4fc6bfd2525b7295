"""The fixed-point system A w = b that every least-squares temporal-difference method builds."""

from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError

_RANK_CUTOFF = 1e-12


class System(NamedTuple):
    """`matrix` is not symmetric. The ridge applies to the features divided by `scale`."""

    matrix: Floats
    vector: Floats
    ridge: float = 0.0
    scale: Floats | None = None

    def regularised(self) -> Floats:
        """The matrix that is solved: of the scaled features, with the ridge on its diagonal."""
        scale = self.scale
        matrix = self.matrix.copy() if scale is None else self.matrix / np.outer(scale, scale)
        np.fill_diagonal(matrix, matrix.diagonal() + self.ridge)
        return matrix

    def solve(self) -> Floats:
        """The weights of the unscaled features. Without a ridge, the shortest that fit."""
        scale = 1.0 if self.scale is None else self.scale
        matrix, vector = self.regularised(), self.vector / scale
        if not np.isfinite(matrix).all():
            raise BagpilotError("a feature is not finite on these samples: check the basis")
        try:
            if self.ridge > 0:
                return np.asarray(np.linalg.solve(matrix, vector) / scale)
        except np.linalg.LinAlgError:
            pass  # a ridge can be lost in the rounding of a large sum
        return np.asarray(np.linalg.lstsq(matrix, vector, rcond=_RANK_CUTOFF)[0] / scale)

    def condition(self) -> float:
        """The condition number in the 1-norm; the largest float for a singular matrix."""
        return float(min(np.linalg.cond(self.regularised(), 1), np.finfo(float).max))
