"""The compiled loops: one step of the equations, their Kalman filter, and its backward pass.

A state begins with its `hidden` entries: the outputs, then their last changes, newest first.
The commands follow: see `Memory`. A row of `factors` is (place in the state, shape, low, high,
centre, scale), and a row of `terms` is its output and then its factors, of which 0 is the number 1.
"""

import math

import numpy as np
from numba import njit

from bagpilot.arrays import Bools, Floats, Ints

RAMP, SIZE, SINE = 0, 1, 2

_compiled = njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})
_inlined = njit(inline="always", error_model="numpy")


@_inlined
def _factor(factors: Floats, index: int, value: float) -> tuple[float, float]:
    """A factor, and its slope unless it is a sine."""
    shape, scale = factors[index, 1], factors[index, 5]
    clipped = min(max(value, factors[index, 2]), factors[index, 3])
    slope, offset = scale if clipped == value else 0.0, clipped - factors[index, 4]
    if shape == SINE:
        return math.sin(offset) * scale, 0.0
    if shape == SIZE and offset < 0:
        return -offset * scale, -slope
    return offset * scale, slope


@_compiled
def evaluate(factors: Floats, terms: Ints, states: Floats) -> Floats:
    """(terms, rows), without their weights."""
    values = np.ones((len(factors), len(states)))
    for index in range(1, len(factors)):
        for row in range(len(states)):
            values[index, row] = _factor(factors, index, states[row, int(factors[index, 0])])[0]
    products = np.empty((len(terms), len(states)))
    for term in range(len(terms)):
        a, b, c, d = terms[term, 1], terms[term, 2], terms[term, 3], terms[term, 4]
        for row in range(len(states)):
            products[term, row] = values[a, row] * values[b, row] * values[c, row] * values[d, row]
    return products


@_compiled
def advance(
    factors: Floats,
    terms: Ints,
    members: Floats,
    which: Ints,
    hidden: int,
    decays: Floats,
    limits: Floats,
    noise_shape: Floats,
    states: Floats,
    commands: Floats,
    noise: Floats,
    pushes: Floats,
) -> Floats:
    """Step `states` in place, and give the readings.

    By output, `limits` holds (lowest, highest, largest change); `noise_shape` is `Noise.packed`.
    `pushes` are added to the changes, if there are any.
    """
    count, width = len(limits), commands.shape[1]
    lagged = states.shape[1] - len(decays)
    readings, values, change = (
        np.empty((len(states), count)),
        np.ones(len(factors)),
        np.empty(count),
    )
    for row in range(len(states)):
        for place in range(lagged - 1, hidden + width - 1, -1):
            states[row, place] = states[row, place - width]
        for column in range(width):
            states[row, hidden + column] = commands[row, column]
        for lag in range(len(decays)):
            command = commands[row, lag % width]
            states[row, lagged + lag] = command + decays[lag] * (
                states[row, lagged + lag] - command
            )
        for index in range(1, len(factors)):
            values[index] = _factor(factors, index, states[row, int(factors[index, 0])])[0]
        distance = 0.0
        for output in range(count):
            distance += (
                (states[row, output] - noise_shape[output, 0]) * noise_shape[output, 1]
            ) ** 2
        for output in range(count):
            push = 0.0
            for source in range(count):
                push += noise_shape[output, 5 + source] * noise[row, source]
            push *= 1 + min(noise_shape[output, 2] * distance, noise_shape[output, 3])
            change[output] = push + (pushes[row, output] if len(pushes) else 0.0)
        member = which[row]
        for term in range(len(terms)):
            product = values[terms[term, 1]] * values[terms[term, 2]]
            product *= values[terms[term, 3]] * values[terms[term, 4]]
            change[terms[term, 0]] += members[member, term] * product
        for place in range(hidden - 1, 2 * count - 1, -1):
            states[row, place] = states[row, place - count]
        for output in range(count):
            before, most = states[row, output], limits[output, 2]
            after = before + min(max(change[output], -most), most)
            after = states[row, output] = min(max(after, limits[output, 0]), limits[output, 1])
            if hidden > count:
                states[row, count + output] = after - before
            readings[row, output] = after + noise_shape[output, 4] * noise[row, count + output]
    return readings


