"""`NetworkPolicy` in closed loop with sampled mechanisms, and the gradient back through time.

As in the dynamics, the particle is each array's last axis, and `d_x` is the cost's derivative by x.
The network runs in single precision.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bagpilot.arrays import Bools, Floats
from bagpilot.model.compiling import dot, kernel, subroutine
from bagpilot.model.rigid_body.adjoint import advance_back
from bagpilot.model.rigid_body.dynamics import Mechanisms, Tape, advance, sine_and_cosine
from bagpilot.policy.network import OVERDRIVE, Layers

Singles = NDArray[Any]
_ONE = np.float32(1)


def single(values: Floats) -> Singles:
    return values.astype(np.float32)


class Wiring(NamedTuple):
    """The policy's `Inputs` in terms of a mechanism's state, and the command's limits."""

    angle: Bools  # (n,)
    place_scale: Floats  # (n,): of a position that is no angle
    change_scale: Floats  # (n,)
    rate_scale: Floats  # (n,): 0 where the policy is not shown the rate
    filter_gain: float
    centre: Floats  # (m,)
    reach: Floats  # (m,)
    slew: Floats  # (m,): the most change in a period
    levels: Floats  # (m, listed actions), each row sorted; the gradient ignores the rounding


class Trace(NamedTuple):
    """The course of an episode, or the derivatives by it."""

    states: Floats  # (periods + 1, 3 n, particles)
    commands: Floats  # (taps + periods, m, particles): as applied, beginning before the start
    drives: Floats  # (periods, m, particles): the policy's output, before it is squashed
    features: Singles  # (periods + 1, features, particles), beginning with the empty memory
    first: Singles  # (periods, outputs, particles) of each layer
    second: Singles
    third: Singles


@subroutine
def _activate(values: Singles) -> None:
    for unit in range(len(values) - 1):
        for p in range(values.shape[1]):
            values[unit, p] /= np.sqrt(_ONE + values[unit, p] * values[unit, p])
    for p in range(values.shape[1]):
        values[len(values) - 1, p] = _ONE


@subroutine
def _activate_back(values: Singles, d_values: Singles) -> None:
    for unit in range(len(values)):
        for p in range(values.shape[1]):
            room = abs(_ONE - values[unit, p] * values[unit, p])
            d_values[unit, p] *= room * np.sqrt(room)


@kernel
def simulate(
    model: Mechanisms,
    wiring: Wiring,
    layers: Layers,
    targets: Floats,
    misreadings: Floats,
    mistimings: Floats,
    pushes: Floats,
    tape: Tape,
    trace: Trace,
) -> None:
    """Fill the trace from its first state on.

    `targets` is (n, particles), `misreadings` (periods, 3 n, particles), and `pushes` (periods, 2,
    n, particles). `mistimings` (periods, n, particles) are the seconds by which positions are late.
    """
    n, m, count = model.gain.shape
    taps, units, motions = model.taps.shape[1], len(layers.second), 2 * n + m
    commands = trace.commands
    for t in range(len(trace.drives)):
        state, error, now, before = (
            trace.states[t],
            misreadings[t],
            trace.features[t + 1],
            trace.features[t],
        )
        for i in range(n):
            read = tape.scratch[0]
            for p in range(count):
                read[p] = state[i, p] + error[i, p] + mistimings[t, i, p] * state[n + i, p]
            if wiring.angle[i]:
                for p in range(count):
                    now[i, p], now[n + i, p] = sine_and_cosine(read[p] - targets[i, p])
            else:
                scale = wiring.place_scale[i]
                for p in range(count):
                    now[i, p], now[n + i, p] = (read[p] - targets[i, p]) * scale, 1
            change_scale, rate_scale = wiring.change_scale[i], wiring.rate_scale[i]
            for p in range(count):
                change = now[i, p] * before[n + i, p] - now[n + i, p] * before[i, p]
                now[2 * n + i, p] = change * change_scale
            for p in range(count):
                now[3 * n + i, p] = (state[2 * n + i, p] + error[2 * n + i, p]) * rate_scale
        for j in range(m):
            centre, reach = wiring.centre[j], wiring.reach[j]
            for p in range(count):
                now[4 * n + j, p] = (commands[t + taps - 1, j, p] - centre) / reach
        gain = np.float32(wiring.filter_gain)
        for row in range(2 * n + motions, 2 * n + 3 * motions):
            for p in range(count):
                now[row, p] = before[row, p] + gain * (now[row - motions, p] - before[row, p])
        first, second, third = trace.first[t], trace.second[t], trace.third[t]
        dot(layers.first, now, first)
        _activate(first[:units])
        dot(layers.second, first[:units], second)
        _activate(second)
        dot(layers.third, second, third)
        for j in range(m):
            centre, reach, slew = wiring.centre[j], wiring.reach[j], wiring.slew[j]
            drive, sent, last = trace.drives[t, j], commands[t + taps, j], commands[t + taps - 1, j]
            for p in range(count):
                swing, distance = third[j, p], first[units + m, p]
                drive[p] = swing + (first[units + j, p] - swing) / (_ONE + distance * distance)
            for p in range(count):
                share = OVERDRIVE * drive[p] / math.sqrt(1 + drive[p] * drive[p])
                sent[p] = centre + reach * min(max(share, -1.0), 1.0)
            if wiring.levels.shape[1]:
                for p in range(count):
                    nearest = wiring.levels[j, 0]
                    for level in wiring.levels[j]:
                        nearest = (
                            level if abs(level - sent[p]) < abs(nearest - sent[p]) else nearest
                        )
                    sent[p] = nearest
            for p in range(count):
                sent[p] = min(max(sent[p], last[p] - slew), last[p] + slew)
        advance(
            model, state, commands[t + 1 : t + 1 + taps], pushes[t], tape, t, trace.states[t + 1]
        )


