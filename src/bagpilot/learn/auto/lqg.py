"""Offset-free linear-quadratic-Gaussian control: many designs at once, from their tunings.

A Kalman filter estimates the state and a constant disturbance of each output. It is told the
command really applied, so nothing winds up. From the disturbances, the set points and their rates
follows the steady motion that leaves no error, and a regulator steers toward that motion.

Every quantity of the controller is a matrix that makes it from the policy's columns: its inputs,
its rounding and its state. See `StateSpacePolicy`.
"""

from __future__ import annotations

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.goal import as_previous, linearised
from bagpilot.learn.auto.linear_model import LinearModel, command_scale
from bagpilot.learn.auto.selection import Selection
from bagpilot.task.expressions import Expression

Tuning = dict[str, Floats]
"""For each name in `constants.TUNING`, a (designs, values) array of positive numbers."""


def riccati(a: Floats, b: Floats, q: Floats, r: Floats, periods: int) -> Floats:
    """The cost to go of at least so many periods, for stacks of (a, b, q, r), by doubling.

    Unlike SciPy's solver it takes stacks, and modes that no command can steer.
    """
    g, p, eye = b @ np.linalg.inv(r) @ _t(b), q, np.eye(a.shape[-1])
    for _ in range(periods.bit_length()):
        inverse = np.linalg.inv(eye + g @ p)
        ahead = inverse @ a
        a, g, p = a @ ahead, g + a @ inverse @ g @ _t(a), p + _t(a) @ p @ ahead
        if np.abs(a).max() < 1e-4:
            break
    return np.asarray(p + _t(p)) / 2


