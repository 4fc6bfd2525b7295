"""How large the disturbing forces and the sensors' errors are, row by row.

Both have heavy tails (Student's t), so a knock against a stop or a bad reading costs one row.
"""

import numpy as np

from bagpilot.arrays import Floats

_DEGREES_OF_FREEDOM = 5
_MOST_INFLATION = 1e8


class Noise:
    """The variance of each source is `typical` (sources,) times `inflation` (rows, sources)."""

    def __init__(self, deviation: Floats, least: Floats, rows: int) -> None:
        self.typical, self._least = deviation**2, least**2
        self.inflation = np.ones((rows, len(deviation)))

    @property
    def variance(self) -> Floats:
        return self.typical * self.inflation

    @property
    def deviation(self) -> Floats:
        """Of a normal noise that stands for this one, outliers apart."""
        return np.sqrt(self.typical * np.minimum(self.inflation, 4).mean(axis=0))

    def update(self, squared_score: Floats, information: Floats, tails: bool) -> None:
        """One step towards the likeliest variances, from a smoother's (rows, sources) results."""
        variance = self.variance
        # MacKay's fixed point: far quicker than expectation maximisation.
        ratio = (variance * squared_score).sum(axis=0) / (
            (variance * information).sum(axis=0) + 1e-12
        )
        if tails:
            expected = variance + variance**2 * (squared_score - information)
            inflation = (_DEGREES_OF_FREEDOM + expected / self.typical) / (_DEGREES_OF_FREEDOM + 1)
            self.inflation = np.clip(inflation, 1, _MOST_INFLATION)
        self.typical = np.maximum(self.typical * np.clip(ratio, 0.1, 10), self._least)

    def log_prior(self) -> float:
        """Of the inflations: what a fit pays for calling rows outliers."""
        cost = np.log(self.inflation) + 1 / self.inflation - 1
        return float(-_DEGREES_OF_FREEDOM / 2 * cost.sum())