@_compiled
def _add_product(left: Floats, right: Floats, sign: float, total: Floats) -> None:
    """`total += sign * left @ right`, over as many rows of `right` as `left` has columns."""
    for row in range(left.shape[0]):
        for inner in range(left.shape[1]):
            if left[row, inner] != 0:
                weight = sign * left[row, inner]
                for column in range(total.shape[1]):
                    total[row, column] += weight * right[inner, column]


@_compiled
def _transpose(matrix: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = matrix[column, row]


@_compiled
def _carry(matrix: Floats, changes: Floats) -> None:
    """Move the rows of `matrix` on by a period, as a hidden state's entries move."""
    count = len(changes)
    for row in range(len(matrix) - 1, -1, -1):
        for column in range(matrix.shape[1]):
            if row >= 2 * count:
                matrix[row, column] = matrix[row - count, column]
            elif row >= count:
                matrix[row, column] = changes[row - count, column]
            else:
                matrix[row, column] += changes[row, column]


@_compiled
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


@_compiled
def kalman_filter(
    factors: Floats,
    terms: Ints,
    weights: Floats,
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
            values[index], rises[index] = _factor(factors, index, value)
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
        _carry(mean, change)
        if free:
            _add_product(jacobians[row], by_weight, 1.0, direct)
            _carry(by_weight, direct)
        for _ in range(2):  # from the left, then from the right
            _transpose(covariance, flipped)
            covariance, flipped = flipped, covariance
            moved[:] = 0.0
            _add_product(jacobians[row], covariance, 1.0, moved)
            _carry(covariance, moved)
        for first in range(hidden):  # An unstable plant would blow up any rounding between the two.
            for second in range(first):
                covariance[second, first] = covariance[first, second]
        for first in range(min(hidden, 2 * count)):
            i = first if first < count else first - count
            for second in range(min(hidden, 2 * count)):
                j = second if second < count else second - count
                covariance[first, second] += plant[i, j] * sizes[row, i] * sizes[row, j]
    return logarithms


@_compiled
def _carry_back(matrix: Floats, jacobian_t: Floats, gathered: Floats) -> None:
    """Apply a period's transposed step to `matrix`. `gathered` gets the changes' part."""
    count = len(gathered)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            if row < count:
                gathered[row, column] = matrix[row, column]
                continue
            if row < 2 * count:
                gathered[row - count, column] += matrix[row, column]
            matrix[row, column] = matrix[row + count, column] if row + count < len(matrix) else 0.0
    _add_product(jacobian_t, gathered, 1.0, matrix)


@_compiled
def backward_pass(
    fresh: Bools, errors: Floats, whiteners: Floats, gains: Floats, jacobians: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The slopes of the log likelihood by each row's noise, and their variances under the model.

    It gives (rows, outputs) and (rows, outputs, outputs) for the plant, then (rows, outputs) twice
    for the sensors: the disturbance smoother of Durbin and Koopman.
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
    for row in range(rows - 1, -1, -1):
        _transpose(jacobians[row], tall)
        _carry_back(slope, tall, column)
        _carry_back(variance, tall, wide)
        for i in range(count):
            plant[row, i] = column[i, 0]
            for j in range(count):
                plant_variance[row, i, j] = wide[i, j] + (
                    wide[i, count + j] if hidden > count else 0.0
                )
        if fresh[row]:
            slope[:], variance[:] = 0.0, 0.0
            continue
        _transpose(variance, flipped)
        variance, flipped = flipped, variance
        _carry_back(variance, tall, wide)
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
    return plant, plant_variance, sensor, sensor_variance
