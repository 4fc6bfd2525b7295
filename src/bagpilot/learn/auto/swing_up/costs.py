"""What the gradient descends: the cost of each particle's episode, and its derivatives."""

import math
from collections.abc import Callable

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto.swing_up import constants
from bagpilot.learn.auto.swing_up.kernels import Singles, Trace
from bagpilot.learn.auto.swing_up.problem import Problem

Cost = Callable[[Trace, Floats, Trace], Floats]
"""From a trace and its (n, particles) goals, to each particle's cost. Adds its derivatives."""


def goal_errors(problem: Problem, trace: Trace, targets: Floats) -> Singles:
    """(periods, 2 n, particles): of the positions and rates reached."""
    errors = trace.states[1:, : 2 * problem.n].astype(np.float32)
    errors[:, : problem.n] -= targets.astype(np.float32)
    for joint in np.flatnonzero(problem.angle):
        errors[:, joint] -= math.tau * np.rint(errors[:, joint] / math.tau)
    return errors


class ShapedCost:
    """The distance from the goal, the nearness of limits, and the command's size and travel.

    The distance has three parts. A wide bowl leads up, and flattens so that a swing away from the
    goal costs little. The regulator's cost to go leads into the thin set of states from which
    it can catch the mechanism. A narrow bowl asks for the task's tolerances.
    """

    def __init__(
        self, problem: Problem, travel: float, barrier: float = constants.BARRIER[1]
    ) -> None:
        self.problem, self._travel = problem, travel * problem.unit
        self._barrier = barrier
        wide = np.r_[problem.placed / problem.width**2, ~problem.placed * 0.1 / problem.rate**2]
        least = np.where(problem.angle, 0.1, 0.05 * problem.width)  # finer gives no gradient
        narrow = np.r_[(2 * np.maximum(problem.tolerance, least)) ** -2.0, np.zeros(problem.n)]
        self._bowls = np.array([wide, narrow], np.float32)
        self._basin = problem.basin.astype(np.float32)
        goal = np.r_[problem.goal, np.zeros(problem.n)]
        self._margins = constants.MARGIN * np.abs(problem.limits - goal)

    def __call__(self, trace: Trace, targets: Floats, d: Trace) -> Floats:
        states = self._of_states(trace, targets, d)
        return states + self._of_limits(trace, d) + self._of_drives(trace, d)

    def _of_states(self, trace: Trace, targets: Floats, d: Trace) -> Floats:
        errors = goal_errors(self.problem, trace, targets)
        late = np.linspace(0, 1, len(errors), dtype=np.float32)[:, None] ** 2
        depths = np.stack([np.ones_like(late), constants.PRECISION * late], axis=1)
        nearness = 1 / (1 + self._bowls @ (errors * errors))
        d_errors = self._bowls.T @ (depths * nearness * nearness) * errors
        mapped, weight = self._basin @ errors, constants.BASIN * late
        to_go = 1 + (mapped * mapped).sum(axis=1)
        d_errors += self._basin.T @ (mapped * (weight / to_go)[:, None])
        d.states[1:, : errors.shape[1]] += 2 * d_errors
        cost = (depths * (1 - nearness)).sum(axis=1) + weight * np.log(to_go)
        return np.asarray(cost.sum(axis=0, dtype=float))

    def _of_limits(self, trace: Trace, d: Trace) -> Floats:
        """A square that begins at the margin, and goes on as a line well past the limit."""
        cost, limits = np.zeros(trace.states.shape[2]), self.problem.limits
        for side, axis in np.argwhere(np.isfinite(limits)):
            outward = (2 * side - 1) / self._margins[side, axis]
            depth = np.maximum((trace.states[1:, axis] - limits[side, axis]) * outward + 1, 0)
            slope = np.minimum(depth, 2)
            cost += self._barrier * (slope * (2 * depth - slope)).sum(axis=0)
            d.states[1:, axis] += 2 * self._barrier * outward * slope
        return cost

    def _of_drives(self, trace: Trace, d: Trace) -> Floats:
        drives = trace.drives
        root = 1 / np.sqrt(1 + drives * drives)
        shares = drives * root
        changes = np.diff(shares, axis=0)
        sizes = np.sqrt(changes * changes + constants.JITTER**2)
        d_shares, d_changes = 2 * constants.EFFORT * shares, self._travel * changes / sizes
        d_shares[1:] += d_changes
        d_shares[:-1] -= d_changes
        d.drives[:] += d_shares * root * root * root + 2 * constants.SATURATION * drives
        effort = constants.EFFORT * shares * shares + constants.SATURATION * drives * drives
        return np.asarray(effort.sum(axis=(0, 1)) + self._travel * sizes.sum(axis=(0, 1)))
