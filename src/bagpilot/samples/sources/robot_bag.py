"""Transitions from a bag of a robot's own topics: its sensors, and the commands it was sent."""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.samples.bags.decoding import decoder
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.bags.storage.base import Batch
from bagpilot.samples.sources.joining import Series, check_joinable, join
from bagpilot.samples.transitions import Samples
from bagpilot.task.messages.fields import CommandFields
from bagpilot.task.messages.sensing import Sensors
from bagpilot.task.task import Task

_COMMAND = ""  # beside the signals' names
_CLOCK_JUMP_NS = 10**8  # less is taken for messages written out of order
_MAX_REPEATS = 20_000_000


def read_robot_topics(task: Task, bag: Bag, names: Collection[str]) -> list[Samples]:
    """The transitions of each robot that has the task's topics among `names`."""
    source = str(bag.path)
    check_joinable(task, source)
    if not task.spec.command.topic or not all(signal.topic for signal in task.sensed.values()):
        raise BagpilotError(
            f"{source} has no state topic of task {task.name}. To read a robot's own topics, "
            "give `command` and each sensed signal a 'topic'; `bagpilot init` drafts that"
        )
    spelled = list(dict.fromkeys([str(task.spec.command.topic), *Sensors(task).topics]))
    robots = [_Robot(task, topics) for topics in _find_robots(spelled, names, source)]
    for batch in bag.batches(lambda topic: any(topic.name in robot.topics for robot in robots)):
        for robot in robots:
            if batch.topic.name in robot.topics:
                robot.take(batch, source)
    if len(robots) > 1:
        commands = ", ".join(next(iter(robot.topics)) for robot in robots)
        bag.scan.notes.append(f"{source}: {len(robots)} robots are used, commanded on {commands}")
    return [part for robot in robots for part in robot.samples(source)]


def _find_robots(spelled: list[str], names: Collection[str], source: str) -> list[dict[str, str]]:
    """For each namespace that has all the topics: their names there, and as the task has them."""
    full = {"/" + name.lstrip("/"): name for name in names}
    relative = [topic for topic in spelled if not topic.startswith("/")]
    spaces = sorted(
        {
            name.removesuffix(topic)
            for name in full
            for topic in relative
            if name.endswith(f"/{topic}")
        }
    )
    resolved = [
        {topic if topic.startswith("/") else space + topic: topic for topic in spelled}
        for space in spaces or ["/"]
    ]
    whole = [topics for topics in resolved if topics.keys() <= full.keys()]
    if not whole:
        best = max(resolved, key=lambda topics: len(topics.keys() & full.keys()))
        lacking = [name for name in best if name not in full]
        raise BagpilotError(
            f"{source} has no state topic of this task, and no messages on {', '.join(lacking)}: "
            + unknown("topic", lacking[0], full)
        )
    if len(whole) > 1 and len(relative) < len(spelled):
        raise BagpilotError(
            f"{source} has {relative[0]} in several namespaces, but the task names some topics "
            "in full: begin all of its topics with /, or none"
        )
    return [{full[name]: topic for name, topic in topics.items()} for topics in whole]


