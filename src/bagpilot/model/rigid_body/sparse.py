"""Bayesian linear regression in which each term is either absent or has a unit normal prior."""

import numpy as np

from bagpilot.arrays import Bools, Floats

_MOST_MOVES = 60
_MOVES_BETWEEN_DRAWS = 2


class SparseRegression:
    """From the Gram matrix of columns and target (last), whose noise has unit variance.

    `chance` is each term's prior probability of being present.
    """

    def __init__(self, gram: Floats, chance: Floats) -> None:
        self._precision = gram[:-1, :-1] + np.eye(len(chance))
        self._moments = gram[:-1, -1]
        self._log_odds = np.log(chance / np.maximum(1 - chance, 1e-12))
        self._required = chance == 1

    def mean(self, present: Bools) -> Floats:
        weights = np.zeros(len(present))
        weights[present] = np.linalg.solve(self._block(present), self._moments[present])
        return weights

    def log_evidence(self, present: Bools) -> float:
        """Up to a constant."""
        fit = self.mean(present) @ self._moments - np.linalg.slogdet(self._block(present))[1]
        return float(fit / 2 + self._log_odds[present & ~self._required].sum())

    def most_probable(self, *starts: Bools) -> Bools:
        """The best set of terms that adding, dropping and exchanging leads to from any start."""
        return max(map(self._climb, starts), key=self.log_evidence)

    def draw(self, present: Bools, sets: int, each: int, rng: np.random.Generator) -> Floats:
        """(sets * each, terms) of plausible weights, by a random walk among sets of terms."""
        drawn = np.zeros((sets, each, len(present)))
        for weights in drawn:
            spread = np.linalg.inv(np.linalg.cholesky(self._block(present)))
            weights[:, present] = rng.standard_normal((each, len(spread))) @ spread
            weights += self.mean(present)
            for _ in range(_MOVES_BETWEEN_DRAWS):
                gains = self._gains(present)
                present = _moved(present, gains + rng.gumbel(size=gains.shape))
        return drawn.reshape(-1, len(present))

    def _block(self, present: Bools) -> Floats:
        return self._precision[np.ix_(present, present)]

    def _climb(self, present: Bools) -> Bools:
        present = present | self._required
        for _ in range(_MOST_MOVES + len(present)):
            gains = self._gains(present)
            if gains.max() < 1e-6:
                break
            present = _moved(present, gains)
        return present

    def _gains(self, present: Bools) -> Floats:
        """The log evidence gained by dropping one term (a row) and adding one (a column).

        The last row drops nothing, and the last column adds nothing.
        """
        covariance = np.linalg.inv(self._block(present))
        mean, variance = covariance @ self._moments[present], np.diag(covariance)
        cross = self._precision[np.ix_(present, ~present)]
        explained = covariance @ cross
        # What is left of each absent column, and of its moment, once the present ones are fitted.
        left = np.diag(self._precision)[~present] - (cross * explained).sum(axis=0)
        moment = self._moments[~present] - mean @ cross
        lefts = np.maximum(np.vstack([left + explained**2 / variance[:, None], left]), 1)
        moments = np.vstack([moment + explained * (mean / variance)[:, None], moment])
        gains = np.zeros((len(mean) + 1, len(left) + 1))
        gains[:, :-1] = (moments**2 / lefts - np.log(lefts)) / 2 + self._log_odds[~present]
        lost = (mean**2 / variance + np.log(variance)) / 2 + self._log_odds[present]
        gains[:-1] -= np.where(self._required[present], np.inf, lost)[:, None]
        return gains


def _moved(present: Bools, gains: Floats) -> Bools:
    row, column = divmod(int(gains.argmax()), gains.shape[1])
    moved = present.copy()
    moved[np.flatnonzero(present)[row : row + 1]] = False
    moved[np.flatnonzero(~present)[column : column + 1]] = True
    return moved
