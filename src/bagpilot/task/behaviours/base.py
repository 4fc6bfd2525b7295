"""What every behaviour does."""

from collections.abc import Mapping, Sequence
from typing import Any

from bagpilot.task.actions import Action
from bagpilot.task.task import Task

Signals = Mapping[str, float]


class Behaviour:
    """Turns an action into commands, and says when it is done: here, after one period.

    A subclass adds what an expression cannot say. It sees sensed signals only, so that it runs
    on a robot as it does in a world.
    """

    def __init__(self, task: Task, settings: Any = None) -> None:
        self._actions = task.actions
        self.command: Sequence[float] = task.stop
        # The values of the signals that the settings' `provides` names.
        self.provided: dict[str, float] = {}

    def reset(self, signals: Signals) -> None:
        """Begin an episode."""

    def begin(self, action: Action, signals: Signals) -> None:
        """Set `command` for the action's first period."""
        self.command = self._actions.checked(action)[1]

    def tick(self, signals: Signals, elapsed: float) -> bool:
        """A period has passed: say whether the action is done, or set the next `command`."""
        return True
