"""The compiled Kalman filter of the equations. See `kernels` for layouts.

The covariance, the mean and the mean's derivatives by the weights obey the same equations, so
they stand side by side, as the columns of one `belief`.
"""

import math
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.compiling import kernel, subroutine
from bagpilot.model.sparse.kernels import SINE, SIZE
from bagpilot.model.sparse.matrices import add_product, clear, copy_symmetric, transpose


class System(NamedTuple):
    factors: Floats
    terms: Ints
    weights: Floats
    moving: int
    wrapped: Bools
    fresh: Bools  # (rows,): where the filter begins anew
    doubt: Floats  # (hidden,): the variances there
    plant: Floats  # (outputs, outputs): the covariance of its noise
    sizes: Floats  # (rows, outputs): scales of that noise
    sensor: Floats  # (outputs,): variances


class Filtered(NamedTuple):
    states: Floats
    whiteners: Floats  # (rows, outputs, outputs): they give the errors of one step unit variance
    # (rows, outputs, hidden + 1 + weights), whitened: the transposed gains, the prediction less
    # the reading, and that one's slopes by the weights.
    updates: Floats
    jacobians: Floats  # (rows, outputs, hidden), of the changes
    logarithms: Floats  # (rows,): of the determinants of the errors' covariances


class _Work(NamedTuple):
    belief: Floats
    changes: Floats  # (outputs, columns of the belief)
    square: Floats  # (hidden, hidden)
    gain: Floats  # (hidden, outputs)
    wide: Floats  # (outputs, hidden)
    factors: Floats  # (2, factors): values and slopes


def run_filter(system: System, measured: Floats, slopes: bool) -> Filtered:
    """An extended Kalman filter, over (rows, size) states as they were read."""
    (rows, count), hidden = system.sizes.shape, len(system.doubt)
    columns = hidden + 1 + slopes * len(system.terms)
    shapes = (count, count), (count, columns), (count, hidden), ()
    result = Filtered(measured.copy(), *(np.zeros((rows, *shape)) for shape in shapes))
    work = (hidden, columns), (count, columns), (hidden, hidden), (hidden, count), (count, hidden)
    _filter(system, result, _Work(*map(np.ones, (*work, (2, len(system.factors))))))
    return result


@subroutine
def _carry(matrix: Floats, moving: int, changes: Floats) -> None:
    """Move the rows of `matrix` on by a period, as a hidden state's entries move."""
    count = len(changes)
    for row in range(moving - 1, count - 1, -1):
        source = matrix[row - count] if row >= 2 * count else changes[row - count]
        for column in range(len(source)):
            matrix[row, column] = source[column]
    for row in range(count):
        for column in range(matrix.shape[1]):
            matrix[row, column] += changes[row, column]


@subroutine
def _inverse_root(covariance: Floats, sensor: Floats, root: Floats, inverse: Floats) -> float:
    """Invert the Cholesky factor of the outputs' covariance; give its log determinant."""
    logarithm = 0.0
    for row in range(len(sensor)):
        variance = covariance[row, row] + sensor[row]
        for column in range(row):
            rest = covariance[row, column]
            for inner in range(column):
                rest -= root[row, inner] * root[column, inner]
            rest = root[row, column] = rest * inverse[column, column]
            variance -= rest * rest
            for inner in range(column + 1):
                inverse[row, inner] -= rest * inverse[column, inner]
        variance, inverse[row, row] = max(variance, 1e-300), 1.0
        scale = 1 / math.sqrt(variance)
        for column in range(row + 1):
            inverse[row, column] *= scale
        logarithm += math.log(variance)
    return logarithm


@subroutine
def _evaluate(factors: Floats, state: Floats, out: Floats) -> None:
    """Each factor's value, and its slope."""
    for index in range(1, len(factors)):
        value, scale = state[int(factors[index, 0])], factors[index, 5]
        clipped = min(max(value, factors[index, 2]), factors[index, 3])
        offset, slope = clipped - factors[index, 4], 1.0 if clipped == value else 0.0
        if factors[index, 1] == SINE:
            offset, slope = math.sin(offset), math.cos(offset)
        elif factors[index, 1] == SIZE and offset < 0:
            offset, slope = -offset, -slope
        out[0, index], out[1, index] = offset * scale, slope * scale


@kernel
def _filter(system: System, out: Filtered, work: _Work) -> None:
    factors, terms, weights, moving, wrapped, fresh, doubt, plant, sizes, sensor = system
    belief, changes, square, gain, wide, evaluated = work
    count, hidden, states, values = len(sensor), len(doubt), out.states, evaluated[0]
    for row in range(len(states)):
        if fresh[row]:
            clear(belief)
            for place in range(hidden):
                belief[place, hidden], belief[place, place] = states[row, place], doubt[place]
        else:
            # For the update, the outputs' means are counted from their readings.
            for output in range(count):
                miss = belief[output, hidden] - states[row, output]
                states[row, output] = belief[output, hidden]
                if wrapped[output]:
                    miss -= math.tau * np.rint(miss / math.tau)
                belief[output, hidden] = miss
            out.logarithms[row] = _inverse_root(belief, sensor, square, out.whiteners[row])
            add_product(out.whiteners[row], belief, 1.0, out.updates[row])
            for output in range(count):
                belief[output, hidden] = states[row, output]
            transpose(out.updates[row], gain)
            add_product(gain, out.updates[row], -1.0, belief)
            for place in range(hidden):
                states[row, place] = belief[place, hidden]

        _evaluate(factors, states[row], evaluated)
        jacobian = out.jacobians[row]
        for term in range(len(terms)):
            for slot in range(1, 5):
                index = terms[term, slot]
                if not index or not weights[term]:
                    break
                if factors[index, 0] < hidden:
                    rise = weights[term] * evaluated[1, index]
                    for other in range(1, 5):
                        rise *= 1.0 if other == slot else values[terms[term, other]]
                    jacobian[terms[term, 0], int(factors[index, 0])] += rise
        for output in range(hidden - moving):
            jacobian[output, moving + output] = 1.0
        clear(changes)
        add_product(jacobian, belief, 1.0, changes)
        for output in range(count):
            changes[output, hidden] = belief[moving + output, hidden] if hidden > moving else 0.0
        for term in range(len(terms)):
            product = values[terms[term, 1]] * values[terms[term, 2]]
            product *= values[terms[term, 3]] * values[terms[term, 4]]
            changes[terms[term, 0], hidden] += weights[term] * product
            if changes.shape[1] > hidden + 1:
                changes[terms[term, 0], hidden + 1 + term] += product
        _carry(belief, moving, changes)

        # The covariance moves from the right too, and takes up the plant's noise.
        transpose(belief, square)
        clear(wide)
        add_product(jacobian, square, 1.0, wide)
        _carry(square, moving, wide)
        for i in range(count):
            for j in range(count):
                noise = plant[i, j] * sizes[row, i] * sizes[row, j]
                square[i, j] += noise
                if moving > count:
                    square[count + i, j] += noise
                    square[count + i, count + j] += noise
        copy_symmetric(square, belief)
