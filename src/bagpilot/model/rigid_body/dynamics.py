"""One period of many mechanisms, each with coefficients of its own.

    M(q) a = gain u + bias - Coriolis(q, v) - dV/dq - damping v - friction sign(v) - stiffness q

The mass matrix M and the potential V are sums of waves, sin(k . q + phase); the Coriolis forces
follow from M. A state is the n positions q, their rates v, and what the rates' sensors show.

Unlike the package's other arrays, these have the sample (the particle) as their LAST axis: the
innermost loops then run on the processor's vector units.
"""

import math
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.compiling import kernel, subroutine

# Classical Runge-Kutta: when in the period each stage lies, and its weight.
STAGE_TIMES = (0.0, 0.5, 0.5, 1.0)
STAGE_WEIGHTS = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
# A pivot of the mass matrix is kept above this share of the joint's mean inertia.
_LEAST_PIVOT = 1e-3


class Mechanisms(NamedTuple):
    """n joints and m commands, in radians, seconds and the signals' own units."""

    period: float
    substeps: int  # of the integration, in a period
    waves: Floats  # (waves, n + 1): k, and the phase
    creep: Floats  # (n,): the rate at which dry friction has 70% of its strength
    top_rate: Floats  # (n,)
    inertia: Floats  # (n, n, particles): the constant part of M
    wave_inertia: Floats  # (waves, n, n, particles)
    potential: Floats  # (waves, particles)
    damping: Floats  # (n, n, particles)
    friction: Floats  # (n, particles)
    stiffness: Floats  # (n, particles)
    bias: Floats  # (n, particles)
    gain: Floats  # (n, m, particles)
    dead_band: Floats  # (m, particles)
    # Delay and lag. Within a period the drive is a line in time; these are the shares of past
    # commands, oldest first, in its mean and in its rise over the period.
    taps: Floats  # (2, taps, particles)
    # A rate's sensor blends in the mean rate over the period, and then its own last reading.
    averaging: Floats  # (n, particles)
    smoothing: Floats  # (n, particles)

    def take(self, particles: Ints) -> "Mechanisms":
        own = (values.take(particles, axis=-1) for values in self[5:])
        return Mechanisms(*self[:5], *own)


def mass_matrices(model: Mechanisms, positions: Floats) -> Floats:
    """(particles, n, n), at (n, particles) positions."""
    sines = np.sin(model.waves[:, :-1] @ positions + model.waves[:, -1:])
    return np.asarray(model.inertia.T + np.einsum("wp,wijp->pij", sines, model.wave_inertia))


class Tape(NamedTuple):
    """What each Runge-Kutta stage computed, kept for the gradient. The first axis is the stage."""

    state: Floats  # (stages, 2 n, particles)
    acceleration: Floats  # (stages, n, particles)
    mass: Floats  # (stages, n, n, particles): factored as L D L'
    sine: Floats  # (stages, waves, particles)
    cosine: Floats
    scratch: Floats  # (4, particles)
    force: Floats  # (2, n, particles): the drive's mean and rise

    @classmethod
    def of(cls, mechanisms: Mechanisms, periods: int = 1) -> "Tape":
        waves, n, _, count = mechanisms.wave_inertia.shape
        shapes = (2 * n,), (n,), (n, n), (waves,), (waves,)
        stages = (np.zeros((4 * mechanisms.substeps * periods, *shape, count)) for shape in shapes)
        return cls(*stages, scratch=np.zeros((4, count)), force=np.zeros((2, n, count)))  # type: ignore[misc]


@subroutine
def wrapped(angle: float) -> float:
    return angle - math.tau * np.floor(angle / math.tau + 0.5)


@subroutine
def sine_and_cosine(angle: float) -> tuple[float, float]:
    """To 1e-9, by the half angle's series. The library's own do not vectorise."""
    half = wrapped(angle) / 2
    x = half * half
    sine = 1 - x / 72 * (1 - x / 110 * (1 - x / 156))
    sine = half * (1 - x / 6 * (1 - x / 20 * (1 - x / 42 * sine)))
    cosine = 1 - x / 56 * (1 - x / 90 * (1 - x / 132 * (1 - x / 182)))
    cosine = 1 - x / 2 * (1 - x / 12 * (1 - x / 30 * cosine))
    return 2 * sine * cosine, 1 - 2 * sine * sine


@subroutine
def solve(mass: Floats, values: Floats) -> None:
    """Divide `values` (n, particles) by the factored mass matrix, in place."""
    n, count = values.shape
    for i in range(n):
        for j in range(i):
            for p in range(count):
                values[i, p] -= mass[i, j, p] * values[j, p]
    for i in range(n - 1, -1, -1):
        for p in range(count):
            values[i, p] /= mass[i, i, p]
        for j in range(i + 1, n):
            for p in range(count):
                values[i, p] -= mass[j, i, p] * values[j, p]


