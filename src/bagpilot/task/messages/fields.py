"""Numbers inside a message, by path. Any object with attributes will do."""

import re
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError, unknown

_PATH = re.compile(r"[A-Za-z]\w*(\[\d{1,6}\])?(\.[A-Za-z]\w*(\[\d{1,6}\])?)*", re.ASCII)
TWIST_FIELDS = tuple(f"{part}.{axis}" for part in ("linear", "angular") for axis in "xyz")
_NO_SIGNALS = ("header", "layout", "stamp")

# A float from one message, or (messages,) from a `Column`.
Number = Any


class Column(np.ndarray):
    """One field of many messages that are laid out alike, as a bag gives them.

    Its last axis runs over the messages, so `position[2]` means the same as in a single message.
    """


def stamp_of(message: Any) -> Any:
    """A message's header stamp in nanoseconds; 0 if it has none."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return 0 if stamp is None else nanoseconds(stamp)


def nanoseconds(time: Any) -> Any:
    seconds = np.asarray(time.sec, np.int64) if isinstance(time.sec, Column) else time.sec
    return seconds * 10**9 + time.nanosec


def frame_of(message: Any) -> str:
    """A header's frame, without the slash that ROS 1 put before it."""
    return str(getattr(getattr(message, "header", None), "frame_id", "")).lstrip("/")


def is_number(value: Any) -> bool:
    if isinstance(value, Column):
        return value.ndim == 1
    return isinstance(value, float | Real | np.bool_)


def as_number(value: Any) -> Number:
    # A copy, since a view would keep all the bytes of its messages in memory.
    return np.array(value, float) if isinstance(value, Column) else float(value)


def numeric_paths(value: Any, longest: int, path: str = "") -> Iterator[str]:
    """The paths of a message's numbers, but for stamps and arrays of more than `longest`."""
    if is_number(value):
        yield path
    elif names := field_names(value):
        for name in names:
            if name not in _NO_SIGNALS and not name.endswith("covariance"):
                yield from numeric_paths(
                    getattr(value, name), longest, f"{path}.{name}".lstrip(".")
                )
    elif isinstance(value, list | np.ndarray) and len(value) <= longest:
        for index, member in enumerate(value):
            yield from numeric_paths(member, longest, f"{path}[{index}]")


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

    @staticmethod
    @lru_cache(maxsize=4096)
    def cached(text: str) -> "FieldPath":
        return FieldPath(text)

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

    def number(self, message: Any) -> Number:
        value = self.get(message)
        if is_number(value):
            return as_number(value)
        if inner := field_names(value):
            raise BagpilotError(f"{self.text} is not a number: add one of .{', .'.join(inner)}")
        hint = "" if isinstance(value, str) else f": pick one value, as in {self.text}[0]"
        raise BagpilotError(f"{self.text} is not a number{hint}")

    def quaternion(self, message: Any) -> tuple[Number, ...]:
        """As (x, y, z, w)."""
        q = self.get(message)
        if not hasattr(q, "w"):
            raise BagpilotError(f"{self.text} is not a quaternion, so it has no roll, pitch or yaw")
        return tuple(map(as_number, (q.x, q.y, q.z, q.w)))

    def put(self, message: Any, value: float) -> None:
        """Write into one of rclpy's messages. Arrays grow; integers are rounded and saturate."""
        holder: Any = None
        member, kind = message, ""
        for part in self.parts:
            holder = member
            if isinstance(part, int):
                while kind.startswith("sequence") and len(holder) <= part:
                    holder.append(_new_member(kind))
            elif hasattr(holder, "get_fields_and_field_types"):
                kind = holder.get_fields_and_field_types().get(part, "")
            try:
                member = holder[part] if isinstance(part, int) else getattr(holder, part)
            except (AttributeError, IndexError, TypeError):
                member = None
                break
        if not is_number(member):
            self.number(message)  # raises, with the cause
        fitted = _fitted(value, kind)
        if isinstance(part, int):
            holder[part] = fitted
        else:
            setattr(holder, part, fitted)


def _new_member(kind: str) -> Any:
    """An empty member for a field such as `sequence<double>` or `sequence<package/Type>`."""
    if nested := re.search(r"(\w+)/(\w+)", kind):
        return getattr(import_module(f"{nested[1]}.msg"), nested[2])()
    return "" if "string" in kind else _fitted(0.0, kind)


def _fitted(value: float, kind: str) -> float:
    if whole := re.search(r"u?int\d+", kind):
        limits = np.iinfo(whole[0])
        return round(min(max(value, limits.min), limits.max)) if value == value else 0
    return abs(value) >= 0.5 if "boolean" in kind else float(value)
