"""Writes `state` messages as a rosbag2 MCAP folder that survives a crash of the writer."""

import os
import time
from pathlib import Path

import yaml
from mcap.writer import Writer

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike, write_atomically
from bagpilot.interrupts import uninterrupted
from bagpilot.samples.vectors import MESSAGE_TYPE
from bagpilot.task.contract import Contract
from bagpilot.task.task import Task

BAG_FORMAT = 1
METADATA_NAME = "bagpilot"
_CHUNK_BYTES = 128 * 1024
_FLUSH_SECONDS = 0.25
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


class BagWriter:
    """One bag of one task. Call `flush_if_due` now and then while no message comes."""

    def __init__(self, path: PathLike, task: Task) -> None:
        self.path = Path(path)
        self._file_name = f"{self.path.absolute().name}_0.mcap"
        try:
            refuse_existing(self.path)
            self.path.mkdir(parents=True, exist_ok=True)
            self._file = (self.path / self._file_name).open("xb")
        except OSError as error:
            raise BagpilotError(f"cannot write {self.path}: {error.strerror}") from None
        self._writer = Writer(self._file, chunk_size=_CHUNK_BYTES)
        self._writer.start(profile="ros2", library="bagpilot")
        self._writer.add_metadata(
            METADATA_NAME,
            {
                "format": str(BAG_FORMAT),
                "contract": Contract.of(task).model_dump_json(),
                "reward": task.reward.canonical if task.reward else "",
                "terminated": task.terminated.canonical if task.terminated else "",
                "task": task.spec.model_dump_json(exclude_unset=True),
            },
        )
        self._schema = self._writer.register_schema(MESSAGE_TYPE, "ros2msg", _DEFINITION.encode())
        self._channels: dict[str, int] = {}
        self._counts: dict[str, int] = {}
        self._first_ns = self._last_ns = 0
        self._flush_due = 0.0

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, topic: str, time_ns: int, message: bytes) -> None:
        if topic not in self._channels:
            if not self._channels:
                self._first_ns = time_ns
            self._channels[topic] = self._writer.register_channel(
                topic, "cdr", self._schema, {"offered_qos_profiles": ""}
            )
            self._counts[topic] = 0
        self._last_ns = time_ns = max(time_ns, self._last_ns)  # players sort by time
        self._writer.add_message(self._channels[topic], time_ns, message, time_ns)
        self._counts[topic] += 1

    def flush_if_due(self) -> None:
        """Hand what is buffered to the system, where it outlives this process."""
        if (now := time.monotonic()) >= self._flush_due:
            self._writer.flush()
            self._flush_due = now + _FLUSH_SECONDS

    def close(self) -> None:
        if self._file.closed:
            return
        with uninterrupted(), self._file:
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
            write_atomically(self.path / "metadata.yaml", yaml.safe_dump(self._metadata()).encode())

    def _metadata(self) -> dict[str, object]:
        def span() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first_ns},
                "duration": {"nanoseconds": self._last_ns - self._first_ns},
                "message_count": sum(self._counts.values()),
            }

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
            for topic, count in self._counts.items()
        ]
        return {
            "rosbag2_bagfile_information": {
                "version": 5,  # Humble's, which later distributions read too
                "storage_identifier": "mcap",
                "relative_file_paths": [self._file_name],
                "files": [{"path": self._file_name, **span()}],
                "topics_with_message_count": topics,
                "compression_format": "",
                "compression_mode": "",
                **span(),
            }
        }
