"""What the task wants of a mechanism, found by asking its own reward and termination."""

from itertools import compress

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model import Model
from bagpilot.model.outputs import shortest
from bagpilot.model.rigid_body.simulator import Simulator

_SEARCH_ROUNDS, _SEARCH_POINTS = 12, 400
_PROBES = 400  # along each axis, for a limit
_NUDGE = 1e-4


class Probe:
    """The task's signals and outcome in any (rows, 3 n) states of a mechanism."""

    def __init__(self, model: Model, simulator: Simulator) -> None:
        self.model, self.task, self.simulator = model, model.task, simulator
        self.defaults = np.array([signal.initial for signal in self.task.set_points.values()])

    def signals(self, states: Floats, set_points: Floats | None = None) -> dict[str, Floats]:
        """Those that need no past and no command."""
        columns = self.model.outputs.columns(self.simulator.outputs_of(states))
        levels = np.tile(self.defaults, (len(states), 1)) if set_points is None else set_points
        columns.update(zip(self.task.set_points, levels.T, strict=True))
        return self.task.derivation.batch(columns, {}, len(states))

    def observations(self, states: Floats, set_points: Floats | None = None) -> Floats:
        """(rows, observations), with zeros for those that have memory."""
        signals, zeros = self.signals(states, set_points), np.zeros(len(states))
        return np.column_stack([signals.get(name, zeros) for name in self.task.observation_names])

    @property
    def observed_angles(self) -> Ints:
        """The observations that wrap: as the task says, or as the recording shows."""
        outputs = self.model.outputs
        angles = {*self.task.wrapped, *compress(outputs.plain, outputs.wrapped)}
        return np.flatnonzero([name in angles for name in self.task.observation_names])

    def outcome(self, left: Floats, reached: Floats, commands: Floats) -> tuple[Floats, Bools]:
        """The reward of each step, and whether it ends an episode or passes the task's limits."""
        model, task, count = self.model, self.task, len(left)
        before, now = self._stepped(left, reached, commands)
        outputs = self._outputs(reached)
        if model.learned_ending:
            now["terminated"] = model.learned_ending(outputs).astype(float)
        rewards, ended = task.outcome.of_steps(before, now, count)
        over = (now.get("terminated", np.zeros(count)) if ended is None else ended) != 0
        if model.learned_reward:
            rewards = model.learned_reward(
                np.hstack([outputs, self._outputs(left), commands]), over
            )
        for name, (low, high) in task.spec.limits.items():
            if name in now:
                over = over | (now[name] < low) | (now[name] > high)
        return np.zeros(count) if rewards is None else np.nan_to_num(rewards), over

    def steady(self, states: Floats) -> tuple[Floats, Bools]:
        """The outcome of staying in each state."""
        return self.outcome(states, states, np.tile(self.task.rest, (len(states), 1)))

    def errors(self, states: Floats, set_points: Floats) -> Floats:
        """(rows, tracked), in tolerances."""
        signals, outcome = self.signals(states, set_points), self.task.outcome
        errors = [
            error.array(signals, signals, len(states)) / tolerance
            for error, tolerance in zip(outcome.errors.values(), outcome.tolerances, strict=True)
            if error.names | error.previous_names <= signals.keys()
        ]
        return np.reshape(errors, (-1, len(states))).T

    def _outputs(self, states: Floats) -> Floats:
        outputs = self.simulator.outputs_of(states)
        return np.where(self.model.outputs.wrapped, shortest(outputs), outputs)

    def _stepped(
        self, left: Floats, reached: Floats, commands: Floats
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        task, count = self.task, len(left)
        index = task.actions.nearest(commands) if task.actions.discrete else np.zeros(count)
        at_rest = task.action_values(index, commands.T, np.zeros(count))
        before = task.derivation.batch(self.signals(left) | at_rest, None, count)
        sent = task.action_values(index, commands.T, np.full(count, task.period))
        return before, task.derivation.batch(self.signals(reached) | sent, before, count)


def at_rest(positions: Floats) -> Floats:
    """(rows, 3 n) states."""
    return np.hstack([positions, np.zeros_like(positions), np.zeros_like(positions)])


def best_pose(probe: Probe, start: Floats, reach: Floats, rng: np.random.Generator) -> Floats:
    """The (n,) positions, within `reach` of `start`, in which rest pays most.

    A joint that makes no difference stays where it starts.
    """
    best = start
    for number in range(_SEARCH_ROUNDS):
        moves = rng.uniform(-1, 1, (_SEARCH_POINTS, len(start))) * reach * 0.5**number
        moves[_SEARCH_POINTS // 2 :] *= rng.random((_SEARCH_POINTS // 2, len(start))) < 0.5
        returned = np.where(np.eye(len(start), dtype=bool), start, best)
        poses = np.vstack([returned, best, best + moves])
        rewards, over = probe.steady(at_rest(poses))
        best = poses[np.where(over, -np.inf, rewards).argmax()]
    return best


def tracking_slopes(probe: Probe, pose: Floats) -> tuple[Floats, Floats]:
    """The derivatives of the tracking errors: (n, tracked) by positions, and by set points."""
    here = np.r_[pose, probe.defaults]
    points = np.vstack([here + _NUDGE * np.eye(len(here)), here])
    errors = probe.errors(at_rest(points[:, : len(pose)]), points[:, len(pose) :])
    slopes = (errors[:-1] - errors[-1]) / _NUDGE
    return slopes[: len(pose)], slopes[len(pose) :]


def limits_around(probe: Probe, pose: Floats, reach: Floats) -> Floats:
    """(2, 2 n): the least and greatest value of each position and rate, from rest in `pose`.

    Infinite where no episode ends within its `reach`.
    """
    n, distances = len(pose), np.linspace(0, 1, _PROBES)[1:] ** 2
    limits = np.full((2, 2 * n), np.inf) * [[-1], [1]]
    for side, sign in enumerate((-1, 1)):
        for axis in range(2 * n):
            states = np.repeat(at_rest(pose[None]), len(distances), axis=0)
            states[:, axis] += sign * distances * reach[axis]
            states[:, 2 * n :] = states[:, n : 2 * n]
            if (over := probe.steady(states)[1]).any() and not over[0]:
                limits[side, axis] = states[over.argmax(), axis]
    return limits
