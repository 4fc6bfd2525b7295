"""What a policy chooses among, and the limits of the command that it becomes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError

# An index into a list of actions, or the values of a real-valued command.
Action = Any
# Many: indices as (rows,), or values as (rows, width).
Actions = NDArray[Any]
Command = tuple[float, ...]
Ranges = Sequence[tuple[float, float]]

NO_ACTION = -1  # an episode's first state, a held `stop`, or a command that is no action's


class CommandLimits:
    """`command.range` and `command.slew`. Where they disagree, the range holds."""

    def __init__(
        self, width: int, period: float, ranges: Ranges | None, slew: Sequence[float] | None
    ) -> None:
        self.free = not (ranges or slew)
        self.low, self.high = np.array(ranges or [(-math.inf, math.inf)] * width, float).T
        # The most change in one period.
        self.change: Floats = np.broadcast_to(slew or math.inf, width) * period
        self._each = np.column_stack([self.low, self.high, self.change]).tolist()

    def apply(self, command: Sequence[float], previous: Sequence[float]) -> Command:
        """What may be sent for `command`, a period after `previous`."""
        return tuple(
            min(max(min(max(value, last - change), last + change), low), high)
            for value, last, (low, high, change) in zip(command, previous, self._each, strict=True)
        )

    def apply_rows(self, commands: Floats, previous: Floats) -> Floats:
        """`apply`, for arrays of (rows, width)."""
        if self.free:
            return commands
        slewed = np.minimum(np.maximum(commands, previous - self.change), previous + self.change)
        return np.minimum(np.maximum(slewed, self.low), self.high)


class ActionSpace(ABC):
    """A list of named commands, or a range for each of the command's `width` values."""

    names: tuple[str, ...]  # none where the command is real-valued
    table: Floats  # (names, width): each action's command
    low: Floats  # (width,)
    high: Floats

    @staticmethod
    def of(actions: Mapping[str, Sequence[float]] | None, ranges: Ranges | None) -> "ActionSpace":
        if actions:
            return DiscreteActions(actions)
        if not ranges:
            raise BagpilotError(
                "actions: is missing; give a list of them, or command.range for a real-valued "
                "command"
            )
        return RealActions(ranges)

    @property
    def width(self) -> int:
        return len(self.low)

    @property
    def discrete(self) -> bool:
        return bool(self.names)

    @abstractmethod
    def checked(self, action: Action) -> tuple[int, Command]:
        """An action's index (0 for any real-valued one) and its command; or an error."""

    @abstractmethod
    def commands(self, actions: Actions) -> Floats:
        """The (rows, width) commands of many actions."""

    @abstractmethod
    def nearest(self, commands: Floats) -> Actions:
        """The action that comes closest to each of the (rows, width) commands."""

    @abstractmethod
    def recognise(self, commands: Floats, tolerance: float | None = None) -> Actions:
        """The action that each recorded command stands for; `NO_ACTION` if a list has none."""

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Actions:
        """So many actions, uniformly."""


class DiscreteActions(ActionSpace):
    """An action is an index."""

    def __init__(self, actions: Mapping[str, Sequence[float]]) -> None:
        if len({len(values) for values in actions.values()}) > 1:
            raise BagpilotError("actions: every action needs the same number of values")
        self.names, self.table = tuple(actions), np.array(list(actions.values()), float)
        self.low, self.high = self.table.min(axis=0), self.table.max(axis=0)
        self._checked = {at: (at, tuple(row)) for at, row in enumerate(self.table.tolist())}

    def checked(self, action: Action) -> tuple[int, Command]:
        try:
            return self._checked[action]
        except (KeyError, TypeError):
            raise BagpilotError(f"action {action} is none of 0 to {len(self.names) - 1}") from None

    def commands(self, actions: Actions) -> Floats:
        return self.table.take(actions, axis=0)

    def nearest(self, commands: Floats) -> Ints:
        weighted = self.table / np.where(self.high > self.low, self.high - self.low, 1) ** 2
        scores = commands @ weighted.T - (weighted * self.table).sum(axis=1) / 2
        return scores.argmax(axis=1)

    def recognise(self, commands: Floats, tolerance: float | None = None) -> Ints:
        """By default a value may be off by half the spacing of the actions."""
        slack = np.empty(self.width)
        for index, values in enumerate(self.table.T):
            # A value that all actions share is spaced from zero.
            levels = np.unique(values if np.ptp(values) else [0, values[0]])
            slack[index] = np.diff(levels).min() / 2 if len(levels) > 1 else 0
        if tolerance is not None:
            slack[:] = tolerance
        slack += 1e-6 * np.abs(self.table).max(axis=0) + 1e-12  # for rounding in a log
        best, actions = np.full(len(commands), np.inf), np.full(len(commands), NO_ACTION)
        columns = np.ascontiguousarray(commands.T)  # NumPy is slow along a short last axis
        for action, command in enumerate(self.table):
            with np.errstate(over="ignore", invalid="ignore"):
                squares = np.square((columns - command[:, None]) / slack[:, None])
                distance = squares.sum(axis=0)
            nearer = np.flatnonzero((squares <= 1).all(axis=0) & (distance < best))
            actions[nearer], best[nearer] = action, distance[nearer]
        return actions

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        return (rng.random(count) * len(self.names)).astype(int)


class RealActions(ActionSpace):
    """An action is the command's values."""

    def __init__(self, ranges: Ranges) -> None:
        self.names, self.table = (), np.empty((0, len(ranges)))
        self.low, self.high = np.array(ranges, float).T

    def checked(self, action: Action) -> tuple[int, Command]:
        try:
            command = tuple(map(float, action if hasattr(action, "__iter__") else [action]))
        except (TypeError, ValueError):
            command = ()
        if len(command) != self.width or not all(map(math.isfinite, command)):
            raise BagpilotError(f"the command is {self.width} finite number(s), not {action}")
        return 0, command

    def commands(self, actions: Actions) -> Floats:
        return np.asarray(actions, float).reshape(len(actions), self.width)

    def nearest(self, commands: Floats) -> Floats:
        return np.minimum(np.maximum(commands, self.low), self.high)

    def recognise(self, commands: Floats, tolerance: float | None = None) -> Floats:
        return commands

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(self.low, self.high, (count, self.width))
