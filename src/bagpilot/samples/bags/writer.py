"""Writes `state` messages as a rosbag2 MCAP folder that survives a crash of the writer."""

import json
import os
import time
from collections import Counter
from pathlib import Path

import yaml
from mcap.records import Metadata

from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike, write_atomically
from bagpilot.interrupts import uninterrupted
from bagpilot.samples.bags.mcap_writer import McapFile
from bagpilot.samples.vectors import MESSAGE_TYPE
from bagpilot.task.contract import Contract
from bagpilot.task.task import Task

BAG_FORMATS = (1, 2)
METADATA_NAME = "bagpilot"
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


def stored_outcome(task: Task) -> dict[str, str]:
    """What labelled a bag's rewards and endings."""
    labels = {"reward": task.outcome.reward, "terminated": task.outcome.terminated}
    return {name: expression.canonical if expression else "" for name, expression in labels.items()}


class BagWriter:
    """One bag of one task. Call `flush_if_due` now and then, also while no message comes."""

    def __init__(self, path: PathLike, task: Task) -> None:
        self.path = Path(path)
        contract = Contract.of(task)
        stored = {
            "format": str(contract.format),
            "contract": json.dumps(contract.stored()),
            **stored_outcome(task),
            "task": task.spec.model_dump_json(exclude_unset=True),
        }
        self._stored_task = Metadata(name=METADATA_NAME, metadata=stored)
        self._parts: list[McapFile] = []
        self._last_ns, self._flush_due = 0, 0.0
        try:
            refuse_existing(self.path)
            self.path.mkdir(parents=True, exist_ok=True)
            self._open: McapFile | None = self._new_part()
        except OSError as error:
            raise BagpilotError(f"cannot write {self.path}: {error.strerror}") from None

    def write(self, topic: str, time_ns: int, message: bytes) -> None:
        if self._open is None:
            self._open = self._new_part()
        if time_ns > self._last_ns:  # players sort by time, which must keep the order
            self._last_ns = time_ns
        self._open.write(topic, self._last_ns, message)

    def flush_if_due(self) -> None:
        """Hand what is buffered to the system, where it outlives this process."""
        if self._open and (now := time.monotonic()) >= self._flush_due:
            self._open.flush()
            self._flush_due = now + _FLUSH_SECONDS

    def split(self) -> list[Path]:
        """Finish the files so far, and list those with messages. Later messages go to a new one."""
        if self._open:
            self._open.finish()
            self._open = None
        return [part.path for part in self._parts if part.counts]

    def close(self) -> None:
        with uninterrupted():
            self.split()
            write_atomically(self.path / "metadata.yaml", yaml.safe_dump(self._metadata()).encode())

    def _new_part(self) -> McapFile:
        name = f"{self.path.absolute().name}_{len(self._parts)}.mcap"
        self._parts.append(McapFile(self.path / name, MESSAGE_TYPE, _DEFINITION, self._stored_task))
        return self._parts[-1]

    def _metadata(self) -> dict[str, object]:
        def span(parts: list[McapFile]) -> dict[str, object]:
            first_ns = min((part.first_ns for part in parts if part.counts), default=0)
            return {
                "starting_time": {"nanoseconds_since_epoch": first_ns},
                "duration": {"nanoseconds": parts[-1].last_ns - first_ns},
                "message_count": sum(sum(part.counts.values()) for part in parts),
            }

        counts: Counter[str] = sum((Counter(part.counts) for part in self._parts), Counter())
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