@kernel
def backpropagate(
    model: Mechanisms,
    wiring: Wiring,
    transposed: Layers,
    mistimings: Floats,
    bound: Floats,
    tape: Tape,
    trace: Trace,
    d: Trace,
    scratch: Floats,
) -> None:
    """`d` holds the cost's own derivatives by states, commands and drives. Fill in the layers'.

    Chaotic motion makes gradients explode, so a particle's is shrunk wherever its derivative by the
    state, in units of `bound` (3 n,), is longer than 1. `scratch` is (6 n, particles).
    """
    n, m, count = model.gain.shape
    taps, units, motions = model.taps.shape[1], len(transposed.second), 2 * n + m
    commands, periods = trace.commands, len(trace.drives)
    d_state, shrink = d.states[periods], scratch[0]
    # By the present features, and by those of the period before.
    d_now, d_before = d.features[0], d.features[1]
    for t in range(periods - 1, -1, -1):
        for p in range(count):
            shrink[p] = 0.0
        for i in range(3 * n):
            unit = 1 / bound[i]
            for p in range(count):
                shrink[p] += (d_state[i, p] * unit) ** 2
        for p in range(count):
            shrink[p] = 1 / math.sqrt(max(shrink[p], 1.0))
        for i in range(3 * n):
            for p in range(count):
                d_state[i, p] *= shrink[p]
        for row in range(len(d_before)):
            for p in range(count):
                d_before[row, p] *= shrink[p]
        window = slice(t + 1, t + 1 + taps)
        for past in range(t + 1, t + 1 + taps):
            for j in range(m):
                for p in range(count):
                    d.commands[past, j, p] *= shrink[p]
        advance_back(model, commands[window], tape, t, d_state, d.commands[window], scratch)

        first, third, d_first, d_second = trace.first[t], trace.third[t], d.first[t], d.second[t]
        for p in range(count):
            d_first[units + m, p] = 0
        for j in range(m):
            reach, slew = wiring.reach[j], wiring.slew[j] * (1 - 1e-9)
            drive, d_drive = trace.drives[t, j], d.drives[t, j]
            sent, last = commands[t + taps, j], commands[t + taps - 1, j]
            d_sent, d_last = d.commands[t + taps, j], d.commands[t + taps - 1, j]
            for p in range(count):
                slewing = abs(sent[p] - last[p]) >= slew
                d_last[p] += d_sent[p] * slewing
                root = 1 / math.sqrt(1 + drive[p] * drive[p])
                free = (abs(OVERDRIVE * drive[p] * root) < 1) & (not slewing)
                d_drive[p] += d_sent[p] * free * reach * OVERDRIVE * root * root * root
            for p in range(count):
                distance = first[units + m, p]
                near = 1 / (1 + distance * distance)
                d.third[t, j, p], d_first[units + j, p] = d_drive[p] * (1 - near), d_drive[p] * near
                gap = first[units + j, p] - third[j, p]
                d_first[units + m, p] -= d_drive[p] * gap * 2 * distance * near * near
        dot(transposed.third, d.third[t], d_second)
        _activate_back(trace.second[t], d_second)
        dot(transposed.second, d_second, d_first[:units])
        _activate_back(first[:units], d_first[:units])
        dot(transposed.first, d_first, d_now)

        now, before, gain = trace.features[t + 1], trace.features[t], np.float32(wiring.filter_gain)
        for row in range(len(d_now)):
            for p in range(count):
                d_now[row, p] += d_before[row, p]
        for row in range(2 * n + 3 * motions - 1, 2 * n + motions - 1, -1):
            for p in range(count):
                d_now[row - motions, p] += gain * d_now[row, p]
                d_before[row, p] = (_ONE - gain) * d_now[row, p]
        for j in range(m):
            reach = wiring.reach[j]
            for p in range(count):
                d.commands[t + taps - 1, j, p] += d_now[4 * n + j, p] / reach
        for i in range(n):
            change_scale, rate_scale = wiring.change_scale[i], wiring.rate_scale[i]
            turns, scale = wiring.angle[i], wiring.place_scale[i]
            for p in range(count):
                d_change = d_now[2 * n + i, p] * change_scale
                d_before[i, p], d_before[n + i, p] = -d_change * now[n + i, p], d_change * now[i, p]
                d_sine = d_now[i, p] + d_change * before[n + i, p]
                d_cosine = d_now[n + i, p] - d_change * before[i, p]
                turned = d_sine * now[n + i, p] - d_cosine * now[i, p]
                d_read = turned if turns else d_sine * scale
                d_state[i, p] += d_read
                d_state[n + i, p] += d_read * mistimings[t, i, p]
            for p in range(count):
                d_state[2 * n + i, p] += d_now[3 * n + i, p] * rate_scale
        for i in range(3 * n):
            for p in range(count):
                d_state[i, p] += d.states[t, i, p]