@subroutine
def _accelerate(model: Mechanisms, tape: Tape, stage: int, time: float) -> None:
    """The accelerations in a stage's state, at a share `time` of the period."""
    state, force, mass = tape.state[stage], tape.acceleration[stage], tape.mass[stage]
    sine, cosine, drive = tape.sine[stage], tape.cosine[stage], tape.force
    wave_rate, pull = tape.scratch[0], tape.scratch[1]
    n, count = force.shape
    for i in range(n):
        creep = model.creep[i] ** 2
        for p in range(count):
            rate = state[n + i, p]
            force[i, p] = (
                drive[0, i, p]
                + drive[1, i, p] * (time - 0.5)
                + model.bias[i, p]
                - model.stiffness[i, p] * state[i, p]
                - model.friction[i, p] * rate / math.sqrt(rate * rate + creep)
            )
        for j in range(n):
            for p in range(count):
                force[i, p] -= model.damping[i, j, p] * state[n + j, p]
                mass[i, j, p] = model.inertia[i, j, p]
    for w in range(len(model.waves)):
        phase = model.waves[w, n]
        for p in range(count):
            sine[w, p], wave_rate[p], pull[p] = phase, 0.0, -model.potential[w, p]
        for i in range(n):
            k = model.waves[w, i]
            if k:
                for p in range(count):
                    sine[w, p] += k * state[i, p]
                    wave_rate[p] += k * state[n + i, p]
        for p in range(count):
            sine[w, p], cosine[w, p] = sine_and_cosine(sine[w, p])
        for i in range(n):
            for j in range(n):
                for p in range(count):
                    momentum = model.wave_inertia[w, i, j, p] * state[n + j, p]
                    force[i, p] -= cosine[w, p] * wave_rate[p] * momentum
                    pull[p] += momentum * state[n + i, p] / 2
                for p in range(count):
                    mass[i, j, p] += sine[w, p] * model.wave_inertia[w, i, j, p]
        for i in range(n):
            k = model.waves[w, i]
            if k:
                for p in range(count):
                    force[i, p] += k * cosine[w, p] * pull[p]
    for j in range(n):
        for p in range(count):
            mass[j, j, p] = max(mass[j, j, p], _LEAST_PIVOT * model.inertia[j, j, p])
        for i in range(j + 1, n):
            for p in range(count):
                mass[i, j, p] /= mass[j, j, p]
            for other in range(j + 1, n):
                for p in range(count):
                    mass[i, other, p] -= mass[i, j, p] * mass[j, other, p]
    solve(mass, force)


@kernel
def advance(
    model: Mechanisms,
    state: Floats,
    commands: Floats,
    push: Floats,
    tape: Tape,
    period: int,
    reached: Floats,
) -> None:
    """Write the state after one period into `reached`, and the stages into the tape's `period`.

    States are (3 n, particles). `commands` is (taps, m, particles), the present one last.
    `push` is (2, n, particles): the mean and the rise of a disturbing force.
    """
    n, m, count = model.gain.shape
    drive, stages, accelerations = tape.scratch[0], tape.state, tape.acceleration
    for part in range(2):
        for i in range(n):
            for p in range(count):
                tape.force[part, i, p] = push[part, i, p]
        for j in range(m):
            for p in range(count):
                drive[p] = 0.0
            for tap in range(len(commands)):
                for p in range(count):
                    command, band = commands[tap, j, p], model.dead_band[j, p]
                    lost = min(max(command, -abs(band)), abs(band)) * math.copysign(1.0, band)
                    drive[p] += model.taps[part, tap, p] * (command - lost)
            for i in range(n):
                for p in range(count):
                    tape.force[part, i, p] += model.gain[i, j, p] * drive[p]
    for i in range(2 * n):
        for p in range(count):
            reached[i, p] = state[i, p]
    seconds = model.period / model.substeps
    for substep in range(model.substeps):
        first = 4 * (period * model.substeps + substep)
        for i in range(2 * n):
            for p in range(count):
                stages[first, i, p] = reached[i, p]
        for number in range(4):
            stage, weight = first + number, STAGE_WEIGHTS[number] * seconds
            _accelerate(model, tape, stage, (substep + STAGE_TIMES[number]) / model.substeps)
            for i in range(2 * n):
                slope = stages[stage, n + i] if i < n else accelerations[stage, i - n]
                for p in range(count):
                    reached[i, p] += weight * slope[p]
                if number < 3:
                    ahead = STAGE_TIMES[number + 1] * seconds
                    for p in range(count):
                        stages[stage + 1, i, p] = stages[first, i, p] + ahead * slope[p]
        for i in range(n):
            top = model.top_rate[i]
            for p in range(count):
                reached[n + i, p] = min(max(reached[n + i, p], -top), top)
    for i in range(n):
        for p in range(count):
            rate, mean_rate = reached[n + i, p], (reached[i, p] - state[i, p]) / model.period
            shown = rate + model.averaging[i, p] * (mean_rate - rate)
            reached[2 * n + i, p] = shown + model.smoothing[i, p] * (state[2 * n + i, p] - shown)
