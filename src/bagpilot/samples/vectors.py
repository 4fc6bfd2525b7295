"""A named vector: `sensor_msgs/JointState` with only names and positions, as CDR bytes.

Every message of a topic has the same names, so all but its stamp and its numbers are packed and
parsed once. That is what makes both the nodes and the loading of a bag fast.
"""

import secrets
import struct
from collections.abc import Sequence

from bagpilot.errors import BagpilotError
from bagpilot.task.episode import Step
from bagpilot.task.task import STEP_FIELDS, Task

MESSAGE_TYPE = "sensor_msgs/msg/JointState"
_HEADER = 4  # the encapsulation, which alignment does not count
_STAMP_END = _HEADER + 8


def command_fields(width: int) -> tuple[str, ...]:
    """The names of a command's values, in `state` and in `action`."""
    return tuple(f"command[{index}]" for index in range(width))


def state_names(task: Task) -> tuple[str, ...]:
    """The names in a `state` message: the step, the signals, and perhaps the command sent."""
    return (
        *STEP_FIELDS,
        *task.signals,
        *command_fields(task.actions.width * task.records_commands),
    )


def action_names(task: Task) -> tuple[str, ...]:
    """The names in an `action` message. The last may be left out."""
    chosen = ("action",) if task.actions.discrete else command_fields(task.actions.width)
    return ("run", "episode", "step", *chosen, "exploring")


def _padding(position: int, size: int) -> int:
    return (_HEADER - position) % size


class VectorWriter:
    """Packs vectors that have these names."""

    def __init__(self, names: Sequence[str]) -> None:
        body = b""
        for index, text in enumerate(["", *names]):  # the frame, then the names
            encoded = text.encode() + b"\0"
            body += struct.pack("<I", len(encoded)) + encoded + bytes(-len(encoded) % 4)
            if index == 0:
                body += struct.pack("<I", len(names))
        body += struct.pack("<I", len(names))
        self._body = body + bytes(_padding(_STAMP_END + len(body), 8))
        self._pack = struct.Struct(f"<4siI{len(self._body)}s{len(names)}d8x").pack

    def pack(self, stamp_ns: int, values: Sequence[float]) -> bytes:
        return self._pack(b"\0\1\0\0", *divmod(stamp_ns, 10**9), self._body, *values)


class VectorReader:
    """Unpacks vectors; `names` are those of the last one."""

    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()
        self._body = b"unread"
        self._start = self._end = 0
        self._unpack = struct.Struct("").unpack

    def payload(self, message: bytes) -> bytes:
        """The numbers, as little-endian doubles."""
        if message[_STAMP_END : self._start] != self._body or len(message) < self._end:
            self._read_names(message)
        return message[self._start : self._end]

    def values(self, message: bytes) -> tuple[float, ...]:
        payload = self.payload(message)
        return self._unpack(payload)

    @staticmethod
    def stamp(message: bytes) -> int:
        """The header's stamp, in nanoseconds."""
        seconds, rest = struct.unpack_from("<iI", message, _HEADER)
        return int(seconds * 10**9 + rest)

    def _read_names(self, message: bytes) -> None:
        position = _STAMP_END

        def count() -> int:
            nonlocal position
            position += _padding(position, 4) + 4
            return int(struct.unpack_from("<I", message, position - 4)[0])

        def text() -> str:
            nonlocal position
            length = count()
            position += length
            return message[position - length : position - 1].decode()

        try:
            if message[:2] != b"\0\1":
                raise ValueError("not little-endian CDR")
            text()
            names = tuple(text() for _ in range(count()))
            if count() != len(names):
                raise ValueError("it needs one position for each name")
            start = position + _padding(position, 8) * bool(names)
            if start + 8 * len(names) > len(message):
                raise ValueError("it is cut short")
        except (struct.error, ValueError) as error:
            raise BagpilotError(f"a {MESSAGE_TYPE} is not a named vector: {error}") from None
        self._start, self._end = start, start + 8 * len(names)
        self._body = message[_STAMP_END:start]
        self._unpack = struct.Struct(f"<{len(names)}d").unpack
        if names != self.names:
            self.names = names


def new_run() -> int:
    """A random id that a double holds exactly."""
    return secrets.randbits(52) + 1


def state_values(task: Task, run: int, episode: int, step: Step) -> list[float]:
    """The numbers that go with `state_names`."""
    sent = step.command if task.records_commands else ()
    return [run, episode, *step[:6], *map(step.values.__getitem__, task.signals), *sent]
