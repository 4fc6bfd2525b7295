"""The loop of policy iteration, which need not converge when values are approximate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats


class Iteration(NamedTuple):
    """The weights after each iteration, their relative changes, and why it stopped."""

    iterates: list[Floats]
    changes: list[float]
    stopped: str


def iterate(
    improve: Callable[[Floats], Floats], weights: Floats, limit: int, tolerance: float
) -> Iteration:
    """Apply `improve` until the weights stay, return to earlier ones, or `limit` is reached."""
    seen, changes = [weights], []
    for _ in range(limit):
        weights = improve(weights)
        distances = np.linalg.norm((np.array(seen) - weights).reshape(len(seen), -1), axis=1)
        distances /= float(np.linalg.norm(weights)) or 1.0
        seen.append(weights)
        changes.append(float(distances[-1]))
        if distances.min() <= tolerance:
            return Iteration(
                seen[1:], changes, "converged" if changes[-1] <= tolerance else "cycle"
            )
    return Iteration(seen[1:], changes, "max_iterations")
