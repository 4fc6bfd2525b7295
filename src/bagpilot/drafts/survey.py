"""The first part of each topic of a bag, decoded, for a draft to choose from."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.decoding import Decoder
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.bags.storage.base import Topic
from bagpilot.samples.bags.timeline import Timeline, is_clock
from bagpilot.samples.sources.csv_table import words_of
from bagpilot.samples.sources.decisions import Series
from bagpilot.task.messages.fields import FieldPath

# Large, or about the system and not the robot.
_NO_SIGNALS = re.compile(
    r"Image|PointCloud|Costmap|Grid|Marker|String|CameraInfo|Path|Particle|PoseArray|"
    r"/srv/|/action/|rcl_interfaces|rosgraph_msgs|diagnostic_msgs|statistics_msgs|rosbag2|"
    r"lifecycle_msgs|action_msgs|bond/|gazebo_msgs/msg/Perf"
)
_MAX_BYTES = 1 << 23  # of one topic
_MAX_GROUPS = 500


@dataclass
class Heard:
    """One topic."""

    topic: Topic
    decoder: Decoder
    timeline: Timeline
    groups: list[tuple[Ints, Any]] = field(default_factory=list)  # numbers, and like messages
    size: int = 0

    @property
    def name(self) -> str:
        return "/" + self.topic.name.lstrip("/")

    @property
    def kind(self) -> str:
        return self.topic.type.rpartition("/")[2]

    @property
    def words(self) -> set[str]:
        return set(words_of(self.topic.name))

    @property
    def usual(self) -> Any:
        """The largest group of like messages."""
        return max(self.groups, key=lambda group: len(group[0]))[1]

    @property
    def interval(self) -> float:
        times = self.series(lambda _: 0.0).times
        return float(np.median(np.diff(times))) if len(times) > 1 else 0.0

    def series(self, read: str | Callable[[Any], Any]) -> Series:
        """A field, or what a function reads, from the messages that have it."""
        read = FieldPath.cached(read).number if isinstance(read, str) else read
        times, values = [np.zeros(0)], [np.zeros(0)]
        for numbers, messages in self.groups:
            with suppress(BagpilotError):
                values.append(np.broadcast_to(read(messages), len(numbers)))
                times.append(self.timeline.seconds[numbers])
        order = np.argsort(np.concatenate(times))
        return Series(np.concatenate(times)[order], np.concatenate(values)[order])


def varies(values: Floats, by: float = 0.0) -> bool:
    finite = values[np.isfinite(values)]
    return len(finite) > 1 and bool(np.ptp(finite) > by)


def survey(bag: Bag) -> tuple[list[Heard], list[str]]:
    """The topics that may hold signals or commands, and why any of them cannot be read."""
    timeline = Timeline()
    heard: dict[Topic, Heard] = {}
    problems: dict[Topic, str] = {}
    for batch in bag.batches(lambda topic: is_clock(topic) or not _NO_SIGNALS.search(topic.type)):
        topic = batch.topic
        if topic not in heard and topic not in problems:
            try:
                heard[topic] = Heard(topic, Decoder(topic, bag.path), timeline)
            except BagpilotError as error:
                problems[topic] = str(error)
        if (one := heard.get(topic)) and one.size < _MAX_BYTES and len(one.groups) < _MAX_GROUPS:
            numbers = timeline.add(batch)
            one.size += sum(map(len, batch.messages))
            for rows, messages in one.decoder.groups(batch.messages):
                one.groups.append((numbers[rows], messages))
                timeline.note_stamps(topic, numbers[rows], messages)
    timeline.settle(None)
    for topic, one in heard.items():
        if not one.groups:
            problems[topic] = one.decoder.failure()
    found = [heard[topic] for topic in sorted(heard) if heard[topic].groups and not is_clock(topic)]
    return found, list(problems.values())
