"""One indexed MCAP file of one message type, in small chunks.

The mcap library writes every record but the messages: its own writer spends more on each of those
than a physics step's worth of Python.
"""

import os
import struct
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

_CHUNK_BYTES = 128 * 1024
# opcode, length, channel, sequence, log time, publish time
_MESSAGE = struct.Struct("<BQHIQQ")
_FIELDS_BYTES = _MESSAGE.size - 9
_MESSAGE_OPCODE = int(Opcode.MESSAGE)


class McapFile:
    """Times must not decrease. All that has been flushed can be read, even without `finish`."""

    def __init__(
        self, path: Path, type_name: str, definition: str, metadata: records.Metadata
    ) -> None:
        self.path, self._file = path, path.open("xb")
        self.first_ns = self.last_ns = 0
        self._schema = records.Schema(
            id=1, name=type_name, encoding="ros2msg", data=definition.encode()
        )
        self._channels: dict[str, records.Channel] = {}
        self._counts: Counter[int] = Counter()
        self._chunk_indices: list[records.ChunkIndex] = []
        self._chunk = bytearray()
        self._offsets: dict[int, list[int]] = {}  # by channel: time, offset, time, offset, ...
        self._compress = zstandard.ZstdCompressor(level=1).compress
        self._file.write(MCAP0_MAGIC)
        self._put(records.Header(profile="ros2", library="bagpilot"), self._schema)
        offset, length = self._put(metadata)
        self._metadata_index = records.MetadataIndex(
            offset=offset, length=length, name=metadata.name
        )
        self._file.flush()

    @property
    def counts(self) -> Mapping[str, int]:
        """The messages flushed, by topic."""
        return {topic: self._counts[channel.id] for topic, channel in self._channels.items()}

    def write(self, topic: str, time_ns: int, message: bytes) -> None:
        channel, chunk = (self._channels.get(topic) or self._add_channel(topic)).id, self._chunk
        self._offsets.setdefault(channel, []).extend((time_ns, len(chunk)))
        length = _FIELDS_BYTES + len(message)
        chunk += _MESSAGE.pack(_MESSAGE_OPCODE, length, channel, 0, time_ns, time_ns) + message
        self.last_ns = time_ns
        if len(chunk) >= _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        """End the chunk and hand it to the system, where it outlives this process."""
        if not self._chunk:
            return
        content, offsets, self._chunk, self._offsets = (
            bytes(self._chunk),
            self._offsets,
            bytearray(),
            {},
        )
        packed, first_ns = self._compress(content), min(pairs[0] for pairs in offsets.values())
        if not self._chunk_indices:
            self.first_ns = first_ns
        start, length = self._put(
            records.Chunk(
                compression="zstd",
                data=packed,
                message_start_time=first_ns,
                message_end_time=self.last_ns,
                uncompressed_crc=zlib.crc32(content),
                uncompressed_size=len(content),
            )
        )
        index_offsets = {}
        for channel, pairs in offsets.items():
            index_offsets[channel], size = self._file.tell(), 8 * len(pairs)
            index = (Opcode.MESSAGE_INDEX, 6 + size, channel, size, *pairs)
            self._file.write(struct.pack(f"<BQHI{len(pairs)}Q", *index))
            self._counts[channel] += len(pairs) // 2
        self._chunk_indices.append(
            records.ChunkIndex(
                chunk_start_offset=start,
                chunk_length=length,
                compression="zstd",
                compressed_size=len(packed),
                uncompressed_size=len(content),
                message_start_time=first_ns,
                message_end_time=self.last_ns,
                message_index_offsets=index_offsets,
                message_index_length=self._file.tell() - start - length,
            )
        )
        self._file.flush()

    def finish(self) -> None:
        if self._file.closed:
            return
        with self._file:
            self.flush()
            self._put(records.DataEnd(data_section_crc=0))  # zero: the chunks have their own
            summary_start = self._file.tell()
            groups = [
                (opcode, *self._put(*group)) for opcode, group in self._summary().items() if group
            ]
            offsets_start, _ = self._put(*(records.SummaryOffset(*group) for group in groups))
            self._put(records.Footer(summary_start, offsets_start, summary_crc=0))
            self._file.write(MCAP0_MAGIC)
            self._file.flush()
            os.fsync(self._file.fileno())

    def _summary(self) -> dict[Opcode, list[records.McapRecord]]:
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=dict(self._counts),
            chunk_count=len(self._chunk_indices),
            message_count=sum(self._counts.values()),
            message_start_time=self.first_ns,
            message_end_time=self.last_ns,
            metadata_count=1,
            schema_count=1,
        )
        return {
            Opcode.SCHEMA: [self._schema],
            Opcode.CHANNEL: [*self._channels.values()],
            Opcode.STATISTICS: [statistics],
            Opcode.CHUNK_INDEX: [*self._chunk_indices],
            Opcode.METADATA_INDEX: [self._metadata_index],
        }

    def _add_channel(self, topic: str) -> records.Channel:
        self._channels[topic] = channel = records.Channel(
            id=len(self._channels) + 1,
            topic=topic,
            message_encoding="cdr",
            metadata={"offered_qos_profiles": ""},
            schema_id=self._schema.id,
        )
        self._put(channel)
        return channel

    def _put(self, *given: records.McapRecord) -> tuple[int, int]:
        """Write records; give their offset and length."""
        builder = RecordBuilder()
        for record in given:
            record.write(builder)
        return self._file.tell(), self._file.write(builder.end())
