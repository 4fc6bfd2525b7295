"""Writes `state` messages as a rosbag2 MCAP folder that survives a crash of the writer."""

import json
import os
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import yaml
from mcap.writer import Writer

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike, write_atomically, writing
from bagpilot.interrupts import uninterrupted
from bagpilot.samples.vectors import MESSAGE_TYPE
from bagpilot.task.contract import Contract
from bagpilot.task.task import Task

BAG_FORMATS = (1, 2)
METADATA_NAME = "bagpilot"
_FLUSH_SECONDS = 0.2  # with the callers' own pauses, a killed writer loses at most 0.25 s
_CHUNK_BYTES = 128 * 1024
_DEFINITION = f"\n{'=' * 80}\n".join(
    [
        "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\n"
        "float64[] effort",
        "MSG: std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id",
        "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n",
    ]
)


def refuse_existing(path: PathLike) -> None:
    """A recording is never overwritten. An empty folder may be filled."""
    folder = Path(path)
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise BagpilotError(f"{folder} exists, and a recording is never overwritten: name another")


def stored_outcome(task: Task) -> dict[str, str]:
    """What labelled a bag's rewards and endings."""
    labels = {"reward": task.outcome.reward, "terminated": task.outcome.terminated}
    return {name: expression.canonical if expression else "" for name, expression in labels.items()}


class _Part:
    """One MCAP file. All that has been flushed can be read, even without `finish`."""

    def __init__(self, path: Path, stored: dict[str, str]) -> None:
        self.path, self._file = path, path.open("xb")
        self.first_ns = self.last_ns = 0
        self.counts: Counter[str] = Counter()
        self._channels: dict[str, int] = {}
        self._writer = Writer(self._file, chunk_size=_CHUNK_BYTES)
        self._writer.start(profile="ros2", library="bagpilot")
        self._schema = self._writer.register_schema(MESSAGE_TYPE, "ros2msg", _DEFINITION.encode())
        self._writer.add_metadata(METADATA_NAME, stored)
        self.flush()

    def write(self, topic: str, time_ns: int, message: bytes) -> None:
        if topic not in self._channels:
            self.first_ns = self.first_ns if self._channels else time_ns
            self._channels[topic] = self._writer.register_channel(
                topic, "cdr", self._schema, {"offered_qos_profiles": ""}
            )
        self._writer.add_message(self._channels[topic], time_ns, message, time_ns)
        self.counts[topic] += 1
        self.last_ns = time_ns

    def flush(self) -> None:
        self._writer.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> None:
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            os.fsync(self._file.fileno())

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()


class BagWriter:
    """One bag of one task. Call `flush_if_due` now and then, also while no message comes.

    After a failure to write, such as a full disk, the bag is left as a crash would leave it.
    """

    def __init__(self, path: PathLike, task: Task) -> None:
        self.path = Path(path)
        contract = Contract.of(task)
        self._stored = {
            "format": str(contract.format),
            "contract": json.dumps(contract.stored()),
            **stored_outcome(task),
            "task": task.spec.model_dump_json(exclude_unset=True),
        }
        self._parts: list[_Part] = []
        self._last_ns, self._flush_due = 0, 0.0
        self._failure: BagpilotError | None = None
        with writing(self.path):
            refuse_existing(self.path)
            self.path.mkdir(parents=True, exist_ok=True)
            self._open: _Part | None = self._new_part()

    def write(self, topic: str, time_ns: int, message: bytes) -> None:
        if self._failure:
            raise self._failure
        if time_ns > self._last_ns:  # players sort by time, which must keep the order
            self._last_ns = time_ns
        try:
            self._open = self._open or self._new_part()
            self._open.write(topic, self._last_ns, message)
        except OSError as error:
            self._fail(error)

    def flush_if_due(self) -> None:
        """Hand what is buffered to the system, where it outlives this process."""
        if self._open and (now := time.monotonic()) >= self._flush_due:
            self._flush_due = now + _FLUSH_SECONDS
            try:
                self._open.flush()
            except OSError as error:
                self._fail(error)

    def split(self) -> list[Path]:
        """Finish the files so far, and list those with messages. Later messages go to a new one."""
        if self._open:
            try:
                self._open.finish()
            except OSError as error:
                self._fail(error)
            self._open = None
        return [part.path for part in self._parts if part.counts]

    def close(self) -> None:
        if self._failure:
            return
        with uninterrupted():
            self.split()
            write_atomically(self.path / "metadata.yaml", yaml.safe_dump(self._metadata()).encode())

    def _new_part(self) -> _Part:
        name = f"{self.path.absolute().name}_{len(self._parts)}.mcap"
        self._parts.append(_Part(self.path / name, self._stored))
        return self._parts[-1]

    def _fail(self, error: OSError) -> None:
        if self._open:
            self._open.abandon()
        self._open = None
        self._failure = BagpilotError(
            f"cannot write {self.path}: {error.strerror or error}. What was written can be read"
        )
        raise self._failure from error

    def _metadata(self) -> dict[str, object]:
        def span(parts: list[_Part]) -> dict[str, object]:
            first_ns = min((part.first_ns for part in parts if part.counts), default=0)
            return {
                "starting_time": {"nanoseconds_since_epoch": first_ns},
                "duration": {"nanoseconds": parts[-1].last_ns - first_ns},
                "message_count": sum(sum(part.counts.values()) for part in parts),
            }

        counts: Counter[str] = sum((part.counts for part in self._parts), Counter())
        topics = [
            {
                "message_count": count,
                "topic_metadata": {
                    "name": topic,
                    "type": MESSAGE_TYPE,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                },
            }
            for topic, count in counts.items()
        ]
        return {
            "rosbag2_bagfile_information": {
                "version": 5,  # Humble's, which later distributions read too
                "storage_identifier": "mcap",
                "relative_file_paths": [part.path.name for part in self._parts],
                "files": [{"path": part.path.name, **span([part])} for part in self._parts],
                "topics_with_message_count": topics,
                "compression_format": "",
                "compression_mode": "",
                **span(self._parts),
            }
        }
