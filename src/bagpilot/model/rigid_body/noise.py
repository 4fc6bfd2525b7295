"""How large the disturbing forces and the sensors' errors are, row by row.

Both have heavy tails (Student's t), so a knock against a stop or a bad reading costs one row.
A reading that is taken early or late errs by its rate times that jitter, and so not at rest. Taken
for a constant noise, it would make a balance seem impossible.
"""

import numpy as np

from bagpilot.arrays import Floats

_DEGREES_OF_FREEDOM = 5
_MOST_INFLATION = 1e8
_LEAST_AT_REST = 0.01  # of the jitter's mean variance, under which a constant one can hide


class Noise:
    """The variance of each source is `(typical + jitter * rates**2) * inflation`.

    `typical` and `jitter` are (sources,), the others (rows, sources). `exempt` marks where any size
    is plausible, so that it says nothing of the typical one.
    """

    def __init__(self, deviation: Floats, least: Floats, rows: int, jitter: float = 0) -> None:
        self.typical, self._least = deviation**2, least**2
        self.inflation = np.ones((rows, len(deviation)))
        self.exempt = np.zeros(self.inflation.shape, bool)
        self.jitter, self.rates = np.full(len(deviation), jitter**2), np.zeros_like(self.inflation)

    @property
    def variance(self) -> Floats:
        return (self.typical + self.jitter * self.rates**2) * self.inflation

    @property
    def deviation(self) -> Floats:
        """Of a normal noise that stands for this one at rest, outliers apart."""
        return np.sqrt(
            self.typical * np.minimum(self.inflation, np.where(self.exempt, 1, 4)).mean(axis=0)
        )

    def update(self, squared_score: Floats, information: Floats, tails: bool) -> None:
        """One step towards the likeliest variances, from a smoother's (rows, sources) results."""
        variance, moving = self.variance, self.jitter * self.rates**2
        # MacKay's fixed point for both parts: far quicker than expectation maximisation.
        counted = (
            np.stack(np.broadcast_arrays(self.typical, moving)) * self.inflation * ~self.exempt
        )
        ratios = (counted * squared_score).sum(axis=1) / (
            (counted * information).sum(axis=1) + 1e-12
        )
        ratios = np.clip(ratios, 0.1, 10)
        if tails:
            expected = self.inflation * (1 + variance * (squared_score - information))
            degrees = np.where(self.exempt, 0, _DEGREES_OF_FREEDOM)
            self.inflation = np.clip((degrees + expected) / (degrees + 1), 1, _MOST_INFLATION)
        self.jitter = self.jitter * ratios[1]
        least = np.maximum(self._least, _LEAST_AT_REST * moving.mean(axis=0))
        typical = np.maximum(self.typical * ratios[0], least)
        self.inflation = np.where(
            self.exempt, self.inflation * self.typical / typical, self.inflation
        )
        self.typical = typical

    def log_prior(self) -> float:
        """Of the inflations: what a fit pays for calling rows outliers."""
        cost = np.log(self.inflation) + 1 / self.inflation - 1
        degrees = np.where(self.exempt, 1, _DEGREES_OF_FREEDOM)  # Cauchy's tails, where exempt
        return float(-(degrees * cost).sum() / 2)
