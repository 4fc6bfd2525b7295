"""The linear law that holds the goal: the model's LQR, on the policy's own noisy features."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto.swing_up import constants
from bagpilot.learn.auto.swing_up.problem import Problem
from bagpilot.policy.network import OVERDRIVE, Inputs

_EPISODES, _PERIODS, _WARM_UP = 48, 30, 10
_SMALL = 0.05  # of typical sizes: starts and dither, for which the linear model holds
_RIDGE = 1e-6


def holding_laws(problem: Problem, inputs: Inputs, rng: np.random.Generator) -> list[Floats]:
    """(m, features) weights, from gentle to vigorous and from filtered to prompt.

    Each is the least-squares imitation of a regulator that knows the true state. That makes it
    estimate rates and allow for delay much as a Kalman filter would.
    """
    n, held = problem.n, (problem.balance.command - inputs.centre) / inputs.reach
    steady = np.r_[np.zeros(n), np.ones(n), np.tile(np.r_[np.zeros(2 * n), held], 3)]
    share = held / OVERDRIVE
    slope = inputs.reach * OVERDRIVE * (1 - share**2) ** 1.5  # of the policy's squashing
    laws = []
    for vigour in constants.VIGOURS:
        for features, commands in _regulated(problem, inputs, vigour, rng):
            table = features - steady
            table[:, n : 2 * n] = 0  # the cosines say nothing near the goal
            gram = table.T @ table + _RIDGE * len(table) * np.eye(len(steady))
            law = np.linalg.solve(gram, table.T @ commands).T / slope[:, None]
            laws.append(np.column_stack([law, share / np.sqrt(1 - share**2) - law @ steady]))
    return laws


def _regulated(
    problem: Problem, inputs: Inputs, vigour: float, rng: np.random.Generator
) -> list[tuple[Floats, Floats]]:
    """For each size of kicks, rows of the policy's features and the regulator's commands."""
    balance, n, m = problem.balance, problem.n, len(inputs.reach)
    gain = problem.regulator(vigour)[0]
    kicks = np.repeat(constants.KICKS, _EPISODES)[:, None] * problem.rate / np.sqrt(problem.unit)
    count, rest = len(kicks), np.r_[problem.goal, np.zeros(2 * n)]
    state = np.zeros((count, len(balance.transition)))
    size = np.r_[np.where(problem.angle, 1, problem.width), problem.rate, problem.rate]
    state[:, : 3 * n] = _SMALL * size * rng.standard_normal((count, 3 * n))
    memory, rows = np.zeros((count, inputs.memory_size)), []
    for _ in range(_WARM_UP + _PERIODS):
        errors = problem.fit.sensor_noise * rng.standard_normal((count, 3 * n))
        observations = problem.probe.observations(rest + state[:, : 3 * n] + errors)
        features, memory = inputs.features(memory, observations, balance.command + state[:, -m:])
        command = -state @ gain.T
        rows.append(np.hstack([features, command]))
        dither = _SMALL * inputs.reach * rng.standard_normal((count, m))
        state = state @ balance.transition.T + (command + dither) @ balance.control.T
        kick = kicks * rng.standard_normal((count, n))
        state[:, : 3 * n] += np.hstack([kick * problem.task.period / 2, kick, kick])
    tables = np.stack(rows[_WARM_UP:], axis=1).reshape(
        len(constants.KICKS), _EPISODES * _PERIODS, -1
    )
    return [(table[:, :-m], table[:, -m:]) for table in tables]
