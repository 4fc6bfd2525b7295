"""The gradient through one period of `dynamics.advance`, by hand.

`d_x` is the derivative of some cost by x.
"""

import math

from bagpilot.arrays import Floats
from bagpilot.model.compiling import subroutine
from bagpilot.model.rigid_body.dynamics import (
    STAGE_TIMES,
    STAGE_WEIGHTS,
    Mechanisms,
    Tape,
    solve,
)


@subroutine
def _accelerate_back(
    model: Mechanisms, tape: Tape, stage: int, d_force: Floats, d_state: Floats
) -> None:
    """Add the derivative of `d_force . (force - M a)` to `d_state`, with `a` held."""
    state, acceleration = tape.state[stage], tape.acceleration[stage]
    sine, cosine, scratch = tape.sine[stage], tape.cosine[stage], tape.scratch
    wave_rate, d_pull, d_angle, d_wave_rate = scratch[0], scratch[1], scratch[2], scratch[3]
    n, count = d_force.shape
    for i in range(n):
        creep = model.creep[i] ** 2
        for p in range(count):
            square = state[n + i, p] ** 2 + creep
            steepness = model.friction[i, p] * creep / (square * math.sqrt(square))
            d_state[n + i, p] -= d_force[i, p] * steepness
        for p in range(count):
            d_state[i, p] -= d_force[i, p] * model.stiffness[i, p]
        for j in range(n):
            for p in range(count):
                d_state[n + j, p] -= d_force[i, p] * model.damping[i, j, p]
    for w in range(len(model.waves)):
        for p in range(count):
            wave_rate[p] = d_pull[p] = 0.0
        for i in range(n):
            k = model.waves[w, i]
            if k:
                for p in range(count):
                    wave_rate[p] += k * state[n + i, p]
                    d_pull[p] += k * d_force[i, p]
        for p in range(count):
            d_angle[p], d_wave_rate[p] = sine[w, p] * d_pull[p] * model.potential[w, p], 0.0
        for i in range(n):
            for j in range(n):
                for p in range(count):
                    inertia = model.wave_inertia[w, i, j, p]
                    d_momentum = d_pull[p] * state[n + i, p] - wave_rate[p] * d_force[i, p]
                    d_state[n + j, p] += cosine[w, p] * inertia * d_momentum
                for p in range(count):
                    inertia = model.wave_inertia[w, i, j, p]
                    momentum = inertia * state[n + j, p]
                    d_momentum = d_pull[p] * state[n + i, p] / 2 - wave_rate[p] * d_force[i, p]
                    d_angle[p] -= sine[w, p] * momentum * d_momentum
                    d_angle[p] -= cosine[w, p] * d_force[i, p] * inertia * acceleration[j, p]
                    d_wave_rate[p] -= cosine[w, p] * d_force[i, p] * momentum
        for i in range(n):
            k = model.waves[w, i]
            if k:
                for p in range(count):
                    d_state[i, p] += k * d_angle[p]
                for p in range(count):
                    d_state[n + i, p] += k * d_wave_rate[p]


@subroutine
def advance_back(
    model: Mechanisms,
    commands: Floats,
    tape: Tape,
    period: int,
    d_state: Floats,
    d_commands: Floats,
    scratch: Floats,
) -> None:
    """Turn `d_state` from that of the state reached into that of the state left, in place.

    Adds to `d_commands`. `scratch` is (6 n, particles). The clip at `top_rate` counts as absent.
    """
    n, m, count = model.gain.shape
    d_stage, d_end, d_force = scratch[: 2 * n], scratch[2 * n : 4 * n], scratch[4 * n : 5 * n]
    d_travel, d_drive = scratch[5 * n :], tape.force
    for i in range(n):
        for p in range(count):
            d_shown = d_state[2 * n + i, p] * (1 - model.smoothing[i, p])
            d_state[2 * n + i, p] -= d_shown
            d_state[n + i, p] += d_shown * (1 - model.averaging[i, p])
            d_travel[i, p] = d_shown * model.averaging[i, p] / model.period
        for p in range(count):
            d_state[i, p] += d_travel[i, p]
            d_drive[0, i, p] = d_drive[1, i, p] = 0.0
    seconds = model.period / model.substeps
    for substep in range(model.substeps - 1, -1, -1):
        for i in range(2 * n):
            for p in range(count):
                d_end[i, p], d_stage[i, p] = d_state[i, p], 0.0
        ahead = 0.0
        for number in range(3, -1, -1):
            stage = 4 * (period * model.substeps + substep) + number
            weight = STAGE_WEIGHTS[number] * seconds
            for i in range(n):
                for p in range(count):
                    d_force[i, p] = weight * d_end[n + i, p] + ahead * d_stage[n + i, p]
                for p in range(count):
                    d_stage[n + i, p] = weight * d_end[i, p] + ahead * d_stage[i, p]
                    d_stage[i, p] = 0.0
            solve(tape.mass[stage], d_force)
            _accelerate_back(model, tape, stage, d_force, d_stage)
            for i in range(2 * n):
                for p in range(count):
                    d_state[i, p] += d_stage[i, p]
            time = (substep + STAGE_TIMES[number]) / model.substeps
            for i in range(n):
                for p in range(count):
                    d_drive[0, i, p] += d_force[i, p]
                    d_drive[1, i, p] += d_force[i, p] * (time - 0.5)
            ahead = STAGE_TIMES[number] * seconds
    for i in range(n):
        for p in range(count):
            d_state[i, p] -= d_travel[i, p]
    d_mean, d_rise = tape.scratch[0], tape.scratch[1]
    for j in range(m):
        for p in range(count):
            d_mean[p] = d_rise[p] = 0.0
        for i in range(n):
            for p in range(count):
                d_mean[p] += model.gain[i, j, p] * d_drive[0, i, p]
                d_rise[p] += model.gain[i, j, p] * d_drive[1, i, p]
        for tap in range(len(commands)):
            for p in range(count):
                band = model.dead_band[j, p]
                inside = abs(commands[tap, j, p]) < abs(band)
                d_command = model.taps[0, tap, p] * d_mean[p] + model.taps[1, tap, p] * d_rise[p]
                d_commands[tap, j, p] += d_command * (1 - inside * math.copysign(1.0, band))