class Designer:
    """Makes the arrays of `StateSpacePolicy` for one linear model."""

    def __init__(self, selection: Selection, plant: LinearModel) -> None:
        task, goal, names = selection.task, selection.goal, selection.task.observation_names
        self.plant, self.task, self._periods = plant, task, 2 * selection.model.horizon
        turning = np.flatnonzero(goal.space.angles)
        self.angles = {names[at]: float(goal.centre[at]) for at in turning}
        self.features = {f"error__{index}": text for index, text in enumerate(goal.errors)}
        self._moving: list[int] = []  # the errors whose set points may move
        self._fastest: list[float] = []
        if goal.errors:
            slopes = linearised(task, goal.errors, goal.centre, goal.space.scale)[1]
            weights = 1 / task.outcome.tolerances
            self._add_rates(selection)
        else:
            slopes, weights = goal.whitening, np.ones(goal.whitening.shape[1])
        # The errors are scaled to be about as large as the outputs.
        of_outputs = (slopes * weights)[plant.outputs].T * plant.scale
        size = np.linalg.norm(of_outputs, 2) or 1.0
        self._of_outputs, self._error_weights = of_outputs / size, weights / size
        self._whitened = slopes / size, goal.centre
        count, width = len(plant.outputs), task.actions.width
        self.sizes = {"": 1, "output": count, "command": width, "error": len(goal.errors)}
        self._steady = self._steady_motion()

    def _add_rates(self, selection: Selection) -> None:
        """Features for each moving set point: its change, its rate, and that rate looking ahead."""
        task, names, plant = self.task, self.task.observation_names, self.plant
        moved = {names[output] for output in plant.outputs}
        left, reached = selection.samples.columns(task)
        changes, rates, leads = {}, {}, {}
        for index, (name, track) in enumerate(task.spec.track.items()):
            reads = Expression(track.to).names
            if reads and reads <= set(names) - moved and name in left:
                change, rate = f"change__{name}", f"rate__{name}"
                changes[change] = f"({track.to}) - ({as_previous(track.to, reads)})"
                # A change out of the blue is a step, which has no rate.
                rates[rate] = f"{change} if abs({change}) < 9 * abs(prev.{change}) else 0"
                leads[f"lead__{name}"] = f"{rate} + {plant.delay!r} * ({rate} - prev.{rate})"
                self._moving.append(index)
                self._fastest.append(np.abs(reached[name] - left[name]).max() + 1e-12)
        self.features |= changes | rates | leads

    def _steady_motion(self) -> Floats:
        """[x, u] along a parabola, from [disturbances, error offsets, their two derivatives, 1].

        The errors are `_of_outputs` @ y + offsets. Where they cannot all be zero, or leave
        something open, least squares decides.
        """
        plant, (errors, count) = self.plant, self._of_outputs.shape
        size, width = plant.b.shape
        # A state of constant y and u; and what their derivatives add to its older entries.
        held = plant.readings * count
        level = np.zeros((size + width, count + width))
        level[:held, :count] = np.tile(np.eye(count), (plant.readings, 1))
        level[held:, count:] = np.tile(np.eye(width), ((size - held) // width + 1, 1))
        ages = np.r_[np.arange(held) // count, np.arange(size - held) // width + 1, [0] * width]
        lag, bend = -ages[:, None] * level, ages[:, None] ** 2 / 2 * level
        step, y = np.hstack([plant.a, plant.b])[:count], np.eye(count, count + width)
        firm = 1 / (constants.PRECISION * plant.change[:, None])
        # What is left open goes to the outputs rather than the commands, whose range is scarce.
        loose = constants.PRECISION * np.diag([0.1] * count + [1.0] * width)
        inverse = np.linalg.pinv(
            np.vstack([firm * (y - step @ level), self._of_outputs @ y, loose])
        )
        of_push, of_offset = inverse[:, :count] * firm.T, -inverse[:, count : count + errors]
        of_slope, of_bend = of_push @ (step @ lag - y), of_push @ (step @ bend - y / 2)
        ramp = level @ of_slope + lag
        parabola = ramp @ of_slope + level @ of_bend + bend
        moving = [motion @ of_offset for motion in (level, ramp, parabola)]
        return np.hstack([level @ of_push, *moving, level @ of_push @ plant.c[:count, None]])

    def design(self, tuning: Tuning) -> tuple[Floats, Floats, Floats]:
        """`limits` and `weights`, each with a first axis for the designs, and `start`."""
        plant, task, (errors, count) = self.plant, self.task, self._of_outputs.shape
        (size, width), designs, moving = plant.b.shape, len(tuning["effort"]), len(self._moving)
        middle, half = (column[:, None] for column in command_scale(task))
        tracked = self.sizes["error"]
        widths = [len(task.observation_names), tracked, moving, moving, moving, width, 1, width]
        widths += [size, count, moving, width]
        columns = np.split(np.eye(sum(widths)), np.cumsum(widths)[:-1])
        seen, error, _, rate, lead, applied, one, rounding, x, d, speed, pushed = columns

        y = (seen[plant.outputs] - plant.centre[:, None] * one) / plant.scale[:, None]
        sent = (applied - middle * one) / half
        ahead = plant.a @ x + plant.b @ (sent - pushed) + plant.c[:, None] * one
        ahead[:count] += d
        estimate = np.vstack([ahead, d]) + self._observer(tuning) @ (y - ahead[:count])
        if tracked:
            error = self._error_weights[:, None] * error
        else:
            error = self._whitened[0].T @ (seen - self._whitened[1][:, None] * one)
        # The error's offset moves against its set point.
        into = -np.eye(errors)[:, self._moving] * self._error_weights[:, None]
        gained = _share(tuning["rate filter"]) * (rate - speed)
        speed = speed + gained
        offsets = np.broadcast_to(error - self._of_outputs @ y, (designs, *error.shape))
        ones = np.broadcast_to(one, (designs, *one.shape))
        ramp = _share(tuning["rate gain"]) * into @ speed
        bend = _share(tuning["acceleration gain"]) * into @ gained
        known = [estimate[:, size:], offsets, ramp + bend / 2, bend, ones]
        steady = self._steady @ np.concatenate(known, axis=1)
        u = steady[:, size:] - self._regulator(tuning) @ (estimate[:, :size] - steady[:, :size])

        # Dry friction is met by a push the way that speed needs one.
        way = self._steady[size:, count + errors : count + 2 * errors] @ into
        creep = np.array(self._fastest) * tuning["creep"]
        way /= np.linalg.norm(way, axis=0) + 1e-12
        push = tuning["friction"][:, None] * (way / creep[:, None]) @ lead
        command = middle * one + half * (u + push) + _share(tuning["carry"]) * rounding
        weights = _t(np.concatenate([command, estimate, speed, push], axis=1))
        clipped = tuning["error limit"] / self._error_weights[:tracked]
        limits = np.hstack([clipped, np.tile(self._fastest, (designs, 2)), creep])

        past = np.tile(sent, ((size - plant.readings * count) // width, 1))
        start = np.vstack([np.tile(y, (plant.readings, 1)), past, 0 * d, 0 * rate, 0 * pushed])
        return limits, weights, start.T[: sum(widths[:7])]

    def _regulator(self, tuning: Tuning) -> Floats:
        """(designs, width, states). Its input is the command's change, which is what costs."""
        plant, count = self.plant, len(self.plant.outputs)
        eye, held = np.eye(len(plant.a)), plant.readings * count
        y, last = eye[:count], eye[held : held + plant.b.shape[1]]
        terms = [
            (self._of_outputs @ y, tuning["error"] if self.sizes["error"] else tuning["goal"]),
            (y, tuning["output"]),
            ((y - eye[count : 2 * count]) / plant.change[:, None], tuning["damping"]),
            (last, tuning["command"]),
        ]
        q = sum(rows.T @ (weights[:, :, None] * rows) for rows, weights in terms)
        r = tuning["effort"][:, :, None] * np.eye(len(last))
        # Discounted a little, since some modes cannot be steered.
        a, b = (np.sqrt(1 - 1 / self._periods) * m for m in (plant.a + plant.b @ last, plant.b))
        p = riccati(a, b, np.asarray(q), r, self._periods)
        return np.asarray(np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a) - last)

    def _observer(self, tuning: Tuning) -> Floats:
        """(designs, states and disturbances, outputs): the Kalman filter's gains."""
        plant, count, size = self.plant, len(self.plant.outputs), len(self.plant.a)
        a, eye = np.eye(size + count), np.eye(size + count)
        a[:size, :size], a[:count, size:] = plant.a, np.eye(count)
        # A constant load on the command, as the outputs feel it.
        load = plant.effects.sum(axis=1)
        deviations = np.sqrt(plant.noise)
        sources = [
            (eye[:, :size] @ plant.b, tuning["command noise"]),
            (eye[:, :count] * deviations, tuning["output noise"]),
            (eye[:, size:] @ load, tuning["load drift"]),
            (eye[:, size:] * deviations, tuning["output drift"]),
        ]
        q = sum((columns * weights[:, None]) @ columns.T for columns, weights in sources)
        r = (tuning["sensor noise"] * plant.noise)[:, :, None] * np.eye(count)
        p = riccati(a.T, eye[:, :count], np.asarray(q), r, self._periods)
        return _t(np.asarray(np.linalg.solve(p[:, :count, :count] + r, p[:, :count])))


def _share(odds: Floats) -> Floats:
    """From (designs, 1) odds to factors between 0 and 1, shaped to scale matrices."""
    return np.asarray(odds / (1 + odds))[:, :, None]


def _t(matrices: Floats) -> Floats:
    return np.swapaxes(matrices, -1, -2)
