"""Numbers inside a message, by path. Any object with attributes will do: rclpy's, or rosbags'."""

import math
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.task import Task

_PATH = re.compile(r"[A-Za-z]\w*(\[\d{1,6}\])?(\.[A-Za-z]\w*(\[\d{1,6}\])?)*", re.ASCII)
TWIST_FIELDS = tuple(f"{part}.{axis}" for part in ("linear", "angular") for axis in "xyz")


def field_names(message: Any) -> list[str]:
    """The fields that a message has; none for a number, a text or an array."""
    if hasattr(message, "get_fields_and_field_types"):
        return list(message.get_fields_and_field_types())
    return [name for name in getattr(message, "__dict__", ()) if name[0].islower()]


class FieldPath:
    """A path such as `pose.pose.position.x` or `ranges[90]`."""

    def __init__(self, text: str) -> None:
        if not _PATH.fullmatch(text):
            raise BagpilotError(f"'{text:.80}' is no field: write it as twist.linear.x or data[0]")
        self.text = text
        self.parts = [int(p) if p.isdigit() else p for p in re.findall(r"\w+", text)]

    def get(self, message: Any) -> Any:
        value = message
        for part in self.parts:
            try:
                value = value[part] if isinstance(part, int) else getattr(value, part)
            except AttributeError:
                cause = unknown("field", part, field_names(value))
                raise BagpilotError(f"{self.text}: {cause}") from None
            except IndexError:
                raise BagpilotError(
                    f"{self.text}: the array has only {len(value)} values"
                ) from None
            except TypeError:
                raise BagpilotError(f"{self.text}: [{part}] follows what is no array") from None
        return value

    def number(self, message: Any) -> float:
        value = self.get(message)
        if isinstance(value, float | Real | np.bool_):
            return float(value)
        if inner := field_names(value):
            raise BagpilotError(f"{self.text} is not a number: add one of .{', .'.join(inner)}")
        hint = "" if isinstance(value, str) else f": pick one value, as in {self.text}[0]"
        raise BagpilotError(f"{self.text} is not a number{hint}")

    def yaw(self, message: Any) -> float:
        """The heading of a quaternion, which need not have length one. NaN if it is all zeros."""
        q = self.get(message)
        if not hasattr(q, "w"):
            raise BagpilotError(f"{self.text} is not a quaternion, so it has no yaw")
        x, y, z, w = q.x, q.y, q.z, q.w
        if not (x or y or z or w):
            return math.nan
        return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


class CommandFields:
    """Where a command's values lie in its message. A Twist's paths serve a TwistStamped too."""

    def __init__(self, task: Task) -> None:
        spec, width = task.spec.command, len(task.stop)
        kind = spec.type.rpartition("/")[2]
        self._twist = kind.startswith("Twist")
        self._array = kind == "Float64MultiArray"
        given = [name.removeprefix("twist.") for name in spec.fields]
        if self._twist:
            allowed, usual = list(TWIST_FIELDS), ["linear.x", "angular.z"]
        else:
            allowed = usual = [f"data[{index}]" for index in range(64)] if self._array else ["data"]
        self.names = given or usual[:width]
        if len(set(self.names)) != width:
            raise BagpilotError(f"command.fields: name {width} different field(s) of a {kind}")
        for name in self.names:
            if name not in allowed:
                raise BagpilotError(f"command.fields: {unknown('field', name, allowed[:6])}")
        self._paths = [FieldPath(name) for name in self.names]
        self._places = [allowed.index(name) for name in self.names]
        self._others = [FieldPath(name) for name in TWIST_FIELDS if name not in self.names]

    def write(self, message: Any, values: Sequence[float]) -> Any:
        """Fill a message of the command's type, and return it. Its header is the caller's."""
        if self._array:
            data = [0.0] * (max(self._places) + 1)
            for place, value in zip(self._places, values, strict=True):
                data[place] = float(value)
            message.data = data
            return message
        body = getattr(message, "twist", message)
        for path, value in zip(self._paths, values, strict=True):
            *parents, last = map(str, path.parts)
            setattr(getattr(body, parents[0]) if parents else body, last, float(value))
        return message

    def read(self, message: Any) -> list[float]:
        body = getattr(message, "twist", message)
        return [path.number(body) for path in self._paths]

    def drives_more(self, message: Any) -> bool:
        """Whether the message also commands something that `write` would leave at zero."""
        if self._array:
            return any(value for at, value in enumerate(message.data) if at not in self._places)
        body = getattr(message, "twist", message)
        return self._twist and any(path.number(body) for path in self._others)
