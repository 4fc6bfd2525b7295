"""A controller that the task file writes out: `baseline` or `home`."""

import math
from collections.abc import Mapping, Sequence

from bagpilot.errors import BagpilotError
from bagpilot.task.actions import Command
from bagpilot.task.expressions import Expression


class ControlLaw:
    """An expression for each of the command's values. Range and slew are the caller's to apply."""

    def __init__(self, key: str, expressions: Sequence[Expression], stop: Command) -> None:
        if len(expressions) != len(stop):
            raise BagpilotError(
                f"{key}: give one expression for each of the command's {len(stop)} values"
            )
        self.expressions, self._stop = expressions, stop

    def command(self, values: Mapping[str, float], previous: Mapping[str, float]) -> Command:
        """From every signal of a state, and of the one before. Where one has no value, `stop`."""
        command = tuple(expression.scalar(values, previous) for expression in self.expressions)
        return command if all(map(math.isfinite, command)) else self._stop
