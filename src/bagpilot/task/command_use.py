"""How hard a controller works its commands: travel, reversals, and time at a bound."""

import math
from collections.abc import Sequence

from bagpilot.task.task import Task

# Of the range. A smaller turn is noise or rounding, and counts as no reversal.
_TURN = 0.01


class CommandUse:
    """Takes the commands really sent, one by one, in constant memory.

    Travel is the sum of the absolute changes. A reversal is a turn from rising to falling, or back.
    """

    def __init__(self, task: Task) -> None:
        bounds = task.command_limits if task.long_actions else task.actions
        pairs = zip(bounds.low.tolist(), bounds.high.tolist(), strict=True)
        self._values = [_Value(low, high) for low, high in pairs]
        fields = task.spec.command.fields or [f"command{i}" for i in range(len(self._values))]
        self._names = fields if task.long_actions else task.command_names
        self._period = task.period
        self.seconds = 0.0

    def add(self, command: Sequence[float], seconds: float | None = None) -> None:
        """A command that was held for `seconds`; by default, for one period."""
        seconds = self._period if seconds is None else seconds
        self.seconds += seconds
        for value, sent in zip(self._values, command, strict=True):
            value.add(sent, seconds)

    def new_episode(self) -> None:
        """The step from the last command to the next is no travel."""
        for value in self._values:
            value.last = None

    def summary(self) -> dict[str, dict[str, float]]:
        """By the command's names: `travel` and `reversals` a second, and the share `at_bound`."""
        return {
            str(name): {
                "travel": float(f"{value.travel / self.seconds:.4g}"),
                "reversals": float(f"{value.reversals / self.seconds:.4g}"),
                "at_bound": round(float(value.at_bound / self.seconds), 4),
            }
            for name, value in zip(self._names, self._values, strict=True)
            if self.seconds
        }


class _Value:
    def __init__(self, low: float, high: float) -> None:
        span = high - low if math.isfinite(high - low) else 0.0
        self._low, self._high, self._turn = low + 1e-6 * span, high - 1e-6 * span, _TURN * span
        self.travel, self.reversals, self.at_bound = 0.0, 0, 0.0
        self.last: float | None = None
        self._direction, self._furthest = 0.0, 0.0

    def add(self, sent: float, seconds: float) -> None:
        if self._low < self._high and not self._low < sent < self._high:
            self.at_bound += seconds
        if self.last is None:
            self._direction, self._furthest = 0.0, sent
        else:
            self.travel += abs(sent - self.last)
            moved = sent - self._furthest
            if moved * self._direction > 0:
                self._furthest = sent
            elif abs(moved) > self._turn:
                self.reversals += self._direction != 0
                self._direction, self._furthest = math.copysign(1, moved), sent
        self.last = sent
