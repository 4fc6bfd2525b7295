"""The noise of the plant and that of its sensors, by maximum likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from bagpilot.arrays import Floats
from bagpilot.model import constants
from bagpilot.model.sparse.smoother import Scores


@dataclass(frozen=True)
class Noise:
    """What the equations miss grows with the motion, so the plant's noise may too.

    Otherwise a violent recording would make the robot seem restless when it stands, and a
    controller would be tuned to fight disturbances that are not there.
    """

    plant: Floats  # (outputs, outputs): the covariance of a period's change, at rest
    sensor: Floats  # (outputs,): variances
    load: Floats  # (outputs,): the variances of each episode's own constants, if it has any
    floor: Floats  # (outputs,): the least variance of the plant's noise
    growth: Floats  # (outputs,): the rise of the noise's size with `Rows.motion`
    pace: Floats  # (3, outputs): the power of the last update of those three, with its sign

    @classmethod
    def guessed(cls, unit: Floats, errors: Floats) -> Noise:
        """Share the (rows, outputs) `errors` of a plain regression between plant and sensors."""
        floor, variance = np.square(constants.NOISE_FLOOR * unit), np.square(errors).mean(axis=0)
        plant, sensor = np.diag(variance / 8 + floor), variance / 3 + 1e-4 * floor
        return cls(plant, sensor, variance / 100, floor, 0 * unit, np.zeros((3, len(unit))))

    def sizes(self, motion: Floats) -> Floats:
        """(rows, outputs): the plant's noise, over that at rest."""
        return 1 + np.outer(motion, self.growth)

    def packed(self, unit: Floats) -> Floats:
        """A row for each output, as `kernels.advance` takes it.

        The independent part that the fit needed is left out: pushes that cancel in the plant
        must cancel in its simulation too.
        """
        sizes = np.sqrt(np.diag(self.plant))
        shared = self.plant / np.outer(sizes, sizes) - constants.INDEPENDENT_NOISE * np.eye(
            len(unit)
        )
        root = sizes[:, None] * np.linalg.cholesky(_power(shared, 1) + 1e-9 * np.eye(len(unit)))
        shares, most = 1 / (unit * len(unit)), constants.MOST_MOTION * unit
        return np.column_stack([shares, most, self.growth, self.sensor**0.5, self.load**0.5, root])

    def reopened(self) -> Noise:
        """With some of each kind: updates multiply, so what has died away cannot come back."""
        least = np.diag(self.plant) / 30
        sensor, load = np.maximum(self.sensor, least), np.maximum(self.load, least / 30)
        return replace(self, sensor=sensor, load=load, pace=0 * self.pace)

    def updated(self, motion: Floats, scores: Scores, spent: float, runs: int) -> Noise:
        """Scale each variance by the energy of its scores, over the energy to be expected.

        `spent` is the share of the data's degrees of freedom that the weights took; the
        constant terms take one of the `runs`.
        """
        plant, plant_variance, sensor, sensor_variance, loads = scores
        sizes, root, left = self.sizes(motion), np.linalg.cholesky(self.plant), max(1 - spent, 0.1)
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
        return noise._with_growth(covariance, motion, plant, np.einsum("rii->ri", plant_variance))

    def _with_growth(
        self, covariance: Floats, motion: Floats, scores: Floats, variances: Floats
    ) -> Noise:
        sizes, growth = self.sizes(motion), self.growth.copy()
        for output, (score, variance) in enumerate(zip(scores.T, variances.T, strict=True)):
            told = variance > 0
            if told.sum() >= constants.GROWTH_ROWS and score.any():
                size = np.abs(score[told]) / np.sqrt(variance[told]) * sizes[told, output]
                design = np.column_stack([np.ones(len(size)), motion[told]])
                scale = sizes[told, output] ** -0.5
                base, rise = nnls(design * scale[:, None], size * scale)[0]
                growth[output] = rise / max(base, constants.NOISE_AT_REST * size.mean())
        kept = (sizes / (1 + np.outer(motion, growth))).mean(axis=0)
        covariance = covariance * np.outer(kept, kept)
        variance = np.maximum(np.diag(covariance), self.floor)
        covariance *= 1 - constants.INDEPENDENT_NOISE
        np.fill_diagonal(covariance, variance)
        return replace(self, plant=covariance, growth=growth)


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, 1e-12 * values.max()) ** exponent @ vectors.T)
