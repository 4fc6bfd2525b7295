"""How large the disturbing forces and the sensors' errors are, row by row.

Both have heavy tails (Student's t), so a knock against a stop or a bad reading costs one row.
"""

import numpy as np

from bagpilot.arrays import Floats

_DEGREES_OF_FREEDOM = 5
_MOST_INFLATION = 1e8


class Noise:
    """The variance of each source is `typical` (sources,) times `inflation` (rows, sources).

    `exempt` marks where any size is plausible, so that it says nothing of the typical one.
    """

    def __init__(self, deviation: Floats, least: Floats, rows: int) -> None:
        self.typical, self._least = deviation**2, least**2
        self.inflation = np.ones((rows, len(deviation)))
        self.exempt = np.zeros(self.inflation.shape, bool)

    @property
    def variance(self) -> Floats:
        return self.typical * self.inflation

    @property
    def deviation(self) -> Floats:
        """Of a normal noise that stands for this one, outliers apart."""
        return np.sqrt(
            self.typical * np.minimum(self.inflation, np.where(self.exempt, 1, 4)).mean(axis=0)
        )

    def update(self, squared_score: Floats, information: Floats, tails: bool) -> None:
        """One step towards the likeliest variances, from a smoother's (rows, sources) results."""
        variance = self.variance
        # MacKay's fixed point: far quicker than expectation maximisation.
        counted = variance * ~self.exempt
        ratio = (counted * squared_score).sum(axis=0) / (
            (counted * information).sum(axis=0) + 1e-12
        )
        if tails:
            expected = (variance + variance**2 * (squared_score - information)) / self.typical
            degrees = np.where(self.exempt, 0, _DEGREES_OF_FREEDOM)
            self.inflation = np.clip((degrees + expected) / (degrees + 1), 1, _MOST_INFLATION)
        typical = np.maximum(self.typical * np.clip(ratio, 0.1, 10), self._least)
        self.inflation = np.where(
            self.exempt, self.inflation * self.typical / typical, self.inflation
        )
        self.typical = typical

    def log_prior(self) -> float:
        """Of the inflations: what a fit pays for calling rows outliers."""
        cost = np.log(self.inflation) + 1 / self.inflation - 1
        return float(-_DEGREES_OF_FREEDOM / 2 * cost.sum())
