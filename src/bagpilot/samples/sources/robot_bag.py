"""Transitions from a bag of a robot's own topics: its sensors, and the commands it was sent."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.samples.bags.decoding import Decoder
from bagpilot.samples.bags.reader import Bag
from bagpilot.samples.bags.storage.base import Topic
from bagpilot.samples.bags.timeline import Timeline, is_clock
from bagpilot.samples.sources.bag_signals import BagSignals, Piece, in_order
from bagpilot.samples.sources.command_streams import merged, steady
from bagpilot.samples.sources.decisions import Series
from bagpilot.samples.sources.joining import check_joinable, join
from bagpilot.samples.transitions import Samples
from bagpilot.task.messages.commands import Commands, Output
from bagpilot.task.messages.readers import Readers
from bagpilot.task.task import Task

Members = dict[str, list[str]]


def read_robot_topics(
    task: Task, bag: Bag, names: Collection[str], members: Members
) -> list[Samples]:
    """The transitions of each robot that has the task's topics among `names`.

    `members` is what each index into an array has named in the recordings so far.
    """
    source = str(bag.path)
    check_joinable(task, source)
    if not task.spec.command.topic or not all(s.topic or s.tf for s in task.sensed.values()):
        raise BagpilotError(
            f"{source} has no state topic of task {task.name}. To read a robot's own topics, "
            "give `command` and each sensed signal a 'topic'; `bagpilot init` drafts that"
        )
    readers, outputs = Readers(task), Commands(task).outputs
    needed = [output.topic for output in outputs]
    needed += [topic for topic in readers.topics if topic not in (*readers.optional, *needed)]
    robots = [
        _Robot(task, topics, Readers(task, members))
        for topics in _find_robots(needed, readers.optional, names, source)
    ]
    try:
        timeline = _gather(bag, robots)
        timeline.settle(next(iter(robots[0].topics)))
        inputs = [robot.series(timeline) for robot in robots]
    except BagpilotError as error:
        cause = str(error)
        raise BagpilotError(cause if source in cause else f"{source}: {cause}") from None
    if len(robots) > 1:
        commands = ", ".join(next(iter(robot.topics)) for robot in robots)
        bag.scan.notes.append(f"{source}: {len(robots)} robots are used, commanded on {commands}")
    if timeline.speed and abs(timeline.speed - 1) > 0.05:
        bag.scan.notes.append(
            f"{source}: a simulator ran at {timeline.speed:.2g} of real time; its clock is used"
        )
    return [
        robot.samples(*series, timeline, source)
        for robot, series in zip(robots, inputs, strict=True)
    ]


def _gather(bag: Bag, robots: list["_Robot"]) -> Timeline:
    timeline, decoders = Timeline(), dict[Topic, Decoder]()
    for batch in bag.batches(lambda t: is_clock(t) or any(t.name in one.topics for one in robots)):
        topic, numbers = batch.topic, timeline.add(batch)
        if topic not in decoders:
            decoders[topic] = Decoder(topic, bag.path)
        readers = [robot for robot in robots if topic.name in robot.topics]
        for rows, messages in decoders[topic].groups(batch.messages):
            if is_clock(topic) or any(robot.senses(topic.name) for robot in readers):
                timeline.note_stamps(topic, numbers[rows], messages)
            for robot in readers:
                robot.take(topic, numbers[rows], messages)
    for topic, decoder in decoders.items():
        if decoder.damaged == bag.scan.counts[topic.name] and not is_clock(topic):
            raise BagpilotError(decoder.failure())
        for robot in robots:
            robot.damaged += decoder.damaged * (topic.name in robot.topics)
    return timeline


def _find_robots(
    spelled: list[str], optional: list[str], names: Collection[str], source: str
) -> list[dict[str, str]]:
    """For each namespace that has all of `spelled`: their names there, and as the task has them."""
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

    def within(space: str, topics: list[str]) -> dict[str, str]:
        return {topic if topic.startswith("/") else space + topic: topic for topic in topics}

    resolved = {space: within(space, spelled) for space in spaces or ["/"]}
    whole = [space for space, topics in resolved.items() if topics.keys() <= full.keys()]
    if not whole:
        best = max(resolved.values(), key=lambda topics: len(topics.keys() & full.keys()))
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
    found = [within(space, spelled + optional) for space in whole]
    return [{full[name]: own for name, own in topics.items() if name in full} for topics in found]


class _Robot:
    """One robot's signals and commands. The first of `topics` is a command's."""

    def __init__(self, task: Task, topics: dict[str, str], readers: Readers) -> None:
        self.task, self.topics, self.damaged = task, topics, 0
        self._readers, self._signals = readers, BagSignals(readers)
        self._outputs = {output.topic: output for output in Commands(task).outputs}
        self._commands: dict[str, list[Piece]] = {topic: [] for topic in self._outputs}
        # By topic and piece: the command's other fields that are not zero throughout.
        self._others: dict[str, list[dict[str, Floats]]] = {topic: [] for topic in self._outputs}

    def senses(self, name: str) -> bool:
        topic = self.topics[name]
        return topic in self._readers.topics and topic not in self._readers.optional

    def take(self, recorded: Topic, numbers: Ints, messages: Any) -> None:
        topic = self.topics[recorded.name]
        if topic in self._readers.topics:
            self._signals.take(topic, numbers, messages)
        if output := self._outputs.get(topic):
            try:
                values, others = output.read(messages), output.others(messages)
            except BagpilotError as error:
                raise BagpilotError(
                    f"{recorded.name} is a {recorded.type}, which does not fit the task's "
                    f"command.type and command.fields: {error}"
                ) from None
            self._commands[topic].append(Piece(numbers, numbers, np.column_stack(values)))
            self._others[topic].append({path: v for path, v in others.items() if v.any()})

    def series(self, timeline: Timeline) -> tuple[Series, dict[str, Series]]:
        signals = self._signals.series(timeline.seconds, list(self.task.sensed))
        for name in self.task.set_points.keys() - signals.keys():
            if name in self._readers.topic_of:
                self._readers.warn(f"{self._readers.why_missing(name)}, so it has its default")
        parts = [(self._sent(one, timeline), one.places) for one in self._outputs.values()]
        return merged(self.task, parts), signals

    def samples(
        self, commands: Series, signals: dict[str, Series], timeline: Timeline, source: str
    ) -> Samples:
        # Nothing is held beyond the last message of the sensor that reports most often.
        densest = max(
            (signals[name].times for name in self.task.sensed), key=len, default=commands.times
        )
        commands, ends = steady(self.task, commands, timeline.stretch_ends(densest), source)
        return join(
            self.task,
            commands,
            signals,
            source=source,
            simultaneous=False,
            max_age=self.task.max_age,
            ends=np.union1d(ends, timeline.stretch_ends(commands.times)),
            dropped={"damaged message": self.damaged},
            notes=[f"{source}: {text}" for text in self._readers.warnings],
        )

    def _sent(self, output: Output, timeline: Timeline) -> Series:
        """A command is unknown where the message also drives what the task does not."""
        pieces, others = self._commands[output.topic], self._others[output.topic]
        if not pieces:
            raise BagpilotError(f"no command was recorded on {output.topic}")
        for path in {path: None for each in others for path in each}:
            columns = [each.get(path, np.zeros(1)) for each in others]
            level = columns[0][0]
            # Such as a limit of speed or of acceleration, beside the steering.
            if not output.drives_only and all((column == level).all() for column in columns):
                self._readers.warn(
                    f"{path} on {output.topic} is {level:g} throughout, but the task sends 0 "
                    "there: add it to command.fields before running on the robot"
                )
                continue
            for piece, column in zip(pieces, columns, strict=True):
                piece.values[np.broadcast_to(column != 0, len(piece.values))] = np.nan
        times, _, values = in_order(pieces, timeline.seconds)
        return Series(times, values)
