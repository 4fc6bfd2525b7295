"""What the policy reads: from the task's observations, and from a mechanism's state in training."""

import math

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.learn.auto.swing_up import constants
from bagpilot.learn.auto.swing_up.kernels import Wiring
from bagpilot.learn.auto.swing_up.problem import NoSwingUp, Problem
from bagpilot.policy.network import Inputs

_POINTS = 200  # made-up states, from which the readout is solved
_MOST_FILTER_GAIN = 0.5  # beyond which a filter only repeats its input


def design_inputs(problem: Problem, rng: np.random.Generator) -> tuple[Inputs, Wiring]:
    """Both give the same features."""
    task, placed = problem.task, problem.placed
    place_scale = np.where(problem.angle, 1.0, 2 / problem.width)
    change_scale = placed / (problem.rate * task.period * place_scale)
    place_scale = place_scale * placed
    angles, readout, rate_scale = _readout(problem, place_scale, rng)
    gain = min(-math.expm1(-1 / (constants.FILTER * problem.unit)), _MOST_FILTER_GAIN)
    commands = problem.centre, problem.reach
    limits = np.array(task.command_limits.change), np.sort(task.actions.table.T).copy()
    return (
        Inputs(angles, readout, change_scale, np.array(gain), *commands),
        Wiring(problem.angle, place_scale, change_scale, rate_scale, gain, *commands, *limits),
    )


def _readout(
    problem: Problem, place_scale: Floats, rng: np.random.Generator
) -> tuple[Ints, Floats, Floats]:
    """`Inputs.angles`, `Inputs.readout` and `Wiring.rate_scale`.

    Observations may be shifted, scaled or mixed, or the cosine and sine of an angle.
    """
    probe, n, angle = problem.probe, problem.n, problem.angle
    offsets, rates = rng.uniform(-1, 1, (2, _POINTS, n)) * [[problem.width], [problem.rate]]
    states = np.hstack([problem.goal + offsets, rates, rates])
    observations = probe.observations(states, problem.set_points[:_POINTS])
    angles = probe.observed_angles
    waves = np.hstack([np.sin(observations[:, angles]), np.cos(observations[:, angles])])
    observations[:, angles] = 0
    read = np.column_stack([observations, waves, np.ones(_POINTS)])
    wanted = np.hstack(
        [
            np.where(angle, np.sin(offsets), offsets * place_scale),
            np.where(angle, np.cos(offsets), 1),
            rates / problem.rate,
            (problem.targets[:_POINTS] - problem.goal) * place_scale,
        ]
    )
    size = np.abs(read).max(axis=0) + 1e-300
    readout = np.linalg.lstsq(read / size, wanted, rcond=1e-9)[0]
    readout = np.where(np.abs(readout) < 1e-9, 0, readout) / size[:, None]
    exact = np.abs(read @ readout - wanted).max(axis=0) < 1e-3
    if not (exact[: 2 * n].all() and exact[3 * n :].all()):
        raise NoSwingUp("a position or its set point is not observed")
    return angles, readout * exact, exact[2 * n : 3 * n] / problem.rate