class _Robot:
    """Gathers one robot's signals and commands: 16 bytes a value, whatever a message's size."""

    def __init__(self, task: Task, topics: dict[str, str]) -> None:
        self.task, self.topics = task, topics
        self._sensors, self._command = Sensors(task), CommandFields(task)
        self._times = {name: array("q") for name in (_COMMAND, *task.sensed)}
        self._values = {name: array("d") for name in self._times}
        self._dropped: Counter[str] = Counter()

    def take(self, batch: Batch, source: str) -> None:
        topic, sensors = self.topics[batch.topic.name], self._sensors
        is_command = topic == self.task.spec.command.topic
        try:
            messages = map(decoder(batch.topic), batch.messages)
        except BagpilotError as error:
            raise BagpilotError(f"{source}: {error}") from None
        for time_ns, message in zip(batch.times, messages, strict=True):
            if message is None or time_ns >= 2**63:
                self._dropped["damaged message"] += 1
                continue
            for name in sensors.update(topic, message, 0.0) if topic in sensors.topics else ():
                self._times[name].append(time_ns)
                self._values[name].append(sensors.values[name])
            if is_command:
                try:
                    values = self._command.read(message)
                except BagpilotError as error:
                    raise BagpilotError(
                        f"{source}: {batch.topic.name} is a {batch.topic.type}, which does not "
                        f"fit the task's command.type and command.fields: {error}"
                    ) from None
                foreign = self._command.drives_more(message)
                self._times[_COMMAND].append(time_ns)
                self._values[_COMMAND].extend([math.nan] * len(values) if foreign else values)

    def samples(self, source: str) -> Iterator[Samples]:
        for name, times in self._times.items():
            if not times:
                cause = (
                    self._sensors._readers.why_missing(name) if name else "no command was recorded"
                )
                damaged = f" ({self._dropped.total()} cannot be decoded)" if self._dropped else ""
                raise BagpilotError(f"{source}: {cause}{damaged}")
        dropped, notes = self._dropped, [f"{source}: {text}" for text in self._sensors.warnings]
        for series in self._stretches(source):
            commands = series.pop(_COMMAND)
            end = min((one.times[-1] for one in series.values()), default=0.0)
            commands = _repeated(commands, self.task, end, source)
            yield join(
                self.task,
                commands,
                series,
                source=source,
                simultaneous=False,
                max_age=self.task.max_age,
                ends=commands.times[-1:],
                dropped=dropped,
                notes=notes,
            )
            dropped, notes = Counter(), []

    def _stretches(self, source: str) -> Iterator[dict[str, Series]]:
        """All series in seconds, between the points where the recorder's clock was set back."""
        times: dict[str, Ints] = {n: np.frombuffer(t, np.int64) for n, t in self._times.items()}
        values: dict[str, Floats] = {n: np.frombuffer(v) for n, v in self._values.items()}
        values[_COMMAND] = values[_COMMAND].reshape(len(times[_COMMAND]), -1)
        jumps = {n: np.flatnonzero(np.diff(t) < -_CLOCK_JUMP_NS) + 1 for n, t in times.items()}
        if not len(jumps[_COMMAND]):  # at most, publishers were written one after the other
            jumps = dict.fromkeys(jumps, jumps[_COMMAND])
        if len({len(places) for places in jumps.values()}) > 1:
            raise BagpilotError(
                f"{source}: receive times run backwards on some topics and not on others, so "
                "they cannot be joined: sort the bag with `ros2 bag convert`, or record again"
            )
        pieces = {n: np.split(np.arange(len(times[n])), jumps[n]) for n in times}
        for number, command_rows in enumerate(pieces[_COMMAND]):
            origin, series = times[_COMMAND][command_rows[0]], {}
            for name, piece in pieces.items():
                rows = piece[number][np.argsort(times[name][piece[number]], kind="stable")]
                series[name] = Series((times[name][rows] - origin) / 1e9, values[name][rows])
            yield series


def _repeated(commands: Series, task: Task, end: float, source: str) -> Series:
    """Repeat each command every period while `command.hold` keeps it in force."""
    times, period = commands.times, task.period
    until = np.minimum(np.append(times[1:] - period / 2, end), end)
    spans = np.clip(until - times, 0, task.spec.command.hold)
    counts = 1 + (spans / period + 1e-9).astype(np.int64)
    if counts.sum() - len(times) > _MAX_REPEATS:
        raise BagpilotError(
            f"{source}: command.hold would add over {_MAX_REPEATS} steps; make it shorter"
        )
    rows = np.repeat(np.arange(len(times)), counts)
    repeats = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    return Series(times[rows] + repeats * period, commands.values[rows])
