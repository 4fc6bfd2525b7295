"""What a task must say before it may drive a robot, and the bounds that it must stay within."""

import math
from collections.abc import Mapping

from bagpilot.errors import BagpilotError
from bagpilot.task.episode import Episode, Signals
from bagpilot.task.expressions import wrap
from bagpilot.task.messages.commands import Commands
from bagpilot.task.messages.sensing import Sensors
from bagpilot.task.task import Task

SHORTEST_PERIOD = 0.002  # seconds
RANGE_MARGIN = 0.05  # of a range's width, so that noise at its edge does not count as leaving it


def command_timeout(task: Task) -> float:
    """The seconds of silence from controller or bridge after which the robot is stopped."""
    return task.spec.command.timeout or 2 * task.period


def check_for_robot(task: Task) -> None:
    """Refuse a task that does not say how to read a robot, drive it and stop it."""
    command = task.spec.command
    if not command.topic:
        raise BagpilotError(f"task {task.name} needs command.topic to drive a robot")
    outputs = Commands(task).outputs
    if command.stop is None and not all("/Twist" in output.type for output in outputs):
        raise BagpilotError(
            f"task {task.name} needs command.stop to drive a robot: [0] stops an effort or a "
            "velocity, but would move a position controller"
        )
    if task.period < SHORTEST_PERIOD:
        raise BagpilotError(f"period: on a robot it must be at least {SHORTEST_PERIOD} s")
    if command_timeout(task) < task.period:
        raise BagpilotError("command.timeout: it must be at least one period")
    if not (Sensors(task).topics and task.sensed):
        raise BagpilotError(f"task {task.name} reads no topic, so it cannot drive a robot")
    Episode(task)


class Bounds:
    """A low and a high for each of some signals."""

    def __init__(self, task: Task, ranges: Mapping[str, tuple[float, float]]) -> None:
        self._ranges = [
            (name, low, high, name in task.wrapped) for name, (low, high) in ranges.items()
        ]

    @classmethod
    def around(cls, task: Task, ranges: Mapping[str, tuple[float, float]]) -> "Bounds":
        """The ranges of some data, with a margin, for the signals that tell the robot's state.

        A set point or a goal may lie where it never was in the data.
        """
        widened = {}
        for name, (low, high) in ranges.items():
            sources = set(task.inputs_of([name]))
            if sources & task.set_points.keys() or not sources & task.sensed.keys():
                continue
            margin = RANGE_MARGIN * (high - low) + 1e-6
            widened[name] = (low - margin, high + margin)
        return cls(task, widened)

    def passed(self, values: Signals) -> dict[str, str]:
        """Those of `values` that are outside, NaN included, each with words that say so."""
        found = {}
        for name, low, high, wrapped in self._ranges:
            if (value := values.get(name)) is None:
                continue
            if wrapped and math.isfinite(value):
                value = wrap(value)
            if not low <= value <= high:
                found[name] = f"'{name}' is {value:.4g}, outside [{low:.4g}, {high:.4g}]"
        return found
