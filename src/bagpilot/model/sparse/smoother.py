"""The filter's backward pass: the disturbance smoother of Durbin and Koopman."""

from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.model.compiling import kernel, subroutine
from bagpilot.model.sparse.kalman import Filtered
from bagpilot.model.sparse.matrices import add_product, clear, copy_symmetric, transpose


class Scores(NamedTuple):
    """The slopes of the log likelihood by each row's noise, and their variances under the model."""

    plant: Floats  # (rows, outputs)
    plant_variance: Floats  # (rows, outputs, outputs)
    sensor: Floats  # (rows, outputs)
    sensor_variance: Floats  # (rows, outputs)
    loads: Floats  # (2, outputs): the sums of their squared slopes, and of their variances


class _Work(NamedTuple):
    belief: Floats  # (hidden, hidden + 1): the variance of the slope by the state; then that slope
    square: Floats  # (hidden, hidden)
    tall: Floats  # (hidden, outputs)
    wide: Floats  # (2, outputs, hidden + 1)
    small: Floats  # (2, outputs, outputs)


def run_smoother(moving: int, fresh: Bools, filtered: Filtered, trust: Floats) -> Scores:
    """Each row's error counts by its `trust`."""
    rows, count, hidden = filtered.jacobians.shape
    shapes = (rows, count), (rows, count, count), (rows, count), (rows, count), (2, count)
    result = Scores(*map(np.zeros, shapes))
    work = (hidden, hidden + 1), (hidden, hidden), (hidden, count)
    pairs = (2, count, hidden + 1), (2, count, count)
    _smooth(moving, fresh, filtered, trust, result, _Work(*map(np.zeros, work + pairs)))
    return result


@subroutine
def _carry_back(matrix: Floats, moving: int, jacobian_t: Floats, gathered: Floats) -> None:
    """Apply a period's transposed step to `matrix`. `gathered` gets the changes' part."""
    count, columns = len(gathered), matrix.shape[1]
    for row in range(count):
        for column in range(columns):
            later = matrix[count + row, column] if moving > count else 0.0
            gathered[row, column] = matrix[row, column] + later
    for row in range(count, moving):
        for column in range(columns):
            matrix[row, column] = matrix[row + count, column] if row + count < moving else 0.0
    add_product(jacobian_t, gathered, 1.0, matrix)


@kernel
def _smooth(
    moving: int, fresh: Bools, filtered: Filtered, trust: Floats, out: Scores, work: _Work
) -> None:
    rows, count, hidden = filtered.jacobians.shape
    belief, square, tall = work.belief, work.square, work.tall
    wide, gain, whitener, inner = work.wide[0], work.wide[1], work.small[0], work.small[1]
    for row in range(rows - 1, -1, -1):
        transpose(filtered.jacobians[row], tall)
        _carry_back(belief, moving, tall, wide)
        for i in range(count):
            out.plant[row, i] = wide[i, hidden]
            for j in range(count):
                later = wide[i, count + j] if moving > count else 0.0
                out.plant_variance[row, i, j] = wide[i, j] + later
        transpose(belief, square)
        _carry_back(square, moving, tall, wide)
        copy_symmetric(square, belief)
        if fresh[row]:
            for i in range(hidden - moving):
                out.loads[0, i] += belief[moving + i, hidden] ** 2
                out.loads[1, i] += belief[moving + i, moving + i]
            clear(belief)
            continue

        transpose(filtered.whiteners[row], whitener)
        clear(gain)
        clear(wide)
        clear(inner)
        add_product(whitener, filtered.updates[row], 1.0, gain)
        add_product(gain, belief, 1.0, wide)
        transpose(gain, tall)
        add_product(wide, tall, 1.0, inner)
        add_product(whitener, filtered.whiteners[row], 1.0, inner)
        for i in range(count):
            slope = -gain[i, hidden] * trust[row] - wide[i, hidden]
            out.sensor[row, i], out.sensor_variance[row, i] = slope, inner[i, i]
            belief[i, hidden] += slope
            for j in range(hidden):
                belief[i, j] += (inner[i, j] if j < count else 0.0) - wide[i, j]
                belief[j, i] -= wide[i, j]
