"""From a bag's bytes to messages, many at a time.

Messages of one topic mostly have the same strings and array lengths, and so the same layout. One
of them is walked, and each number becomes a `Column` over all, with no copy and no loop.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Nodetype

from bagpilot.arrays import Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.definitions import Definition, definition_of
from bagpilot.samples.bags.storage.base import Topic
from bagpilot.task.messages.fields import Column

_ALIASES = {"bool": "uint8", "byte": "int8", "octet": "uint8", "char": "uint8"}
_PLACEHOLDER = "structure_needs_at_least_one_member"
_MAX_LAYOUTS = 64  # of one length; further messages are walked one by one
_MAX_MEMBERS = 200_000  # fields of one message; an array of numbers counts once


class Decoder:
    """Decodes one topic of a bag."""

    def __init__(self, topic: Topic, bag: Path) -> None:
        if topic.encoding not in ("cdr", "ros1"):
            raise BagpilotError(
                f"{topic.name} is encoded as '{topic.encoding}', not as ROS does it"
            )
        self.definition, self._cdr = definition_of(topic, bag), topic.encoding == "cdr"
        self._topic, self.damaged = topic, 0

    def failure(self) -> str:
        """For a topic whose messages are all damaged."""
        topic, files = self._topic, " or ".join(map(str, self.definition.files))
        hint = f": is {files} the definition that they were recorded with?" if files else ""
        return (
            f"the {self.damaged} messages on {topic.name} cannot be decoded as {topic.type}{hint}"
        )

    def groups(self, messages: Sequence[bytes]) -> Iterator[tuple[Ints, Any]]:
        """The rows of the messages that are laid out alike, and those messages as one."""
        lengths = np.fromiter(map(len, messages), np.int64, len(messages))
        order = np.argsort(lengths, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
            chosen = messages if len(rows) == len(messages) else [messages[at] for at in rows]
            table = np.frombuffer(b"".join(chosen), np.uint8).reshape(len(rows), lengths[rows[0]])
            yield from self._of_one_length(rows, table)

    def _of_one_length(self, rows: Ints, table: NDArray[np.uint8]) -> Iterator[tuple[Ints, Any]]:
        for _ in range(_MAX_LAYOUTS):
            walk = _Walk(self.definition, table, self._cdr)
            layout = table[:, walk.layout]
            alike = (layout == layout[0]).all(axis=1)
            if walk.message is None:
                self.damaged += int(alike.sum())
            elif alike.all():
                yield rows, walk.message
            else:
                yield rows[alike], _Walk(self.definition, table[alike], self._cdr).message
            if alike.all():
                return
            rows, table = rows[~alike], table[~alike]
        for at in range(len(rows)):
            yield from self._of_one_length(rows[at : at + 1], table[at : at + 1])


class _Walk:
    """Reads a table of (messages, bytes) by its first row. `message` is None if that is damaged."""

    def __init__(self, definition: Definition, table: NDArray[np.uint8], cdr: bool) -> None:
        self._types, self._table, self._cdr = definition.types, table, cdr
        self._first = table[0].tobytes()
        # The bytes that decide the layout: byte order, lengths and strings.
        self.layout = list(range(min(2 * cdr, len(self._first))))
        self._order = ">" if cdr and self._first[:2] == b"\0\0" else "<"
        self._origin = self._at = 4 * cdr
        self._members = self._empty_arrays = 0
        self.message: Any = None
        if cdr and self._first[:2] not in (b"\0\0", b"\0\1"):
            return
        try:
            message = self._struct(definition.name)
        except (struct.error, ValueError):
            return
        # rclpy reserves room to align each empty array. A user's file may be out of date, and then
        # bytes that are left over are the only sign.
        padding = (3 + 4 * self._empty_arrays + 12 * (not definition.files)) * cdr
        if len(self._first) - self._at <= padding:
            self.message = message

    def _struct(self, name: str) -> Any:
        fields = [field for field in self._types[name] if field[0] != _PLACEHOLDER]
        self._take(self._cdr and not fields, 1)
        return SimpleNamespace(**{key: self._value(*kind) for key, kind in fields})

    def _value(self, node: Nodetype, details: Any) -> Any:
        self._members += 1
        if self._members > _MAX_MEMBERS:
            raise ValueError("too many members")
        if node == Nodetype.NAME:
            return self._struct(details)
        if node == Nodetype.BASE:
            return self._text() if details[0] == "string" else self._numbers(details[0], 1)[0]
        (inner, about), count = details
        if node == Nodetype.SEQUENCE:
            count = self._length()
            self._empty_arrays += not count
        if inner == Nodetype.BASE and about[0] != "string":
            return self._numbers(about[0], count)
        return [self._value(inner, about) for _ in range(count)]

    def _numbers(self, kind: str, count: int) -> Column:
        """(count, messages)"""
        dtype = _dtype(kind, self._order)
        start = self._take(count * dtype.itemsize, dtype.itemsize if count else 1)
        shape, strides = (count, len(self._table)), (dtype.itemsize, len(self._first))
        return Column(shape, dtype, self._table, start if count else 0, strides)

    def _length(self) -> int:
        start = self._take(4, 4)
        self.layout += range(start, self._at)
        return int(struct.unpack_from(f"{self._order}I", self._first, start)[0])

    def _text(self) -> str:
        start = self._take(self._length(), 1)
        self.layout += range(start, self._at)
        return self._first[start : self._at].rstrip(b"\0").decode(errors="replace")

    def _take(self, size: int, alignment: int) -> int:
        """Pass over so many bytes, and say where they begin."""
        start = self._at + (self._origin - self._at) % alignment * self._cdr
        self._at = start + size
        if self._at > len(self._first):
            raise ValueError("it is cut short")
        return start


@cache
def _dtype(kind: str, order: str) -> "np.dtype[Any]":
    try:
        return np.dtype(_ALIASES.get(kind, kind)).newbyteorder("<" if order == "<" else ">")
    except TypeError:
        raise ValueError(f"{kind} is no number") from None
