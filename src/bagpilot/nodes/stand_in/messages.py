"""A task's sensed signals as the messages that a robot would send: the reverse of `Readers`."""

import math
from array import array
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from geometry_msgs.msg import TransformStamped

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime.wiring import message_class
from bagpilot.task.messages.fields import FieldPath
from bagpilot.task.messages.members import names_field
from bagpilot.task.messages.poses import Pose, quaternion_of
from bagpilot.task.settings.signals import POSE_FIELDS
from bagpilot.task.task import Task

# A topic's type, by how the fields that are read from it begin.
_TYPES = {
    "nav_msgs/msg/Odometry": ("pose.pose.", "twist.twist."),
    "sensor_msgs/msg/Imu": ("orientation", "angular_velocity.", "linear_acceleration."),
    "sensor_msgs/msg/LaserScan": ("ranges[",),
}


class SensorMessages:
    """Makes the messages of one topic."""

    def __init__(self, task: Task, topic: str, kind: str | None) -> None:
        signals = {name: s for name, s in task.sensed.items() if s.topic == topic and not s.tf}
        fields = [str(signal.field) for signal in signals.values()]
        fitting = (name for name, own in _TYPES.items() if all(f.startswith(own) for f in fields))
        if (kind := kind or next(fitting, None)) is None:
            raise BagpilotError(f"the stand-in needs a 'type' for the signals on {topic}")
        self.kind = message_class(kind)
        self.is_scan = any(signal.sector for signal in signals.values())
        # Not in the task's order, as with a real driver.
        self._joints = sorted({signal.joint for signal in signals.values() if signal.joint})
        self._arrays: dict[str, dict[str, str]] = {}  # signals, by field and joint
        self._angles: dict[str, dict[str, str]] = {}  # by quaternion and angle
        self._fields: dict[str, FieldPath] = {}
        for name, signal in signals.items():
            if signal.joint:
                self._arrays.setdefault(str(signal.field), {})[signal.joint] = name
            elif signal.angle:
                self._angles.setdefault(str(signal.field), {})[signal.angle] = name
            elif not signal.sector:
                self._fields[name] = FieldPath(str(signal.field))

    def make(self, values: Mapping[str, float], stamp: Any, scan: Any = None) -> Any:
        """`scan` is the world's, for a topic that `is_scan`."""
        message = self.kind()
        if hasattr(message, "header"):
            message.header.stamp = stamp
        if hasattr(message, "child_frame_id"):
            message.header.frame_id, message.child_frame_id = "odom", "base_link"
        if self.is_scan:
            _fill_scan(message, scan)
        elif hasattr(message, "range_max"):
            message.range_max = math.inf  # the world's value is passed on as it is
        if self._joints:
            self._fill_joints(message, values)
        for field, names in self._angles.items():
            angles = {angle: values[name] for angle, name in names.items()}
            _fill(FieldPath.cached(field).get(message), quaternion_of(**angles))
        for name, path in self._fields.items():
            path.put(message, values[name])
        return message

    def _fill_joints(self, message: Any, values: Mapping[str, float]) -> None:
        setattr(message, names_field(message) or "name", self._joints)
        dynamic = hasattr(message, "interface_values")
        for index, joint in enumerate(self._joints):
            own = {
                f: values[by[joint]] if joint in by else math.nan for f, by in self._arrays.items()
            }
            if dynamic:
                member = import_module("control_msgs.msg").InterfaceValue()
                member.interface_names, member.values = list(own), list(map(float, own.values()))
                message.interface_values.append(member)
            for field in () if dynamic else own:
                FieldPath.cached(f"{field}[{index}]").put(message, own[field])


class Transforms:
    """Makes one transform for each pair of frames that the task reads."""

    def __init__(self, task: Task) -> None:
        self._pairs: dict[tuple[str, str], dict[str, str]] = {}
        for name, signal in task.sensed.items():
            if signal.tf:
                self._pairs.setdefault(signal.tf, {})[str(signal.field)] = name

    def make(self, values: Mapping[str, float], stamp: Any) -> list[Any]:
        made: dict[str, Any] = {}
        for (parent, child), names in self._pairs.items():
            parts = [values[names[field]] if field in names else 0.0 for field in POSE_FIELDS]
            pose = Pose(parts[:3], quaternion_of(*parts[3:]))
            if child in made:  # a frame has one parent
                parent, child, pose = child, parent, pose.inverse()
            one = made[child] = TransformStamped(child_frame_id=child)
            one.header.stamp, one.header.frame_id = stamp, parent
            _fill(one.transform.translation, pose.position)
            _fill(one.transform.rotation, pose.rotation)
        return list(made.values())


def _fill(vector: Any, values: Any) -> None:
    for axis, value in zip("xyzw", values, strict=False):
        setattr(vector, axis, float(value))


def _fill_scan(message: Any, scan: Any) -> None:
    message.header.frame_id = "base_link"
    for key in ("angle_min", "angle_increment", "range_min", "range_max"):
        setattr(message, key, float(getattr(scan, key)))
    message.angle_max = message.angle_min + message.angle_increment * (len(scan.ranges) - 1)
    message.ranges = array("f", scan.ranges.tolist())
