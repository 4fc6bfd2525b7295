"""The compiled Kalman filter of the equations, and its backward pass. See `kernels` for layouts."""

import math

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.compiling import kernel, subroutine
from bagpilot.model.sparse.kernels import SINE, factor_of


@subroutine
def _add_product(left: Floats, right: Floats, sign: float, total: Floats) -> None:
    """`total += sign * left @ right`, over as many rows of `right` as `left` has columns."""
    for row in range(left.shape[0]):
        for inner in range(left.shape[1]):
            if left[row, inner] != 0:
                weight = sign * left[row, inner]
                for column in range(total.shape[1]):
                    total[row, column] += weight * right[inner, column]


@subroutine
def _transpose(matrix: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = matrix[column, row]


@subroutine
def _carry(matrix: Floats, moving: int, changes: Floats) -> None:
    """Move the rows of `matrix` on by a period, as a hidden state's entries move."""
    count = len(changes)
    for row in range(moving - 1, -1, -1):
        for column in range(matrix.shape[1]):
            if row >= 2 * count:
                matrix[row, column] = matrix[row - count, column]
            elif row >= count:
                matrix[row, column] = changes[row - count, column]
            else:
                matrix[row, column] += changes[row, column]


@subroutine
def _inverse_root(covariance: Floats, sensor: Floats, root: Floats, inverse: Floats) -> float:
    """Invert the Cholesky factor of the outputs' covariance; give its log determinant."""
    logarithm = 0.0
    for row in range(len(sensor)):
        for column in range(row + 1):
            rest = covariance[row, column] + (sensor[row] if row == column else 0.0)
            for inner in range(column):
                rest -= root[row, inner] * root[column, inner]
            diagonal = row == column
            root[row, column] = (
                math.sqrt(max(rest, 1e-300)) if diagonal else rest / root[column, column]
            )
        for column in range(row + 1):
            rest = 1.0 if row == column else 0.0
            for inner in range(column, row):
                rest -= root[row, inner] * inverse[inner, column]
            inverse[row, column] = rest / root[row, row]
        logarithm += math.log(root[row, row])
    return 2 * logarithm


@kernel
def kalman_filter(
    factors: Floats,
    terms: Ints,
    weights: Floats,
    moving: int,
    wrapped: Bools,
    fresh: Bools,
    doubt: Floats,
    plant: Floats,
    sizes: Floats,
    sensor: Floats,
    states: Floats,
    errors: Floats,
    whiteners: Floats,
    gains: Floats,
    jacobians: Floats,
    slopes: Floats,
) -> Floats:
    """An extended Kalman filter, which turns measured `states` into filtered ones.

    It begins anew at `fresh` rows, with the variances `doubt`. The plant's noise has the covariance
    `plant`, scaled by each row's `sizes`. It fills the arrays after `states`, which must be zero:
    the whitened `errors` of one step, the matrices that whitened them, the transposed `gains` on
    them, the `jacobians` of the changes, and the `slopes` of the whitened predictions by the
    weights (if that has any columns). It gives each row's log determinant.
    """
    count, hidden, free = len(sensor), len(doubt), slopes.shape[2]
    logarithms, values, rises = np.zeros(len(states)), np.ones(len(factors)), np.zeros(len(factors))
    mean, change, miss = np.zeros((hidden, 1)), np.zeros((count, 1)), np.zeros((count, 1))
    covariance, flipped = np.zeros((hidden, hidden)), np.zeros((hidden, hidden))
    root, gain, moved = (
        np.zeros((count, count)),
        np.zeros((hidden, count)),
        np.zeros((count, hidden)),
    )
    by_weight, direct = np.zeros((hidden, free)), np.zeros((count, free))
    for row in range(len(states)):
        if fresh[row]:
            covariance[:], by_weight[:] = 0.0, 0.0
            for place in range(hidden):
                mean[place, 0], covariance[place, place] = states[row, place], doubt[place]
        else:
            for output in range(count):
                miss[output, 0] = states[row, output] - mean[output, 0]
                if wrapped[output]:
                    miss[output, 0] -= 2 * np.pi * np.rint(miss[output, 0] / (2 * np.pi))
            logarithms[row] = _inverse_root(covariance, sensor, root, whiteners[row])
            _add_product(whiteners[row], miss, 1.0, errors[row])
            _add_product(whiteners[row], covariance, 1.0, gains[row])
            _transpose(gains[row], gain)
            _add_product(gain, errors[row], 1.0, mean)
            _add_product(gain, gains[row], -1.0, covariance)
            if free:
                _add_product(whiteners[row], by_weight, 1.0, slopes[row])
                _add_product(gain, slopes[row], -1.0, by_weight)
            for place in range(hidden):
                states[row, place] = mean[place, 0]

        for index in range(1, len(factors)):
            value = states[row, int(factors[index, 0])]
            values[index], rises[index] = factor_of(factors, index, value)
            if factors[index, 1] == SINE:
                rises[index] = math.cos(value - factors[index, 4]) * factors[index, 5]
        change[:], direct[:] = 0.0, 0.0
        for term in range(len(terms)):
            output, product = terms[term, 0], 1.0
            for slot in range(1, 5):
                index = terms[term, slot]
                product *= values[index]
                if index and weights[term] and factors[index, 0] < hidden:
                    rise = weights[term] * rises[index]
                    for other in range(1, 5):
                        rise *= 1.0 if other == slot else values[terms[term, other]]
                    jacobians[row, output, int(factors[index, 0])] += rise
            change[output, 0] += weights[term] * product
            if free:
                direct[output, term] = product
        for output in range(hidden - moving):
            change[output, 0] += mean[moving + output, 0]
            jacobians[row, output, moving + output] = 1.0
        _carry(mean, moving, change)
        if free:
            _add_product(jacobians[row], by_weight, 1.0, direct)
            _carry(by_weight, moving, direct)
        for _ in range(2):  # from the left, then from the right
            _transpose(covariance, flipped)
            covariance, flipped = flipped, covariance
            moved[:] = 0.0
            _add_product(jacobians[row], covariance, 1.0, moved)
            _carry(covariance, moving, moved)
        for first in range(hidden):  # An unstable plant would blow up any rounding between the two.
            for second in range(first):
                covariance[second, first] = covariance[first, second]
        for first in range(min(moving, 2 * count)):
            i = first if first < count else first - count
            for second in range(min(moving, 2 * count)):
                j = second if second < count else second - count
                covariance[first, second] += plant[i, j] * sizes[row, i] * sizes[row, j]
    return logarithms


@subroutine
def _carry_back(matrix: Floats, moving: int, jacobian_t: Floats, gathered: Floats) -> None:
    """Apply a period's transposed step to `matrix`. `gathered` gets the changes' part."""
    count = len(gathered)
    for row in range(moving):
        for column in range(matrix.shape[1]):
            if row < count:
                gathered[row, column] = matrix[row, column]
                continue
            if row < 2 * count:
                gathered[row - count, column] += matrix[row, column]
            matrix[row, column] = matrix[row + count, column] if row + count < moving else 0.0
    _add_product(jacobian_t, gathered, 1.0, matrix)


@kernel
def backward_pass(
    moving: int, fresh: Bools, errors: Floats, whiteners: Floats, gains: Floats, jacobians: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The slopes of the log likelihood by each row's noise, and their variances under the model.

    It gives (rows, outputs) and (rows, outputs, outputs) for the plant, then (rows, outputs) twice
    for the sensors, then the sums of the loads' squared slopes and of their variances. This is the
    disturbance smoother of Durbin and Koopman.
    """
    rows, count, hidden = gains.shape
    plant, plant_variance = np.zeros((rows, count)), np.zeros((rows, count, count))
    sensor, sensor_variance = np.zeros((rows, count)), np.zeros((rows, count))
    slope, variance, flipped = (
        np.zeros((hidden, 1)),
        np.zeros((hidden, hidden)),
        np.zeros((hidden, hidden)),
    )
    column, wide, tall = np.zeros((count, 1)), np.zeros((count, hidden)), np.zeros((hidden, count))
    whitener, inner, gain = (
        np.zeros((count, count)),
        np.zeros((count, count)),
        np.zeros((count, hidden)),
    )
    loads = np.zeros((2, count))
    for row in range(rows - 1, -1, -1):
        _transpose(jacobians[row], tall)
        _carry_back(slope, moving, tall, column)
        _carry_back(variance, moving, tall, wide)
        for i in range(count):
            plant[row, i] = column[i, 0]
            for j in range(count):
                plant_variance[row, i, j] = wide[i, j]
                if moving > count:
                    plant_variance[row, i, j] += wide[i, count + j]
        _transpose(variance, flipped)
        variance, flipped = flipped, variance
        _carry_back(variance, moving, tall, wide)
        if fresh[row]:
            for i in range(hidden - moving):
                loads[0, i] += slope[moving + i, 0] ** 2
                loads[1, i] += variance[moving + i, moving + i]
            slope[:], variance[:] = 0.0, 0.0
            continue
        for i in range(hidden):
            for j in range(i):
                variance[j, i] = variance[i, j]

        _transpose(whiteners[row], whitener)
        gain[:], column[:], wide[:], inner[:] = 0.0, 0.0, 0.0, 0.0
        _add_product(whitener, gains[row], 1.0, gain)
        _add_product(whitener, errors[row], 1.0, column)
        _add_product(gain, slope, -1.0, column)
        _add_product(gain, variance, 1.0, wide)
        _transpose(gain, tall)
        _add_product(wide, tall, 1.0, inner)
        _add_product(whitener, whiteners[row], 1.0, inner)
        for i in range(count):
            sensor[row, i], sensor_variance[row, i] = column[i, 0], inner[i, i]
            slope[i, 0] += column[i, 0]
            for j in range(hidden):
                variance[i, j] += (inner[i, j] if j < count else 0.0) - wide[i, j]
                variance[j, i] -= wide[i, j]
    return plant, plant_variance, sensor, sensor_variance, loads
