"""From a robot's messages to a task's sensed signals. Bridge and bag reader both run this."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.messages.fields import FieldPath
from bagpilot.task.signals import stamp_key
from bagpilot.task.task import Task

JOINT_STATE = "sensor_msgs/msg/JointState"
_MAX_LAYOUTS = 64
_Place = tuple[str, str, int]  # a signal, and its array and index in a JointState


class Fault(NamedTuple):
    """Why a signal cannot be used."""

    cause: str  # "missing", "stale" or "not finite"
    signal: str
    text: str


def stamp_of(message: Any) -> int:
    """A message's header stamp in nanoseconds; 0 if it has none."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return 0 if stamp is None else int(stamp.sec) * 10**9 + int(stamp.nanosec)


class Sensors:
    """The newest value of each sensed signal, and when it came, in seconds of any one clock."""

    def __init__(self, task: Task) -> None:
        self._signals, self._max_age = task.sensed, task.max_age
        # Each topic as the task spells it, with its type where the task tells it.
        self.topics: dict[str, str | None] = {}
        self.values = dict.fromkeys(task.sensed, math.nan)
        self.times = dict.fromkeys(task.sensed, -math.inf)
        # Each reading's header stamp in nanoseconds; 0 where it has none.
        self.stamps = dict.fromkeys(task.sensed, 0)
        self.warnings: list[str] = []
        self._first_stamp = 0
        self._fields: dict[str, list[tuple[str, Callable[[Any], float]]]] = {}
        self._joints: dict[str, list[str]] = {}
        self._layouts: dict[tuple[str, ...], list[_Place]] = {}
        self._givers: dict[str, list[tuple[str, ...]]] = {name: [] for name in task.sensed}
        self._causes: dict[str, str] = {}
        for name, signal in task.sensed.items():
            if not (signal.topic and signal.field):
                raise BagpilotError(
                    f"signal '{name}' needs a 'topic' and a 'field' to be read from a robot"
                )
            kind = signal.type or (JOINT_STATE if signal.joint else None)
            self.topics[signal.topic] = self.topics.get(signal.topic) or kind
            if signal.joint:
                self._joints.setdefault(signal.topic, []).append(name)
            else:
                path = FieldPath(signal.field)
                read = path.yaw if signal.yaw else path.number
                self._fields.setdefault(signal.topic, []).append((name, read))

    def update(self, topic: str, message: Any, received: float) -> list[str]:
        """Take a message of one of `topics`; return the signals that it renewed.

        A message that lacks a signal does not raise: the signal ages, and `faults` says why.
        So does one whose stamp is that of the message before, though its value is taken.
        """
        renewed = []
        for name, read in self._fields.get(topic, ()):
            try:
                self.values[name] = read(message)
                renewed.append(name)
            except BagpilotError as error:
                self._causes[name] = str(error)
        if topic in self._joints:
            renewed += self._read_joints(topic, message)
        stamp = stamp_of(message)
        self._first_stamp = self._first_stamp or stamp
        for name in renewed:
            if stamp and stamp == self.stamps[name]:
                self._causes[name] = "messages come, but their stamp has stopped advancing"
            else:
                self.times[name], self.stamps[name] = received, stamp
                self._causes.pop(name, None)
        return renewed

    def readings(self, now: float) -> dict[str, float]:
        """What an `Episode` takes: the values, and under `stamp_key` when each was read."""
        found = dict(self.values)
        for name, stamp in self.stamps.items():
            found[stamp_key(name)] = (
                (stamp - self._first_stamp) / 1e9 if stamp else self.times[name]
            )
        return found

    def faults(self, now: float) -> list[Fault]:
        """What forbids a decision at `now`; empty when `values` can be used."""
        found = []
        for name, value in self.values.items():
            age, topic = now - self.times[name], self._signals[name].topic
            if age == math.inf:
                found.append(Fault("missing", name, self.why_missing(name)))
            elif age > self._max_age:
                text = f"'{name}' on {topic} is {age:.3f} s old, and max_age is {self._max_age:g} s"
                cause = f": {self._causes[name]}" if name in self._causes else ""
                found.append(Fault("stale", name, text + cause))
            elif not math.isfinite(value):
                found.append(Fault("not finite", name, f"'{name}' on {topic} is {value}"))
        return found

    def why_missing(self, name: str) -> str:
        """Why a signal has never had a value."""
        signal = self._signals[name]
        cause = self._causes.get(name)
        joints = {
            joint: 0 for on, *layout in self._layouts if on == signal.topic for joint in layout
        }
        if cause is None and signal.joint and joints:
            cause = unknown("joint", signal.joint, joints)
        return f"'{name}' on {signal.topic}: {cause or 'no message has come'}"

    def _read_joints(self, topic: str, message: Any) -> list[str]:
        try:
            layout = (topic, *message.name)
            arrays = {key: getattr(message, key) for key in ("position", "velocity", "effort")}
        except AttributeError:
            self._causes.update(dict.fromkeys(self._joints[topic], f"it is not a {JOINT_STATE}"))
            return []
        if (places := self._layouts.get(layout)) is None:
            if len(self._layouts) >= _MAX_LAYOUTS:
                self._layouts.clear()
            places = self._layouts[layout] = [
                (name, str(signal.field), layout.index(signal.joint, 1) - 1)
                for name in self._joints[topic]
                if (signal := self._signals[name]).joint in layout[1:]
            ]
        renewed = []
        for name, field, index in places:
            # An array of another length cannot be matched to the names.
            if len(arrays[field]) != len(layout) - 1:
                self._causes[name] = (
                    f"a message names {len(layout) - 1} joint(s), but has {len(arrays[field])} "
                    f"values of {field}"
                    + ("; use a 'difference' of the position" if field == "velocity" else "")
                )
                continue
            self.values[name] = float(arrays[field][index])
            renewed.append(name)
            self._note_giver(name, layout)
        return renewed

    def _note_giver(self, name: str, layout: tuple[str, ...]) -> None:
        givers = self._givers[name]
        if len(givers) < 2 and layout not in givers:
            givers.append(layout)
            if len(givers) == 2:
                self.warnings.append(
                    f"'{name}' comes in two kinds of message on {layout[0]}, so two nodes may "
                    "publish its joint; the newest value is used. Stop the node that is wrong"
                )
