"""MCAP. The library would build an object for each message, at several times the cost."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from bagpilot.samples.bags.storage.base import (
    BATCH_BYTES,
    MAX_RECORD_BYTES,
    Batch,
    Damage,
    Scan,
    Topic,
    read_record,
)

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<BQH4xQ8x")  # with the record's own opcode and length
_CHUNK = struct.Struct("<16xQII")
_DAMAGED = (McapError, struct.error, ValueError, zstandard.ZstdError, RuntimeError)


def read_mcap(stream: IO[bytes], path: Path, scan: Scan) -> Iterator[Batch]:
    if stream.read(len(_MAGIC)) != _MAGIC:
        raise Damage("it does not begin as an MCAP file does")
    schemas: dict[int, records.Schema] = {}
    unflushed = bad_chunks = 0
    try:
        while len(head := stream.read(_RECORD.size)) == _RECORD.size and head[0]:
            opcode, length = _RECORD.unpack(head)
            if opcode == Opcode.FOOTER:
                return
            body = read_record(stream, length)
            if opcode == Opcode.CHUNK:
                try:
                    content = _unpack_chunk(body, whole=len(body) == length)
                except _DAMAGED:
                    content = b""
                    bad_chunks += 1
            else:
                content = b"" if opcode == Opcode.MESSAGE_INDEX else head + body
            _read_records(content, schemas, scan)
            unflushed += len(content)
            if unflushed >= BATCH_BYTES:
                unflushed = 0
                yield from scan.flush()
    except _DAMAGED as error:
        raise Damage(str(error) or "a record is too short") from None
    finally:
        if bad_chunks:
            scan.notes.append(f"{path}: {bad_chunks} damaged chunk(s) were left out")
    raise Damage("it has no footer")


def _unpack_chunk(body: bytes, whole: bool) -> bytes:
    """A chunk's records; of one that is cut off, as many as can be had."""
    size, checksum, name_length = _CHUNK.unpack_from(body)
    name_end = _CHUNK.size + name_length
    compression = body[_CHUNK.size : name_end]
    (length,) = struct.unpack_from("<Q", body, name_end)
    data = body[name_end + 8 : name_end + 8 + length]
    if size > MAX_RECORD_BYTES:
        raise ValueError("too large")
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data).read(size)
    elif compression == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, size)
    elif compression:
        raise Damage(f"its compression, {compression[:20]!r}, is neither zstd nor lz4")
    if whole and (len(data) != size or (checksum and zlib.crc32(data) != checksum)):
        raise ValueError("wrong checksum")
    return data


def _read_records(data: bytes, schemas: dict[int, records.Schema], scan: Scan) -> None:
    size, end, place = len(data), 0, scan.place + 1
    scan.place += size
    kept, skipped, message = scan.kept.get, scan.skipped, Opcode.MESSAGE.value
    unpack, message_head, head = _MESSAGE.unpack_from, _MESSAGE.size, _RECORD.size
    while (start := end) + head <= size:
        if data[start] == message and start + message_head <= size:
            _, length, channel, time_ns = unpack(data, start)
            if (end := start + head + length) > size:
                return
            if (batch := kept(channel)) is None:
                skipped[channel] += 1
            else:
                _, times, messages, places = batch
                times.append(time_ns)
                messages.append(data[start + message_head : end])
                places.append(place + start)
        else:
            opcode, length = _RECORD.unpack_from(data, start)
            if (end := start + head + length) <= size:
                _read_other(
                    opcode, ReadDataStream(BytesIO(data[start + head : end])), schemas, scan
                )


def _read_other(
    opcode: int, body: ReadDataStream, schemas: dict[int, records.Schema], scan: Scan
) -> None:
    if opcode == Opcode.SCHEMA:
        schema = records.Schema.read(body)
        schemas[schema.id] = schema
    elif opcode == Opcode.CHANNEL:
        channel = records.Channel.read(body)
        known = schemas.get(channel.schema_id)
        kind, definition = (known.name, known.data.decode(errors="replace")) if known else ("", "")
        scan.add_channel(
            channel.id, Topic(channel.topic, kind, channel.message_encoding, definition)
        )
    elif opcode == Opcode.METADATA:
        metadata = records.Metadata.read(body)
        scan.metadata[metadata.name] = metadata.metadata
    elif opcode == Opcode.STATISTICS:
        for number, count in records.Statistics.read(body).channel_message_counts.items():
            scan.declare(number, count)
