"""A mechanism near an equilibrium: where that is, how it moves there, and the law that holds it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_discrete_are

from bagpilot.arrays import Floats
from bagpilot.model.rigid_body.dynamics import Mechanisms, Tape, advance

_NUDGE = 1e-5
_NEWTON_STEPS = 6


class Equilibrium(NamedTuple):
    """z' = transition z + control u, in departures from it.

    z is the state's 3 n numbers and then the commands of `taps` earlier periods, oldest first.
    """

    pose: Floats  # (n,)
    command: Floats  # (m,)
    transition: Floats
    control: Floats
    stiffness: Floats  # (n, n): each acceleration's derivative by each position
    authority: Floats  # (n, m): and by each command

    @classmethod
    def near(cls, model: Mechanisms, pose: Floats, command: Floats, scale: Floats) -> "Equilibrium":
        """The nearest, in units of `scale` (n + m,), of one particle. Dry friction is left out."""
        n, m, _ = model.gain.shape
        model = model._replace(friction=0 * model.friction, dead_band=0 * model.dead_band)
        taps, point = model.taps.shape[1], np.r_[pose, command]
        for _ in range(_NEWTON_STEPS):
            pose, command = point[:n], point[n:]
            held = np.r_[pose, np.zeros(2 * n), np.tile(command, taps)]
            drift, slopes = _linearised(model, held)
            by_command = slopes[n : 2 * n, 3 * n :].reshape(n, taps, m).sum(axis=1)
            by_point = np.hstack([slopes[n : 2 * n, :n], by_command])
            point = (
                point - scale * np.linalg.lstsq(by_point * scale, drift[n : 2 * n], rcond=1e-6)[0]
            )
        size = len(held)
        step = np.zeros((size, size + m))
        step[: 3 * n, : 3 * n], step[: 3 * n, 3 * n + m :] = slopes[:, : 3 * n], slopes[:, 3 * n :]
        step[3 * n :, 3 * n + m :] = np.eye(taps * m)
        by_point /= model.period
        return cls(pose, command, step[:, :size], step[:, size:], by_point[:, :n], by_point[:, n:])

    def regulator(self, state_scale: Floats, command_scale: Floats) -> tuple[Floats, Floats]:
        """The LQR's (m, z) gain, for which errors of these sizes cost alike. u = -gain z.

        Also the cost to go, as a quadratic form.
        """
        cost = np.zeros(len(self.transition))
        cost[: len(state_scale)] = state_scale**-2.0
        effort = np.diag(command_scale**-2.0)
        # A slight discount keeps the equation solvable where a joint cannot be steered.
        transition, control = 0.9999 * self.transition, self.control
        value = solve_discrete_are(transition, control, np.diag(cost), effort)
        return np.linalg.solve(
            effort + control.T @ value @ control, control.T @ value @ transition
        ), value


def _linearised(model: Mechanisms, point: Floats) -> tuple[Floats, Floats]:
    """The state reached from `point` (a state, then commands), and its derivatives by that."""
    n, m, _ = model.gain.shape
    points = point[:, None] + _NUDGE * np.eye(len(point), len(point) + 1)
    copies = model.take(np.zeros(points.shape[1], int))
    reached, push = np.empty_like(points[: 3 * n]), np.zeros((2, n, points.shape[1]))
    commands = points[3 * n :].reshape(-1, m, points.shape[1])
    advance(copies, points[: 3 * n], commands, push, Tape.of(copies), 0, reached)
    return reached[:, -1], (reached[:, :-1] - reached[:, -1:]) / _NUDGE
