"""The online method's controller: Gaussian-coded position, k-winners-take-all, linear outputs.

A network is one array: a row of hidden weights for each input (the last input is a constant, for
the bias), then a row of output weights for each action. Each subgoal gates a network of its own.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bagpilot.arrays import Ints

Singles = NDArray[np.float32]

HIDDEN = 256
WINNERS = 26
_FAINT = 1e-4  # inputs below this count as zero, which skips more than half of the sums


def gaussian_code(cells: Ints, shape: tuple[int, int]) -> Singles:
    """Code each cell as a blurred one-hot pool for each axis, and a constant."""
    pools = [np.exp(-((np.arange(n) - cells[:, [axis]]) ** 2) / 2) for axis, n in enumerate(shape)]
    code = np.hstack([*pools, np.ones((len(cells), 1))])
    return np.where(code < _FAINT, 0, code).astype(np.float32)


def new_networks(count: int, inputs: int, actions: int, rng: np.random.Generator) -> Singles:
    """Return `count` networks with small random weights."""
    return rng.uniform(-0.05, 0.05, (count, inputs + actions, HIDDEN)).astype(np.float32)


@njit(cache=True, fastmath=True, error_model="numpy")
def forward(network: Singles, code: Singles, hidden: Singles, values: Singles) -> None:
    """Fill `hidden` with the units' activity and `values` with the actions' values."""
    hidden[:] = 0
    for row in range(len(code)):
        strength = code[row]
        if strength:
            for unit in range(HIDDEN):
                hidden[unit] += strength * network[row, unit]
    shift = _winning_threshold(hidden) + np.float32(1)
    for unit in range(HIDDEN):
        hidden[unit] = _sigmoid(hidden[unit] - shift)
    for action in range(len(values)):
        total = np.float32(0)
        for unit in range(HIDDEN):
            total += hidden[unit] * network[len(code) + action, unit]
        values[action] = total


@njit(cache=True, fastmath=True)
def backward(network: Singles, code: Singles, hidden: Singles, action: int, step: float) -> None:
    """Move an action's value along its gradient by `step`. Only the winners learn."""
    output = len(code) + action
    losing = _sigmoid(np.float32(-1))
    # Losers get a zero step instead of a branch, so that the loops use vector instructions.
    steps = np.empty(HIDDEN, dtype=np.float32)
    for unit in range(HIDDEN):
        active = hidden[unit]
        change = np.float32(step) * active * np.float32(active > losing)
        steps[unit] = change * network[output, unit] * (np.float32(1) - active)
        network[output, unit] += change
    for row in range(len(code)):
        strength = code[row]
        if strength:
            for unit in range(HIDDEN):
                network[row, unit] += strength * steps[unit]


@njit(cache=True, fastmath=True)
def _winning_threshold(net: Singles) -> np.float32:
    """The midpoint between the last winner and the first loser, by bisection, not sorting."""
    mean = square = np.float32(0)
    for unit in range(HIDDEN):
        mean += net[unit] / np.float32(HIDDEN)
        square += net[unit] * net[unit] / np.float32(HIDDEN)
    # By Cantelli's inequality the top tenth begins within these bounds.
    spread = np.sqrt(max(square - mean * mean, np.float32(0)))
    low, high = mean - spread, mean + np.float32(3) * spread
    for _ in range(24):
        cut = (low + high) / np.float32(2)
        above = 0
        for unit in range(HIDDEN):
            above += net[unit] > cut
        if above == WINNERS:
            break
        low, high = (cut, high) if above > WINNERS else (low, cut)
    last_winner, first_loser = high + spread, low - spread
    for unit in range(HIDDEN):
        if cut < net[unit] < last_winner:
            last_winner = net[unit]
        if first_loser < net[unit] <= cut:
            first_loser = net[unit]
    return np.float32((last_winner + first_loser) / 2)


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _sigmoid(x: np.float32) -> np.float32:
    """Return the logistic function to six digits; `np.exp` would keep its loop from vectorising."""
    small = min(max(-x, np.float32(-16)), np.float32(16)) / np.float32(32)
    even, odd = np.float32(12) + small * small, np.float32(6) * small
    power = (even + odd) / (even - odd)  # Pade's approximation of exp(-x / 32)
    for _ in range(5):
        power *= power
    return np.float32(1) / (np.float32(1) + power)
