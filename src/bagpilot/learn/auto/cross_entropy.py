"""The cross-entropy method: maximise a noisy score over weight vectors, without gradients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Floats


@dataclass(frozen=True)
class Generation:
    """One population, best first, and the Gaussian refitted to its elite."""

    population: Floats
    scores: Floats
    mean: Floats
    spread: Floats


def cross_entropy(
    score: Callable[[Floats], Floats],
    mean: Floats,
    spread: Floats | float,
    rng: np.random.Generator,
    *,
    population: int = 100,
    elite: int = 10,
    smoothing: float = 0.0,
    extra_variance: float = 0.0,
    correlated: bool = False,
) -> Iterator[Generation]:
    """Yield generations without end; the caller decides when to stop.

    Args:
        score: Maps a (population, weights) array to one score a row; higher is better.
        mean: Where the search starts.
        spread: The first standard deviation, one for all weights or one for each.
        rng: The only source of randomness.
        population: Vectors scored in each generation.
        elite: How many of the best the Gaussian is refitted to.
        smoothing: The share of the old covariance that is kept.
        extra_variance: Added to every variance at each refit, against early collapse.
        correlated: Learn a full covariance, and measure it about the old mean, so that the
            Gaussian stretches along a narrow valley rather than shrinking inside it.
    """
    size = len(mean)
    covariance = np.eye(size) * np.square(spread)
    while True:
        root = np.linalg.cholesky(covariance + (1e-12 * covariance.max() + 1e-30) * np.eye(size))
        vectors = mean + rng.standard_normal((population, size)) @ root.T
        scores = score(vectors)
        order = np.argsort(-scores, kind="stable")
        best = vectors[order[:elite]]
        fitted = (
            (best - mean).T @ (best - mean) / elite if correlated else np.diag(best.var(axis=0))
        )
        covariance = smoothing * covariance + (1 - smoothing) * fitted
        covariance += extra_variance * np.eye(size)
        mean = best.mean(axis=0)
        yield Generation(vectors[order], scores[order], mean, np.sqrt(np.diag(covariance)))
