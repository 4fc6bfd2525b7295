"""The place that a task's set points name, for worlds to show."""

from typing import NamedTuple

from bagpilot.markers import Marker
from bagpilot.task.task import Task

GOAL_COLOUR = (1.0, 0.6, 0.1, 1.0)


class Goal(NamedTuple):
    """A disc on the ground. It takes no part in the physics."""

    x: float
    y: float
    radius: float

    def marker(self) -> Marker:
        size = (2 * self.radius, 2 * self.radius, 0.02)
        return Marker("goal", "sphere", ((self.x, self.y, 0.0),), size, GOAL_COLOUR)


def goals_of(task: Task) -> list[Goal]:
    """The one that `goal_x`, `goal_y` and `goal_radius` give, if the task sets all three."""
    signals = [task.signals.get(f"goal_{name}") for name in Goal._fields]
    values = [signal.value for signal in signals if signal and signal.value is not None]
    return [Goal(*values)] if len(values) == len(signals) else []
