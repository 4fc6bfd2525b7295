"""Reads the messages of a rosbag2 folder straight from its data files."""

import sqlite3
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, get_chunk_data_stream

from bagpilot.errors import BagpilotError
from bagpilot.samples.bag_writer import METADATA_NAME

_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<H4xQ8x")


class Topic(NamedTuple):
    name: str
    type: str


Message = tuple[Topic, int, bytes]  # with its receive time in nanoseconds
Wanted = Callable[[Topic], bool]


class Bag:
    """After `messages` has run: `counts` of all topics, `notes` on damage, and `stored` task."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        self.stored: dict[str, str] = {}
        found = sorted(path.iterdir()) if path.is_dir() else [path]
        self._files = [file for file in found if file.suffix in (".mcap", ".db3")]
        if not self._files:
            raise BagpilotError(f"{path} is not a bag: it has no .mcap or .db3 file")

    def messages(self, wanted: Wanted) -> Iterator[Message]:
        self.counts.clear()
        for file in self._files:
            try:
                yield from (self._mcap if file.suffix == ".mcap" else self._sqlite)(file, wanted)
            except (McapError, struct.error, sqlite3.Error) as error:
                self.notes.append(
                    f"{file} is cut off or damaged; what came before was read ({error!r})"
                )

    def _mcap(self, file: Path, wanted: Wanted) -> Iterator[Message]:
        types: dict[int, str] = {}
        topics: dict[int, tuple[Topic, bool]] = {}

        def declare(record: object) -> None:
            if isinstance(record, records.Schema):
                types[record.id] = record.name
            elif isinstance(record, records.Channel):
                topic = Topic(record.topic, types.get(record.schema_id, ""))
                topics[record.id] = topic, wanted(topic)

        with file.open("rb") as stream:
            for record in StreamReader(stream, emit_chunks=True).records:
                declare(record)
                if isinstance(record, records.Metadata) and record.name == METADATA_NAME:
                    self.stored = record.metadata
                elif isinstance(record, records.Message):
                    topic, used = topics[record.channel_id]
                    self.counts[topic.name] += 1
                    if used:
                        yield topic, record.log_time, record.data
                elif isinstance(record, records.Chunk):
                    content, size = get_chunk_data_stream(record, validate_crc=True)
                    data, end = content.read(size), 0
                    # The library would build an object for each message, at several times the cost.
                    while end < size:
                        opcode, length = _RECORD.unpack_from(data, end)
                        start = end + _RECORD.size
                        end = start + length
                        if opcode == Opcode.MESSAGE:
                            channel, time_ns = _MESSAGE.unpack_from(data, start)
                            topic, used = topics[channel]
                            self.counts[topic.name] += 1
                            if used:
                                yield topic, time_ns, data[start + _MESSAGE.size : end]
                        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                            kind = records.Schema if opcode == Opcode.SCHEMA else records.Channel
                            declare(kind.read(ReadDataStream(BytesIO(data[start:end]))))

    def _sqlite(self, file: Path, wanted: Wanted) -> Iterator[Message]:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?immutable=1", uri=True)) as db:
            topics = {
                row[0]: Topic(*row[1:]) for row in db.execute("SELECT id, name, type FROM topics")
            }
            for number, time_ns, data in db.execute(
                "SELECT topic_id, timestamp, data FROM messages"
            ):
                self.counts[topics[number].name] += 1
                if wanted(topics[number]):
                    yield topics[number], time_ns, data
