"""Predicts, from the motion so far, whether a command leaves room to turn back before a limit."""

import math
from collections.abc import Mapping

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.task.task import Task

_LAGS = 4  # of readings and of commands: a speed, a swing, and a few periods of delay
_HORIZON = 40  # periods for which turning back is followed
_RICCATI_SWEEPS = 4  # each period, from the last solution
_DISCOUNT = 0.98  # keeps the cost finite for a model that cannot be steered yet
_EFFORT = 0.05  # the cost of a full command, where a signal at its bound costs 1
_FARTHEST_START = 0.95
_SET_POINT_ROOM = 3.0  # how far a tracked signal may go, in its set point's ranges
_RIDGE = 1e-8
_PROBES = np.geomspace(1e-4, 1e6, 2400)  # offsets, 1% apart


def bounds_of(task: Task, values: Mapping[str, float]) -> dict[str, tuple[float, float]]:
    """How far each signal may go alone from here: to its `limits`, or a failed ending.

    One that follows a set point has no business far outside that range either.
    """
    bounds, outcome = dict(task.spec.limits), task.outcome
    for name, track in task.spec.track.items():
        if name not in bounds and (set_point := task.set_points.get(track.to)):
            low, high = set_point.set_point or (0, 0)
            room = _SET_POINT_ROOM * max(high - low, abs(values[name] - (high + low) / 2)) / 2
            bounds[name] = (high + low) / 2 - room, (high + low) / 2 + room
    if outcome.terminated is None:
        return bounds
    for name in sorted(outcome.terminated.names & task.signals.keys() - task.set_points.keys()):
        edges = list(bounds.get(name, (-math.inf, math.inf)))
        for side, nearer in enumerate((max, min)):
            probes = values[name] + (2 * side - 1) * _PROBES
            probes = probes[np.abs(probes) <= (math.pi if name in task.wrapped else math.inf)]
            state = {**values, name: probes, "terminated": 1.0, "truncated": 0.0, "step": 1.0}
            failed = outcome.terminated.array(state, state, len(probes)) != 0
            failed &= ~outcome.succeeded(state, state, np.ones((len(probes), 0)))
            if failed.any():
                edges[side] = nearer(edges[side], float(probes[failed.argmax()]))
        if not all(map(math.isinf, edges)):
            bounds[name] = edges[0], edges[1]
    return bounds


class SafetyFilter:
    """A linear model of the bounded signals, fitted as they come, and a regulator of that model.

    Signals are measured from the middle of their bounds, with the bounds at -1 and 1. Commands are
    measured in the caller's scale, from -1 to 1.
    """

    def __init__(self, task: Task, values: Mapping[str, float]) -> None:
        bounds = {n: b for n, b in bounds_of(task, values).items() if b[0] < b[1]}
        self._names, width = list(bounds), task.actions.width
        low, high = np.array(list(bounds.values())).reshape(-1, 2).T
        # With one bound only, the first state is the middle.
        here = np.array([values[name] for name in self._names])
        low, high = (
            np.where(np.isinf(low), 2 * here - high, low),
            np.where(np.isinf(high), 2 * here - low, high),
        )
        self._middle, self._half = (high + low) / 2, np.maximum((high - low) / 2, 1e-12)
        # The state is the latest readings, the latest commands, and 1; a step moves each list on.
        count = self._count = len(self._names)
        self._commands_at = _LAGS * count
        size = self._commands_at + _LAGS * width + 1
        self._step = np.zeros((size, size + width))
        self._step[:count, :count] = np.eye(count)
        self._step[count : self._commands_at, : self._commands_at - count] = np.eye(
            self._commands_at - count
        )
        self._step[self._commands_at : self._commands_at + width, size:] = np.eye(width)
        older = np.arange(self._commands_at + width, size - 1)
        self._step[older, older - width] = self._step[-1, size - 1] = 1
        self._cost = np.diag(np.r_[np.ones(count), np.zeros(size - count), np.full(width, _EFFORT)])
        self._value, self._gains = np.zeros((size, size)), np.zeros((width, size))
        self._gram, self._moments = _RIDGE * np.eye(size + width), np.zeros((size + width, count))
        self._state, self._start = np.zeros(size), np.zeros(count)

    @property
    def excursion(self) -> float:
        """How far the farthest signal is now: 1 at its bound."""
        return self._excursion(self._state[: self._count])

    def begin(self, values: Mapping[str, float]) -> None:
        """An episode begins at rest."""
        self._start = np.clip(self._scaled(values), -_FARTHEST_START, _FARTHEST_START)
        self._state[:] = 0
        self._state[: self._commands_at], self._state[-1] = np.tile(self._scaled(values), _LAGS), 1

    def learn(self, command: Floats, values: Mapping[str, float]) -> None:
        """The command has led to these values."""
        inputs, reached = np.append(self._state, command), self._scaled(values)
        count, size = self._count, len(self._state)
        self._gram += np.outer(inputs, inputs)
        self._moments += np.outer(inputs, reached - self._state[:count])
        self._step[:count] = np.linalg.solve(self._gram, self._moments).T + np.eye(
            count, len(inputs)
        )
        self._state = self._step @ inputs
        self._state[:count] = reached
        for _ in range(_RICCATI_SWEEPS):
            cost = self._cost + _DISCOUNT * self._step.T @ self._value @ self._step
            self._gains = -np.linalg.solve(cost[size:, size:], cost[size:, :size])
            value = cost[:size, :size] + cost[:size, size:] @ self._gains
            self._value = (value + value.T) / 2 / max(np.abs(value).max() / 1e9, 1)

    def turning_back(self, strength: float) -> Floats:
        """The command, of at most that size, that brings the signals toward their middles."""
        return np.asarray(np.clip(self._gains @ self._state, -strength, strength))

    def peak(self, command: Floats, strength: float) -> float:
        """The largest excursion to come, if `command` is sent and the robot then turns back."""
        size = len(self._state)
        motion, effect = self._step[:, :size], self._step[:, size:]
        states = np.empty((_HORIZON if self._count else 0, size))
        state = self._state
        with np.errstate(all="ignore"):
            for row in states:
                row[:] = state = motion @ state + effect @ command
                command = np.minimum(np.maximum(self._gains @ state, -strength), strength)
            return self._excursion(states[:, : self._count])

    def _excursion(self, scaled: Floats) -> float:
        """Zero from the middle to the episode's start, since a robot may rest near a bound."""
        low, high = np.minimum(self._start, 0), np.maximum(self._start, 0)
        beyond = np.maximum((scaled - high) / (1 - high), (low - scaled) / (1 + low))
        return float(np.nan_to_num(beyond, nan=np.inf).max(initial=0))

    def _scaled(self, values: Mapping[str, float]) -> Floats:
        return np.asarray(
            (np.array([values[name] for name in self._names]) - self._middle) / self._half
        )
