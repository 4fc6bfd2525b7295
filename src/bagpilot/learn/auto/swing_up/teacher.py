"""Value iteration for a single pendulum, as a teacher of the network.

A gradient improves a swing, but never reverses it: it cannot see that the other way round is
shorter. With one joint the state fits on a grid, and planning by values sees every way.
"""

import math

import numpy as np
from scipy.sparse import csr_matrix

from bagpilot.arrays import Floats
from bagpilot.learn.auto.swing_up.kernels import Trace
from bagpilot.learn.auto.swing_up.problem import Problem
from bagpilot.model.rigid_body.dynamics import Tape, advance
from bagpilot.policy.network import OVERDRIVE, squash

_ANGLES, _RATES, _LEVELS = 90, 81, 5
TOP_RATE = 2.5  # in typical rates; a fall from the top ends at 2
_STEP, _LOOK_AHEAD = 0.2, 25.0  # in time units: of a decision, and of the discount
_FIRM = 0.2  # of the command's median effect on the value: beyond it, all choices matter alike


class Teacher:
    """A cost: the distance from the best command, wherever the choice matters.

    It knows no delay, which refining then allows for.
    """

    def __init__(self, problem: Problem) -> None:
        self._goal, self._top = problem.goal[0], TOP_RATE * problem.rate[0]
        angles = self._goal + np.arange(_ANGLES) * math.tau / _ANGLES
        grid = np.meshgrid(
            np.linspace(-1, 1, _LEVELS),
            angles,
            np.linspace(-self._top, self._top, _RATES),
            indexing="ij",
        )
        shares, angle, rate = (axis.ravel() for axis in grid)
        # With several commands, all push the same way.
        self._signs = np.sign(problem.balance.authority[0])
        commands = problem.centre + shares[:, None] * self._signs * problem.reach
        periods = max(1, round(_STEP * problem.unit))
        left = np.array([angle, rate, rate])
        reached = _held(problem, left, commands, periods)
        rewards, over = problem.probe.outcome(left.T, reached.T, commands)
        step = periods / problem.unit
        discount = math.exp(-step / _LOOK_AHEAD)
        rewards = np.where(over, rewards.min() / (1 - discount), rewards)
        following = self._interpolation(*reached[:2]).multiply(discount * ~over[:, None]).tocsr()
        values = np.zeros(_ANGLES * _RATES)
        for _ in range(round(1.5 * _LOOK_AHEAD / step)):
            worth = (rewards + following @ values).reshape(_LEVELS, -1)
            values = worth.max(axis=0)
        effect = np.ptp(worth, axis=0)
        self._best = np.linspace(-1, 1, _LEVELS)[worth.argmax(axis=0)]
        self._weight = np.minimum(effect / (_FIRM * np.quantile(effect, 0.75) + 1e-300), 1)

    def __call__(self, trace: Trace, targets: Floats, d: Trace) -> Floats:
        """As `ShapedCost`. The derivative leaves the squashing out, so it never vanishes."""
        around = self._interpolation(trace.states[:-1, 0].ravel(), trace.states[:-1, 1].ravel())
        best, weight = (
            (around @ table).reshape(len(trace.drives), 1, -1)
            for table in (self._best, self._weight)
        )
        miss = OVERDRIVE * squash(trace.drives) - best * self._signs[:, None]
        d.drives[:] += weight * miss
        return np.asarray((weight * miss * miss).sum(axis=(0, 1)))

    def _interpolation(self, angles: Floats, rates: Floats) -> csr_matrix:
        """(states, grid points): bilinear weights."""
        row, up = np.divmod((np.nan_to_num(angles) - self._goal) * (_ANGLES / math.tau), 1)
        place = (np.nan_to_num(rates) / self._top + 1) * (_RATES - 1) / 2
        column, right = np.divmod(np.clip(place, 0, _RATES - 1.001), 1)
        points = (row[:, None] + [0, 0, 1, 1]) % _ANGLES * _RATES + column[:, None] + [0, 1, 0, 1]
        weights = np.column_stack(
            [(1 - up) * (1 - right), (1 - up) * right, up * (1 - right), up * right]
        )
        layout = weights.ravel(), points.astype(int).ravel(), np.arange(0, weights.size + 1, 4)
        return csr_matrix(layout, shape=(len(angles), _ANGLES * _RATES))


def _held(problem: Problem, states: Floats, commands: Floats, periods: int) -> Floats:
    """Where (3, count) states lead in the likeliest model, under (count, m) commands."""
    model = problem.fit.library.mechanisms(problem.fit.weights[None], most_taps=1)
    model = model.take(np.zeros(len(commands), int))
    tape, push, sent = Tape.of(model), np.zeros((2, 1, len(commands))), commands.T[None].copy()
    for _ in range(periods):
        states, left = np.empty_like(states), states
        advance(model, left, sent, push, tape, 0, states)
    return states
