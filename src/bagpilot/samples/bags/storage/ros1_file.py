"""ROS 1 bags. rosbags' own reader refuses one without an index, as a crash leaves it."""

import re
import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from rosbags.rosbag1.reader import Header, ReaderError, RecordType, decompressors, read_uint32

from bagpilot.samples.bags.storage.base import BATCH_BYTES, Batch, Damage, Scan, Topic, read_record

_MAGIC = b"#ROSBAG V2.0\n"
# The head of a message's record. ROS sorts its three fields by name, and rosbags puts `op` first.
_OP = rb"(?:\x04\0\0\0op=\x02)?"
_MESSAGE = re.compile(
    rb"\x26\0\0\0%s\x09\0\0\0conn=(.{4})%s\x0d\0\0\0time=(.{8})(?<=\x26.{41})(.{4})" % (_OP, _OP),
    re.DOTALL,
)
_NUMBERS = struct.Struct("<4I")


def read_ros1(stream: IO[bytes], path: Path, scan: Scan) -> Iterator[Batch]:
    if stream.read(len(_MAGIC)) != _MAGIC:
        raise Damage("it does not begin as a ROS 1 bag of version 2.0 does")
    chunks, indexed, unflushed = None, 0, 0
    try:
        for header, body in _records(stream):
            kind = header.get_uint8("op")
            if kind == RecordType.BAGHEADER:
                if header.get("encryptor"):
                    raise Damage("it is encrypted")
                chunks = (
                    header.get_uint32("chunk_count") if header.get_uint64("index_pos") else None
                )
            elif kind == RecordType.CHUNK_INFO:
                indexed += 1
                for channel, count in struct.iter_unpack("<II", body):
                    scan.declare(channel, count)
            elif kind == RecordType.CHUNK:
                content = decompressors[header.get_string("compression")](body)
                _take_chunk(content, scan)
                unflushed += len(content)
                if unflushed >= BATCH_BYTES:
                    unflushed = 0
                    yield from scan.flush()
            else:  # the last chunk of a crashed recorder says that it is empty, and goes on here
                _take(header, body, scan)
    except (ReaderError, struct.error, KeyError, ValueError, OSError, RuntimeError) as error:
        raise Damage(str(error)) from None
    if indexed != chunks:
        raise Damage("it has no index")


def _records(stream: Any) -> Iterator[tuple[Header, bytes]]:
    while start := stream.read(4):
        (length,) = struct.unpack("<I", start)
        header = Header.read(BytesIO(start + read_record(stream, length)))
        length = read_uint32(stream)
        body = read_record(stream, length)
        if len(body) < length and header.get_uint8("op") != RecordType.CHUNK:
            raise Damage("it ends within a record")
        yield header, body


def _take_chunk(content: bytes, scan: Scan) -> None:
    """A message's record is taken apart here, since parsing each header would cost the most."""
    stream, start = BytesIO(content), 0
    while start < len(content):
        if usual := _MESSAGE.match(content, start):
            channel, seconds, rest, length = _NUMBERS.unpack(b"".join(usual.groups()))
            body = usual.end()
            if (start := body + length) > len(content):
                raise Damage("it ends within a record")
            _keep(channel, seconds * 10**9 + rest, content[body:start], scan)
        else:
            stream.seek(start)
            _take(*next(_records(stream)), scan)
            start = stream.tell()


def _take(header: Header, body: bytes, scan: Scan) -> None:
    kind = header.get_uint8("op")
    if kind == RecordType.CONNECTION:
        about = Header.read(BytesIO(struct.pack("<I", len(body)) + body))
        topic = Topic(
            header.get_string("topic"),
            about.get_string("type").replace("/", "/msg/"),
            "ros1",
            about.get_string("message_definition"),
        )
        scan.add_channel(header.get_uint32("conn"), topic)
    elif kind == RecordType.MSGDATA:
        _keep(header.get_uint32("conn"), header.get_time("time"), body, scan)


def _keep(channel: int, time_ns: int, message: bytes, scan: Scan) -> None:
    if batch := scan.kept.get(channel):
        scan.place += 1
        batch.times.append(time_ns)
        batch.messages.append(message)
        batch.places.append(scan.place)
    else:
        scan.skipped[channel] += 1
