"""A task's sensed signals as the messages that a robot would send: the reverse of `Sensors`."""

import math
from collections.abc import Mapping
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime.wiring import message_class
from bagpilot.task.messages.fields import FieldPath
from bagpilot.task.task import Task

_ODOMETRY = "nav_msgs/msg/Odometry"


class SensorMessages:
    """Makes the messages of one topic."""

    def __init__(self, task: Task, topic: str, kind: str | None) -> None:
        signals = {name: signal for name, signal in task.sensed.items() if signal.topic == topic}
        if kind is None and all(
            str(signal.field).startswith(("pose.pose.", "twist.twist."))
            for signal in signals.values()
        ):
            kind = _ODOMETRY
        if kind is None:
            raise BagpilotError(f"the stand-in needs a 'type' for the signals on {topic}")
        self.kind = message_class(kind)
        # Not in the task's order, as with a real driver.
        self._joints = sorted({signal.joint for signal in signals.values() if signal.joint})
        self._arrays: dict[str, dict[int, str]] = {}
        self._fields: list[tuple[str, FieldPath, bool]] = []
        for name, signal in signals.items():
            if signal.joint:
                self._arrays.setdefault(str(signal.field), {})[self._joints.index(signal.joint)] = (
                    name
                )
            else:
                self._fields.append((name, FieldPath(str(signal.field)), signal.yaw))

    def make(self, values: Mapping[str, float], stamp: Any) -> Any:
        message = self.kind()
        if hasattr(message, "header"):
            message.header.stamp = stamp
        if self._joints:
            message.name = self._joints
        for field, names in self._arrays.items():
            indices = range(len(self._joints))
            setattr(message, field, [values[names[i]] if i in names else math.nan for i in indices])
        for name, path, yaw in self._fields:
            if yaw:
                quaternion = path.get(message)
                quaternion.z, quaternion.w = math.sin(values[name] / 2), math.cos(values[name] / 2)
            else:
                _put(message, path, values[name])
        return message


def _put(message: Any, path: FieldPath, value: float) -> None:
    *parents, last = path.parts
    holder = message
    if isinstance(last, int):
        array = FieldPath(path.text.rpartition("[")[0]).get(message)
        while len(array) <= last:
            array.append(0)
    old = path.get(message)
    path.number(message)  # refuses what is no number
    for part in parents:
        holder = holder[part] if isinstance(part, int) else getattr(holder, part)
    if isinstance(old, int):  # bool too
        value = type(old)(round(value)) if math.isfinite(value) else old
    if isinstance(last, int):
        holder[last] = value
    else:
        setattr(holder, last, value if isinstance(old, int) else float(value))
