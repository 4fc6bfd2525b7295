"""The newest value of each signal of a running robot, and how old it is."""

import math
from typing import Any, NamedTuple

from bagpilot.errors import BagpilotError
from bagpilot.task.messages.fields import stamp_of
from bagpilot.task.messages.frames import FrameTree, links_of
from bagpilot.task.messages.goals import GOAL_PATIENCE, Goal
from bagpilot.task.messages.readers import Readers, set_point_value, stamps_crawl
from bagpilot.task.signals import stamp_key
from bagpilot.task.task import Task

_STANDS_STILL = "messages come, but their stamp stands still"
_CRAWLS = 3  # in a row show a fault; one may be a simulator's pause


class Fault(NamedTuple):
    """Why a signal cannot be used."""

    cause: str  # "missing", "stale" or "not finite"
    signal: str
    text: str
    topic: str


class Sensors:
    """Takes a robot's messages as they come. Times are seconds of any one steady clock."""

    def __init__(self, task: Task) -> None:
        self._readers = readers = Readers(task)
        # The first topic is that of the first sensed signal. An optional one needs no publisher,
        # and a latched one may have had its only message before we listened.
        self.topics, self.optional, self.latched = readers.topics, readers.optional, readers.latched
        self.topic_of, self.warnings = readers.topic_of, readers.warnings
        # Of the sensed signals alone:
        self.values = dict.fromkeys(task.sensed, math.nan)
        self.times = dict.fromkeys(task.sensed, -math.inf)  # when each was last renewed
        self.stamps = dict.fromkeys(task.sensed, 0)  # nanoseconds; 0 without a header
        self.max_ages = {name: s.max_age or task.max_age for name, s in task.sensed.items()}
        self._read_at = dict.fromkeys(task.sensed, 0.0)
        self._first_stamp = 0
        self._crawls = dict.fromkeys(task.sensed, 0)
        self._set_points = task.set_points
        self._given = dict.fromkeys(task.set_points, (0.0, -math.inf))  # value and time
        self._tree = FrameTree()
        self._goals: dict[str, tuple[Goal, float]] = {}  # those that wait for a transform

    def update(self, topic: str, message: Any, received: float) -> list[str]:
        """Take a message of one of `topics`; return the sensed signals that it renewed.

        A message that lacks a signal does not raise: the signal ages, and `faults` says why.
        So does one whose stamp is that of the message before, though its value is taken.
        """
        readers, renewed, stamp = self._readers, [], stamp_of(message)
        for name, value in readers.read(topic, message).items():
            if name in self._given:
                self._give(name, float(value), received)
            elif self._take(name, float(value), stamp, received):
                renewed.append(name)
        if readers.uses_tf and topic in (readers.tf_topic, readers.static_topic):
            renewed += self._take_links(topic, message, received)
        if topic in readers.goals:
            try:
                self._goals[topic] = readers.goals[topic].goal(message), received
            except BagpilotError as error:
                readers.warn(f"a goal on {topic} is not used: {error}")
        if self._goals:
            self._place_goals(received)
        return renewed

    def read(self, now: float) -> dict[str, float]:
        """What an `Episode` takes: every input, and under `stamp_key` when each was sensed."""
        found = dict(self.values)
        found.update({stamp_key(name): time for name, time in self._read_at.items()})
        for name, (value, time) in self._given.items():
            found[name] = float(set_point_value(self._set_points[name], value, now - time))
        return found

    def stale_at(self) -> float:
        """When the first signal will be too old, unless a message comes."""
        return min(
            (self.times[name] + age for name, age in self.max_ages.items()), default=math.inf
        )

    def faults(self, now: float) -> list[Fault]:
        """What forbids a decision at `now`; empty when `read` can be used."""
        found = []
        for name, value in self.values.items():
            age, topic, limit = now - self.times[name], self.topic_of[name], self.max_ages[name]
            if age == math.inf or name in self._readers.refusals:
                found.append(Fault("missing", name, self._readers.why_missing(name), topic))
            elif age > limit:
                text = f"'{name}' on {topic} is {age:.3f} s old, and max_age is {limit:g} s"
                cause = self._readers.causes.get(name) or self._oldest_link(name)
                found.append(Fault("stale", name, f"{text}: {cause}" if cause else text, topic))
            elif not math.isfinite(value):
                found.append(Fault("not finite", name, f"'{name}' on {topic} is {value}", topic))
        return found

    def _take(self, name: str, value: float, stamp: int, received: float) -> bool:
        changed, self.values[name] = value != self.values[name], value
        if not stamp or stamp != self.stamps[name]:
            self._renew(name, stamp, received)
            return True
        self._readers.causes[name] = _STANDS_STILL
        if changed:  # stamped by a clock that ticks more slowly than the sensor reads
            self._read_at[name] = (stamp - self._first_stamp) / 1e9 + received - self.times[name]
        return False

    def _renew(self, name: str, stamp: int, received: float) -> None:
        self._first_stamp = self._first_stamp or stamp
        if stamp and self._crawls[name] < _CRAWLS:
            crawls = stamps_crawl(stamp - self.stamps[name], received - self.times[name])
            self._crawls[name] = self._crawls[name] + 1 if crawls else 0
            if self._crawls[name] == _CRAWLS:
                self._readers.distrust_stamps(name)
        self.times[name], self.stamps[name] = received, stamp
        if received < math.inf:
            sound = stamp and self._crawls[name] < _CRAWLS
            self._read_at[name] = (stamp - self._first_stamp) / 1e9 if sound else received

    def _give(self, name: str, value: float, received: float) -> None:
        if math.isfinite(value):
            self._given[name] = value, received

    def _take_links(self, topic: str, message: Any, received: float) -> list[str]:
        readers, tree, renewed = self._readers, self._tree, []
        try:
            links = links_of(message)
        except BagpilotError as error:
            readers.causes.update(dict.fromkeys(readers.tf_signals, str(error)))
            return []
        for link in links:
            old = tree.links.get(link.child)
            still = old and link.stamp and link.stamp == old.stamp
            time = old.received if old and still else received
            tree.links[link.child] = (
                link._replace(received=time) if topic == readers.tf_topic else link
            )
        found = {}
        for name, signal in readers.tf_signals.items():
            assert signal.tf is not None
            try:
                if signal.tf not in found:
                    found[signal.tf] = tree.lookup(*signal.tf)
            except BagpilotError as error:
                readers.causes[name] = str(error)
                continue
            readers.causes.pop(name, None)
            pose, stamp, time = found[signal.tf]
            if (stamp, time) != (self.stamps[name], self.times[name]):
                renewed.append(name)
            self.values[name] = float(pose.part(str(signal.field)))
            self._renew(name, stamp, float(time))
        return renewed

    def _oldest_link(self, name: str) -> str:
        signal = self._readers.tf_signals.get(name)
        if not (signal and signal.tf):
            return ""
        from_base, from_frame = self._tree.chain(*signal.tf)
        link = min(from_base + from_frame, key=lambda link: link.received)
        return f"no new transform from {link.parent} to {link.child} has come"

    def _place_goals(self, now: float) -> None:
        """A goal is placed once, as soon as the robot's frame and the way to it are known."""
        for topic, (goal, received) in list(self._goals.items()):
            reader = self._readers.goals[topic]
            if (frame := reader.frame or self._readers.frame) is None:
                continue
            waiting = now <= received + GOAL_PATIENCE
            if waiting and not reader.can_place(goal, frame, self._tree):
                continue
            del self._goals[topic]
            try:
                values = reader.place(goal, frame, self._tree if waiting else FrameTree())
            except BagpilotError as error:
                self._readers.warn(f"a goal on {topic} is not used: {error}")
                continue
            for name, value in values.items():
                self._give(name, value, received)
