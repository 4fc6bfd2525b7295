"""Actions as a model's inputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.training_set import TrainingSet
from bagpilot.task.task import Task


@dataclass(frozen=True)
class Controls:
    """How actions enter a model: the command, earlier commands (a delay), and a flag for each."""

    commands: Array
    """(fields, actions), each field from -1 to 1."""
    stop: Array
    lags: int

    @classmethod
    def of(cls, task: Task) -> Controls:
        """Look back two periods, or further (up to 50 ms) where periods are short."""
        table, varies = task.actions.table.T, np.ptp(task.actions.table, axis=0) > 0
        stop = np.array(task.stop)[:, None]
        if task.spec.behaviour or not varies.any():  # The numbers only name the actions.
            table = np.eye(table.shape[1])
            stop, varies = table[:, :1] * 0, np.ones(len(table), bool)
        table = np.hstack([table, stop])[varies]
        low, high = (
            table[:, :-1].min(axis=1, keepdims=True),
            table[:, :-1].max(axis=1, keepdims=True),
        )
        table = ((2 * table - low - high) / (high - low)).astype(np.float32)
        return cls(
            table[:, :-1].copy(), table[:, -1:], int(np.clip(round(0.05 / task.period), 2, 8))
        )

    def at_rest(self, count: int) -> Array:
        """The history with which `count` episodes begin."""
        return np.tile(self.stop, (self.lags, count))

    def history(self, recording: TrainingSet) -> Array:
        """The commands before each transition, latest first."""
        issued, steps = self.commands[:, recording.actions], recording.steps
        lags = range(1, self.lags + 1)
        return np.vstack(
            [np.where(steps >= lag, np.roll(issued, lag, axis=1), self.stop) for lag in lags]
        )

    def inputs(self, states: Array, actions: Array, history: Array) -> Array:
        """States, commands, history and flags, stacked."""
        flags = actions == np.arange(self.commands.shape[1])[:, None]
        parts = (states, self.commands.take(actions, axis=1), history, flags)
        return np.concatenate(parts, dtype=states.dtype)

    def held(self, actions: Array) -> Array:
        """The history of actions that have been held for long."""
        return np.tile(self.commands[:, actions], (self.lags, 1))

    def next_history(self, inputs: Array, observations: int) -> Array:
        """The history one step after `inputs`."""
        return inputs[observations : observations + self.lags * len(self.commands)]

    def hold_back(self, inputs: Array, observations: int, shares: Array) -> None:
        """Delay the commands in `inputs`, in place: each is blended with the one before it."""
        width = len(self.commands)
        commands = inputs[observations : observations + (self.lags + 1) * width]
        commands[:-width] += shares * (commands[width:] - commands[:-width])
