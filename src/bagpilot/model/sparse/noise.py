"""The noise of the plant and that of its sensors, by maximum likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from bagpilot.arrays import Bools, Floats
from bagpilot.model import constants
from bagpilot.model.sparse.smoother import Scores


@dataclass(frozen=True)
class Noise:
    """What the equations miss grows away from the data's centre, so the plant's noise may too."""

    plant: Floats  # (outputs, outputs): the covariance of a period's change, at the centre
    sensor: Floats  # (outputs,): variances
    load: Floats  # (outputs,): the variances of each episode's own constants, if it has any
    floor: Floats  # (outputs,): the least variance of the plant's noise
    centre: Floats
    metric: Floats  # (outputs,): scales of the distance from the centre
    growth: Floats  # (outputs,): the rise of the noise's size with the squared distance
    farthest: float
    pace: Floats  # (3, outputs): the power of the last update of those three, with its sign

    @classmethod
    def guessed(cls, outputs: Floats, wrapped: Bools, unit: Floats, errors: Floats) -> Noise:
        """Share the (rows, outputs) `errors` of a plain regression between plant and sensors."""
        floor, count = np.square(constants.NOISE_FLOOR * unit), len(unit)
        variance, spread = np.square(errors).mean(axis=0), outputs.std(axis=0)
        metric = ~wrapped / np.where(spread > 0, spread, np.inf) / np.sqrt(count)
        centre = outputs.mean(axis=0)
        farthest = float(np.square((outputs - centre) * metric).sum(axis=1).max())
        plant, pace = np.diag(variance / 8 + floor), np.zeros((3, count))
        return cls(
            plant,
            variance / 3 + 1e-4 * floor,
            variance / 100,
            floor,
            centre,
            metric,
            np.zeros(count),
            farthest,
            pace,
        )

    def distances(self, outputs: Floats) -> Floats:
        return np.minimum(
            np.square((outputs - self.centre) * self.metric).sum(axis=1), self.farthest
        )

    def sizes(self, outputs: Floats) -> Floats:
        """(rows, outputs): the plant's noise, over that at the centre."""
        return 1 + np.outer(self.distances(outputs), self.growth)

    def packed(self) -> Floats:
        """A row for each output, as `kernels.advance` takes it."""
        most, root = self.growth * self.farthest, np.linalg.cholesky(self.plant)
        return np.column_stack(
            [self.centre, self.metric, self.growth, most, self.sensor**0.5, self.load**0.5, root]
        )

    def reopened(self) -> Noise:
        """With some of each kind: updates multiply, so what has died away cannot come back."""
        least = np.diag(self.plant) / 30
        sensor, load = np.maximum(self.sensor, least), np.maximum(self.load, least / 30)
        return replace(self, sensor=sensor, load=load, pace=0 * self.pace)

    def updated(self, outputs: Floats, scores: Scores, spent: float, runs: int) -> Noise:
        """Scale each variance by the energy of its scores, over the energy to be expected.

        `spent` is the share of the data's degrees of freedom that the weights took; the
        constant terms take one of the `runs`.
        """
        plant, plant_variance, sensor, sensor_variance, loads = scores
        sizes, root, left = self.sizes(outputs), np.linalg.cholesky(self.plant), max(1 - spent, 0.1)
        pushes = plant * sizes @ root
        expected = root.T @ np.einsum("rij,ri,rj->ij", plant_variance, sizes, sizes) @ root * left
        slack = np.eye(len(root)) * 1e-3
        found, half = pushes.T @ pushes + slack, _power(expected + slack, -0.5)
        # The symmetric matrix that turns `expected` into `found`.
        inverse = np.linalg.inv(half)
        scaling = half @ _power(inverse @ found @ inverse, 0.5) @ half
        covariance = root @ scaling @ scaling @ root.T
        ratios = np.array(
            [
                np.diag(covariance) / np.diag(self.plant),
                (np.square(sensor).sum(axis=0) + 1e-300)
                / (sensor_variance.sum(axis=0) * left + 1e-300),
                (loads[0] + 1e-300) / (loads[1] * (1 - 1 / runs) + 1e-300),
            ]
        )
        # The update creeps where the two kinds of noise look alike, so it gathers pace.
        ratios = np.clip(ratios, 1e-6, 1e6)
        steps = np.log(ratios)
        pace = np.where(steps * self.pace > 0, np.clip(2 * self.pace, -16, 16), np.sign(steps))
        further = np.exp(np.clip(steps * (np.abs(pace) - 1), -1.5, 1.5))
        covariance *= np.outer(further[0], further[0]) ** 0.5
        noise = replace(
            self,
            sensor=np.maximum(self.sensor * ratios[1] * further[1], 1e-4 * self.floor),
            load=self.load * ratios[2] * further[2],
            pace=pace,
        )
        return noise._with_growth(covariance, outputs, plant, np.einsum("rii->ri", plant_variance))

    def _with_growth(
        self, covariance: Floats, outputs: Floats, scores: Floats, variances: Floats
    ) -> Noise:
        sizes, distances, growth = self.sizes(outputs), self.distances(outputs), self.growth.copy()
        for output, (score, variance) in enumerate(zip(scores.T, variances.T, strict=True)):
            told = variance > 0
            if told.sum() >= constants.GROWTH_ROWS and score.any():
                size = np.abs(score[told]) / np.sqrt(variance[told]) * sizes[told, output]
                design = np.column_stack([np.ones(len(size)), distances[told]])
                scale = sizes[told, output] ** -0.5
                base, rise = nnls(design * scale[:, None], size * scale)[0]
                growth[output] = rise / max(base, 0.2 * size.mean())
        kept = (sizes / (1 + np.outer(distances, growth))).mean(axis=0)
        covariance = covariance * np.outer(kept, kept)
        variance = np.maximum(np.diag(covariance), self.floor)
        covariance *= 1 - constants.INDEPENDENT_NOISE
        np.fill_diagonal(covariance, variance)
        return replace(self, plant=covariance, growth=growth)


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, 1e-12 * values.max()) ** exponent @ vectors.T)
