"""The compiled step of the equations.

A state begins with its `hidden` entries. The first `moving` ones are the outputs and then their
last changes, newest first; any others are loads. The commands follow: see `Memory`. A row of
`factors` is (place in the state, shape, low, high, centre, scale), and a row of `terms` is its
output and then its factors, of which 0 is the number 1.
"""

import math

import numpy as np
from numba import njit

from bagpilot.arrays import Floats, Ints
from bagpilot.model.compiling import kernel

RAMP, SIZE, SINE = 0, 1, 2


@njit(inline="always")
def factor_of(factors: Floats, index: int, value: float) -> tuple[float, float]:
    """A factor, and its slope unless it is a sine."""
    shape, scale = factors[index, 1], factors[index, 5]
    clipped = min(max(value, factors[index, 2]), factors[index, 3])
    slope, offset = scale if clipped == value else 0.0, clipped - factors[index, 4]
    if shape == SINE:
        return math.sin(offset) * scale, 0.0
    if shape == SIZE and offset < 0:
        return -offset * scale, -slope
    return offset * scale, slope


@kernel
def evaluate(factors: Floats, terms: Ints, states: Floats) -> Floats:
    """(terms, rows), without their weights."""
    values = np.ones((len(factors), len(states)))
    for index in range(1, len(factors)):
        for row in range(len(states)):
            values[index, row] = factor_of(factors, index, states[row, int(factors[index, 0])])[0]
    products = np.empty((len(terms), len(states)))
    for term in range(len(terms)):
        a, b, c, d = terms[term, 1], terms[term, 2], terms[term, 3], terms[term, 4]
        for row in range(len(states)):
            products[term, row] = values[a, row] * values[b, row] * values[c, row] * values[d, row]
    return products


@kernel
def advance(
    factors: Floats,
    terms: Ints,
    members: Floats,
    which: Ints,
    moving: int,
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
            values[index] = factor_of(factors, index, states[row, int(factors[index, 0])])[0]
        distance = 0.0
        for output in range(count):
            distance += (
                (states[row, output] - noise_shape[output, 0]) * noise_shape[output, 1]
            ) ** 2
        for output in range(count):
            push = 0.0
            for source in range(count):
                push += noise_shape[output, 6 + source] * noise[row, source]
            push *= 1 + min(noise_shape[output, 2] * distance, noise_shape[output, 3])
            if hidden > moving:
                if math.isnan(states[row, moving + output]):  # an episode's first step draws it
                    states[row, moving + output] = (
                        noise_shape[output, 5] * noise[row, count + output]
                    )
                push += states[row, moving + output]
            change[output] = push + (pushes[row, output] if len(pushes) else 0.0)
        member = which[row]
        for term in range(len(terms)):
            product = values[terms[term, 1]] * values[terms[term, 2]]
            product *= values[terms[term, 3]] * values[terms[term, 4]]
            change[terms[term, 0]] += members[member, term] * product
        for place in range(moving - 1, 2 * count - 1, -1):
            states[row, place] = states[row, place - count]
        for output in range(count):
            before, most = states[row, output], limits[output, 2]
            after = before + min(max(change[output], -most), most)
            after = states[row, output] = min(max(after, limits[output, 0]), limits[output, 1])
            if moving > count:
                states[row, count + output] = after - before
            readings[row, output] = after + noise_shape[output, 4] * noise[row, count + output]
    return readings
