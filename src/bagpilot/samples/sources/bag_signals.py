"""A robot's signals along a bag: what `Sensors` holds after each message, for all at once."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.decisions import Series
from bagpilot.task.messages.fields import Number, stamp_of
from bagpilot.task.messages.frames import FrameTree, Link, links_of
from bagpilot.task.messages.goals import GOAL_PATIENCE, Goal
from bagpilot.task.messages.poses import Pose
from bagpilot.task.messages.readers import Readers, stamps_crawl


class Piece(NamedTuple):
    """What a group of like messages said of one thing."""

    numbers: Ints  # of the messages, on the bag's timeline
    stamps: Ints  # nanoseconds, or zeros
    values: Floats  # a row a message


def in_order(pieces: list[Piece], seconds: Floats) -> tuple[Floats, Ints, Floats]:
    """The times, stamps and values of all, by rising time."""
    numbers, stamps, values = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(seconds[numbers], kind="stable")
    return seconds[numbers[order]], stamps[order], values[order]


class BagSignals:
    """Gathers a few numbers a message, whatever its size."""

    def __init__(self, readers: Readers) -> None:
        self.readers = readers
        self._signals: dict[str, list[Piece]] = defaultdict(list)
        self._links: dict[tuple[str, str, bool], list[Piece]] = defaultdict(list)
        self._goals: dict[tuple[str, str], list[Piece]] = defaultdict(list)  # by topic and frame

    def take(self, topic: str, numbers: Ints, messages: Any) -> None:
        readers, stamps = self.readers, np.broadcast_to(stamp_of(messages), len(numbers))
        for name, values in readers.read(topic, messages).items():
            self._signals[name].append(Piece(numbers, stamps, values))
        for name, cause in readers.refusals.items():
            raise BagpilotError(f"'{name}' on {topic}: {cause}")
        if readers.uses_tf and topic in (readers.tf_topic, readers.static_topic):
            for link in links_of(messages):
                key = link.parent, link.child, topic == readers.static_topic
                self._links[key].append(Piece(numbers, link.stamp, _rows(link.pose)))
        if topic in readers.goals:
            try:
                goal = readers.goals[topic].goal(messages)
            except BagpilotError as error:
                raise BagpilotError(f"a goal on {topic}: {error}") from None
            self._goals[topic, goal.frame].append(Piece(numbers, stamps, _rows(goal.pose)))

    def series(self, seconds: Floats, sensed: list[str]) -> dict[str, Series]:
        """Every sensed signal, and the set points that were given. `seconds` is the timeline's."""
        found: dict[str, Series] = {}
        alike: dict[tuple[int, ...], list[str]] = defaultdict(list)  # from the same messages
        for name, pieces in self._signals.items():
            alike[tuple(id(piece.numbers) for piece in pieces)].append(name)
        for names in alike.values():
            groups = zip(*(self._signals.pop(name) for name in names), strict=True)
            pieces = [own[0]._replace(values=np.array([p.values for p in own]).T) for own in groups]
            times, stamps, values = in_order(pieces, seconds)
            if _crawl(stamps, times):
                self.readers.distrust_stamps(names[0])
            new, read_at = _is_new(stamps), _reading_times(stamps, times)
            # Under a repeated stamp, the same values are old; others come with a slow clock.
            changed = new if new.all() else new | (values != np.roll(values, 1, axis=0)).any(axis=1)
            renewed = times[_latest(changed)]
            for name, column in zip(names, values.T, strict=True):
                if name in sensed:
                    found[name] = Series(
                        times, column, renewed, _between_ticks(times, column, read_at, new)
                    )
                elif (finite := np.isfinite(column)).any():
                    found[name] = Series(times[finite], column[finite])
        links = _Links({key: in_order(pieces, seconds) for key, pieces in self._links.items()})
        poses = {}
        for name, signal in self.readers.tf_signals.items():
            assert signal.tf is not None
            try:
                if signal.tf not in poses:
                    poses[signal.tf] = links.along(*signal.tf)
            except BagpilotError as error:
                raise BagpilotError(f"'{name}' on {self.readers.tf_topic}: {error}") from None
            series, pose = poses[signal.tf]
            values = np.broadcast_to(pose.part(str(signal.field)), len(series.times))
            found[name] = series._replace(values=values)
        for name in sensed:
            if name not in found:
                raise BagpilotError(self.readers.why_missing(name))
        return found | self._placed_goals(seconds, links)

    def _placed_goals(self, seconds: Floats, links: "_Links") -> dict[str, Series]:
        given: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
        for (topic, source), pieces in self._goals.items():
            reader = self.readers.goals[topic]
            frame = reader.frame or self.readers.frame or ""
            joined = links.joined_at(frame or source, source or frame)
            times, _, rows = in_order(pieces, seconds)
            for received, row in zip(times.tolist(), rows.tolist(), strict=True):
                time = max(received, joined) if joined <= received + GOAL_PATIENCE else received
                tree = links.tree_at(time) if joined > -math.inf else FrameTree()
                try:
                    values = reader.place(Goal(source, Pose(row[:3], row[3:])), frame, tree)
                except BagpilotError as error:
                    self.readers.warn(f"a goal on {topic} is not used: {error}")
                    continue
                for name, value in values.items():
                    given[name] += [(time, received, value)] * math.isfinite(value)
        columns = {name: np.array(sorted(rows)).T for name, rows in given.items() if rows}
        return {name: Series(time, value, sent) for name, (time, sent, value) in columns.items()}


