"""What one message says of a task's signals. The bridge and the reader of bags both run this.

A message may also be many that are laid out alike, with a `Column` for each number.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.messages.fields import FieldPath, Number, frame_of
from bagpilot.task.messages.goals import GoalReader, pose_path
from bagpilot.task.messages.members import indexed_members, joint_value, member_names
from bagpilot.task.messages.poses import angle_of
from bagpilot.task.messages.ranges import finite_range, nearest_ranges
from bagpilot.task.settings.signals import TF_MESSAGE, SignalSpec
from bagpilot.task.task import Task

_MAX_JOINTS = 256  # remembered for an error's text


def set_point_value(signal: SignalSpec, value: Number, age: Number) -> Number:
    """A set point, given its last value and that one's age in seconds (inf for none)."""
    assert signal.set_point is not None
    held = age <= signal.max_age * (1 + 1e-9) if signal.max_age else age < np.inf
    return np.where(held, np.clip(value, *signal.set_point), signal.initial)[()]


def stamps_crawl(stamp_step: Any, seconds: Number) -> Any:
    """Whether a stamp rose far too little, as one does that has milliseconds for nanoseconds."""
    return (stamp_step > 0) & (stamp_step / 1e9 < seconds / 300)


class Readers:
    """The topics that a task reads, and how."""

    def __init__(self, task: Task, members: dict[str, list[str]] | None = None) -> None:
        """`members` is what each index has named so far, to share between recordings."""
        self._signals = task.inputs
        # Each topic as the task spells it, with its type where the task tells it.
        self.topics: dict[str, str | None] = {}
        self.topic_of: dict[str, str] = {}
        self.tf_signals = {name: s for name, s in task.sensed.items() if s.tf}
        tf = {signal.topic or "/tf" for signal in self.tf_signals.values()} or {"/tf"}
        if len(tf) > 1:
            raise BagpilotError(f"all 'tf' signals need one topic, not {' and '.join(sorted(tf))}")
        self.tf_topic = tf.pop()
        self.static_topic = f"{self.tf_topic}_static"
        for name, signal in {**task.sensed, **task.set_points}.items():
            self._add(name, signal)
        needed = {self.topic_of[name] for name in task.sensed}

        # The frame of the robot's own pose; None until a message has told it.
        placed = sorted(self.tf_signals.values(), key=lambda s: s.field not in ("x", "y"))
        self.frame = next((signal.tf[0] for signal in placed if signal.tf), None)
        self._pose_topic = next((s.topic for s in task.sensed.values() if pose_path(s)), None)
        self.goals = self._goal_readers(task)
        self.uses_tf = bool(self.tf_signals or self.goals)
        if self.uses_tf:
            self.topics.update(dict.fromkeys((self.tf_topic, self.static_topic), TF_MESSAGE))
        self.optional = [topic for topic in self.topics if topic not in needed]
        self.latched = [topic for topic in self.optional if topic != self.tf_topic]

        elsewhere = {*self.tf_signals, *(n for goal in self.goals.values() for n in goal.signals)}
        self._read: dict[str, list[str]] = {topic: [] for topic in self.topics}
        self._sectors: dict[str, dict[str, tuple[float, float]]] = {}
        for name, topic in self.topic_of.items():
            if sector := self._signals[name].sector:
                self._sectors.setdefault(topic, {})[name] = sector
            elif name not in elsewhere:
                self._read[topic].append(name)
        self.warnings: list[str] = []
        self.causes: dict[str, str] = {}  # why the last message gave a signal no value
        self.refusals: dict[str, str] = {}  # why a signal will never be read again
        self._members = {} if members is None else members
        self._joints: dict[str, dict[str, None]] = {topic: {} for topic in self.topics}
        self._givers: dict[str, Sequence[str]] = {}

    def read(self, topic: str, message: Any) -> dict[str, Number]:
        """The signals in a message, but for goals and those of tf. It never raises."""
        if topic == self._pose_topic and self.frame is None:
            self.frame = frame_of(message)
        values = self._scan(self._sectors[topic], message) if topic in self._sectors else {}
        for name in self._read[topic]:
            try:
                value = self._value(name, self._signals[name], message)
            except BagpilotError as error:
                self.causes[name] = str(error)
                if self._signals[name].set_point:
                    self.warn(f"'{name}' on {topic} stays as it is: {error}")
                continue
            if value is not None:
                values[name] = value
                self.causes.pop(name, None)
        return values

    def why_missing(self, name: str) -> str:
        """Why a signal has never had a value."""
        topic, joint, cause = self.topic_of[name], self._signals[name].joint, self.causes.get(name)
        if cause is None and joint and self._joints[topic]:
            cause = unknown("joint", joint, self._joints[topic])
        return f"'{name}' on {topic}: {cause or 'no message has come'}"

    def distrust_stamps(self, name: str) -> None:
        self.warn(f"the stamps on {self.topic_of[name]} are not in seconds, so they are not used")

    def warn(self, text: str) -> None:
        if text not in self.warnings and len(self.warnings) < 100:
            self.warnings.append(text)

    def _add(self, name: str, signal: SignalSpec) -> None:
        topic = self.tf_topic if signal.tf else signal.topic
        if signal.set_point and not topic:
            return  # it stays at its default
        if not (topic and (signal.field or signal.sector)):
            raise BagpilotError(
                f"signal '{name}' needs a 'topic' and a 'field' to be read from a robot"
            )
        if signal.field and not signal.joint:
            FieldPath.cached(signal.field)  # refuses what is no path
        self.topics[topic] = signal.type or self.topics.get(topic) or signal.message_type
        self.topic_of[name] = topic

    def _goal_readers(self, task: Task) -> dict[str, GoalReader]:
        by_topic: dict[str, dict[str, SignalSpec]] = {}
        for name, signal in task.set_points.items():
            if signal.topic and pose_path(signal):
                by_topic.setdefault(signal.topic, {})[name] = signal
            elif signal.frame:
                raise BagpilotError(f"'{name}': 'frame' needs a field such as pose.position.x")
        readers = {topic: GoalReader(signals) for topic, signals in by_topic.items()}
        return {t: one for t, one in readers.items() if one.frame or self.frame or self._pose_topic}

    def _scan(self, sectors: dict[str, tuple[float, float]], message: Any) -> dict[str, Number]:
        try:
            values = dict(
                zip(sectors, nearest_ranges(message, tuple(sectors.values())), strict=True)
            )
        except BagpilotError as error:
            self.causes.update(dict.fromkeys(sectors, str(error)))
            return {}
        for name in self.causes.keys() & values:
            del self.causes[name]
        return values

    def _value(self, name: str, signal: SignalSpec, message: Any) -> Number | None:
        if signal.joint:
            return self._joint(name, signal.joint, str(signal.field), message)
        path = FieldPath.cached(str(signal.field))
        if angle := signal.angle:
            value = angle_of(path.quaternion(message), angle)
        else:
            value = path.number(message)
        if path.parts[0] in ("ranges", "range"):
            return finite_range(message, str(path.parts[0]), value)
        if "[" in path.text:
            self._check_members(name, path, message)
        return value

    def _joint(self, name: str, joint: str, field: str, message: Any) -> Number | None:
        names, topic = member_names(message), self.topic_of[name]
        if joint not in names:
            if len(self._joints[topic]) < _MAX_JOINTS:
                self._joints[topic].update(dict.fromkeys(names))
            return None
        value = joint_value(message, names, joint, field)
        if self._givers.setdefault(name, names) != names:
            self.warn(
                f"'{name}' comes in two kinds of message on {topic}, so two nodes may publish its "
                "joint; the newest value is used. Stop the node that is wrong"
            )
        return value

    def _check_members(self, name: str, path: FieldPath, message: Any) -> None:
        """An index is sound only for as long as it names the same member."""
        members = indexed_members(message, path)
        if members and name not in self.refusals:
            now = [member for member, _ in members]
            is_tf = hasattr(message, "transforms")
            remedy = "{tf: [PARENT, CHILD], field: x}" if is_tf else "{joint: NAME, field: ...}"
            start = f"{path.text} is '{'/'.join(now)}'"
            if name not in self._members:
                self.warn(f"'{name}': {start}, which may change; choose it by name, as {remedy}")
            if (first := self._members.setdefault(name, now)) != now:
                self.refusals[name] = f"{start}, but was '{'/'.join(first)}' before"
            elif name not in now and any(name in fellows for _, fellows in members):
                self.refusals[name] = f"{start}, and not '{name}'"
            if name in self.refusals:
                self.refusals[name] += f": choose it by name, as {remedy}"
        if name in self.refusals:
            raise BagpilotError(self.refusals[name])
