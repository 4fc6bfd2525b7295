"""The compiled step of the equations.

A state begins with its `hidden` entries. The first `moving` ones are the outputs and then their
last changes, newest first; any others are loads. The commands follow: see `Memory`. A row of
`factors` is (place in the state, shape, low, high, centre, scale), and a row of `terms` is its
output and then its factors, of which 0 is the number 1.

Inside the kernels the sample is an array's LAST axis, so that the loops run on the vector units.
"""

import math

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.compiling import kernel, subroutine
from bagpilot.model.sparse.matrices import transpose

RAMP, SIZE, SINE = 0, 1, 2
_BLOCK = 64  # rows that are stepped together, and whose work stays in the fastest cache


def evaluate(factors: Floats, terms: Ints, states: Floats) -> Floats:
    """(terms, rows), without their weights."""
    values, products = np.ones((len(factors), len(states))), np.empty((len(terms), len(states)))
    _evaluate(factors, terms, np.ascontiguousarray(states.T), values, products)
    return products


def low_pass(values: Floats, decay: float) -> Floats:
    """A first-order lag along each row of `values`, from zero."""
    filtered = np.array(values, float, order="C")
    _low_pass(filtered, decay)
    return filtered


def advance(
    packed: tuple[Floats, Ints],
    members: Floats,
    which: Ints,
    layout: tuple[int, int, Floats],
    limits: Floats,
    noise_shape: Floats,
    states: Floats,
    commands: Floats,
    noise: Floats,
    pushes: Floats,
) -> Floats:
    """Step `states` in place, and give the (rows, outputs) readings.

    `layout` is `moving`, `hidden` and `Memory.decays`. By output, `limits` holds (lowest, highest,
    largest change); `noise_shape` is `Noise.packed`. `pushes` are added to the changes, if any.
    """
    readings = np.empty((len(limits), len(states)))
    work = np.ones((states.shape[1] + len(packed[0]) + 3 * len(limits) + 1, _BLOCK))
    given = states, np.ascontiguousarray(commands), np.ascontiguousarray(noise), pushes
    model = *packed, members, which, *layout, limits, noise_shape
    _advance(*model, *given, readings, work)
    return readings.T


@subroutine
def _factors(factors: Floats, states: Floats, values: Floats) -> None:
    for index in range(1, len(factors)):
        source, shape, out = states[int(factors[index, 0])], factors[index, 1], values[index]
        low, high = factors[index, 2], factors[index, 3]
        centre, scale = factors[index, 4], factors[index, 5]
        if shape == SINE:
            for p in range(len(out)):
                out[p] = math.sin(source[p] - centre) * scale
        else:
            for p in range(len(out)):
                offset = min(max(source[p], low), high) - centre
                out[p] = (abs(offset) if shape == SIZE else offset) * scale


@kernel
def _evaluate(factors: Floats, terms: Ints, states: Floats, values: Floats, out: Floats) -> None:
    _factors(factors, states, values)
    for term in range(len(terms)):
        a, b, c, d = terms[term, 1], terms[term, 2], terms[term, 3], terms[term, 4]
        for p in range(out.shape[1]):
            out[term, p] = values[a, p] * values[b, p] * values[c, p] * values[d, p]


@kernel
def _low_pass(values: Floats, decay: float) -> None:
    for row in range(len(values)):
        last = 0.0
        for place in range(values.shape[1]):
            last = values[row, place] = decay * last + (1 - decay) * values[row, place]


@subroutine
def _copy(source: Floats, target: Floats) -> None:
    for p in range(len(target)):
        target[p] = source[p]


@subroutine
def _disturb(shape: Floats, noise: Floats, motion: Floats, change: Floats) -> None:
    """Add the plant's noise to `change`, with whose size it grows."""
    for p in range(_BLOCK):
        motion[p] = 0.0
    for output in range(len(shape)):
        share, most = shape[output, 0], shape[output, 1]
        for p in range(_BLOCK):
            motion[p] += min(abs(change[output, p]), most) * share
    for output in range(len(shape)):
        growth = shape[output, 2]
        for source in range(output + 1):
            share = shape[output, 5 + source]
            for p in range(_BLOCK):
                change[output, p] += share * noise[source, p] * (1 + growth * motion[p])


@kernel
def _advance(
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
    readings: Floats,
    work: Floats,
) -> None:
    count, width, size = len(limits), commands.shape[1], states.shape[1]
    lagged, values = size - len(decays), work[size + 3 * count + 1 :]
    state, change, drawn = work[:size], work[size : size + count], work[size + count :]
    spare = work[size + 3 * count]
    for first in range(0, len(states), _BLOCK):
        block, own = states[first : first + _BLOCK], which[first : first + _BLOCK]
        rows = len(block)  # the last block's other columns hold leftovers, which go unused
        for p in range(rows):
            for place in range(size):
                state[place, p] = block[p, place]
            for place in range(2 * count):
                drawn[place, p] = noise[first + p, place]
        for place in range(lagged - 1, hidden + width - 1, -1):
            _copy(state[place - width], state[place])
        for column in range(width):
            for p in range(rows):
                state[hidden + column, p] = commands[first + p, column]
        for lag in range(len(decays)):
            command, held, decay = state[hidden + lag % width], state[lagged + lag], decays[lag]
            for p in range(rows):
                held[p] = command[p] + decay * (held[p] - command[p])
        _factors(factors, state, values)
        for output in range(count):
            for p in range(_BLOCK):
                change[output, p] = 0.0
        for output in range(hidden - moving):
            load, deviation = state[moving + output], noise_shape[output, 4]
            for p in range(rows):  # an episode's first step draws it
                load[p] = deviation * drawn[count + output, p] if math.isnan(load[p]) else load[p]
                change[output, p] += load[p]
        for p in range(rows if len(pushes) else 0):
            for output in range(count):
                change[output, p] += pushes[first + p, output]
        for term in range(len(terms)):
            for p in range(rows):
                spare[p] = members[np.uint64(own[p]), term]
            a, b, c, d = terms[term, 1], terms[term, 2], terms[term, 3], terms[term, 4]
            total = change[terms[term, 0]]
            for p in range(rows):
                total[p] += spare[p] * values[a, p] * values[b, p] * values[c, p] * values[d, p]
        _disturb(noise_shape, drawn, spare, change)
        for place in range(moving - 1, 2 * count - 1, -1):
            _copy(state[place - count], state[place])
        for output in range(count):
            low, high, most = limits[output, 0], limits[output, 1], limits[output, 2]
            now, step, deviation = state[output], change[output], noise_shape[output, 3]
            shown, misread = readings[output, first:], drawn[count + output]
            for p in range(rows):
                after = min(max(now[p] + min(max(step[p], -most), most), low), high)
                now[p], step[p] = after, after - now[p]
                shown[p] = after + deviation * misread[p]
            if moving > count:
                _copy(step, state[count + output])
        transpose(state, block)