def _rows(pose: Pose) -> Floats:
    return np.column_stack(np.broadcast_arrays(*pose.position, *pose.rotation))


def _latest(marked: Any) -> Ints:
    """For each row, the last marked one up to it."""
    return np.maximum.accumulate(np.arange(len(marked)) * marked)


def _is_new(stamps: Ints) -> Any:
    return (np.diff(stamps, prepend=0) != 0) | (stamps == 0)


def _crawl(stamps: Ints, times: Floats) -> bool:
    return 2 * int(stamps_crawl(np.diff(stamps), np.diff(times)).sum()) > len(times)


def _reading_times(stamps: Ints, times: Floats) -> Floats:
    if _crawl(stamps, times):
        return times
    return np.where(stamps != 0, (stamps - stamps[np.argmax(stamps != 0)]) / 1e9, times)


def _between_ticks(times: Floats, values: Floats, read_at: Floats, new: Any) -> Floats:
    """A value that changes under a repeated stamp was read that much after the stamp first came."""
    if new.all():
        return read_at
    changed = times[_latest(new | (values != np.roll(values, 1)))]
    return np.asarray(read_at + changed - times[_latest(new)])


class _Links:
    """Each link's times, stamps and poses, by its parent, its child and whether it is static."""

    def __init__(self, links: dict[tuple[str, str, bool], tuple[Floats, Ints, Floats]]) -> None:
        self._links = links
        self._renewed = {key: times[_latest(_is_new(at))] for key, (times, at, _) in links.items()}

    def tree_at(self, times: Number, children: Any = None) -> FrameTree:
        """The tree as it was at one time, or with columns at many. Of some children, or of all."""
        tree = FrameTree()
        for key, (own, stamps, poses) in self._links.items():
            parent, child, static = key
            if own[0] <= np.min(times) and (children is None or child in children):
                rows = np.searchsorted(own, times, "right") - 1
                parts = poses[rows].T
                received = math.inf if static else self._renewed[key][rows]
                tree.links[child] = Link(
                    parent, child, Pose(parts[:3], parts[3:]), stamps[rows], received
                )
        return tree

    def joined_at(self, base: str, frame: str) -> float:
        """From when on every link between two frames is known."""
        try:
            return max(
                (self._links[key][0][0] for key in self._chain(base, frame)), default=-np.inf
            )
        except BagpilotError:
            return math.inf

    def along(self, base: str, frame: str) -> tuple[Series, Pose]:
        """The pose of `frame` in `base` after each message that moves it."""
        keys = self._chain(base, frame)
        times = np.unique(np.concatenate([np.zeros(1), *(self._links[key][0] for key in keys)]))
        times = times[times >= self.joined_at(base, frame)]
        pose, stamps, renewed = self.tree_at(times, {key[1] for key in keys}).lookup(base, frame)
        stamps, renewed = (np.broadcast_to(column, len(times)) for column in (stamps, renewed))
        return Series(
            times, times, renewed, _reading_times(stamps, np.minimum(renewed, times))
        ), pose

    def _chain(self, base: str, frame: str) -> list[tuple[str, str, bool]]:
        from_base, from_frame = self.tree_at(math.inf).chain(base, frame)
        keys = []
        for link in from_base + from_frame:
            own = [key for key in self._links if key[1] == link.child]
            if len(own) > 1:
                givers = [f"'{parent}'{' (static)' * static}" for parent, _, static in own]
                raise BagpilotError(
                    f"the frame '{link.child}' is placed from {' and from '.join(givers)}, so two "
                    "nodes publish it"
                )
            keys += own
        return keys
