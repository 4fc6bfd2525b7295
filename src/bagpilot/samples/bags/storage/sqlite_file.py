"""rosbag2's sqlite3 files. Reading never writes beside the user's file."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from bagpilot.samples.bags.storage.base import BATCH_BYTES, Batch, Damage, Scan, Topic


def read_sqlite(stream: IO[bytes], path: Path, scan: Scan) -> Iterator[Batch]:
    # After a crash the newest messages may be in a log, which SQLite must write to recover.
    logs = [
        log
        for ending in ("-wal", "-journal")
        if (log := path.with_name(path.name + ending)).is_file() and log.stat().st_size
    ]
    with ExitStack() as stack:
        address = f"{path.resolve().as_uri()}?immutable=1"
        if logs or path.suffix != ".db3":
            folder = Path(stack.enter_context(TemporaryDirectory()))
            with (folder / path.name).open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            for log in logs:
                shutil.copyfile(log, folder / log.name)
            address = (folder / path.name).as_uri()
        try:
            database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            # With this SQLite reads a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            yield from _messages(database, scan)
        except sqlite3.Error as error:
            raise Damage(str(error)) from None


def _messages(database: sqlite3.Connection, scan: Scan) -> Iterator[Batch]:
    definitions = {}
    if database.execute(
        "SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'"
    ).fetchall():
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
        definitions = dict(database.execute(query))
    query = "SELECT id, name, type, serialization_format FROM topics"
    for channel, name, kind, encoding in database.execute(query).fetchall():
        scan.add_channel(channel, Topic(name, kind, encoding or "cdr", definitions.get(kind, "")))
    wanted = ", ".join("?" * len(scan.kept))
    query = (
        f"SELECT topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data END "
        "FROM messages ORDER BY id"
    )
    unflushed, kept = 0, scan.kept
    rows = enumerate(database.execute(query, list(kept)), scan.place + 1)
    for scan.place, (channel, time_ns, message) in rows:
        if not (isinstance(message, bytes) and isinstance(time_ns, int)):
            scan.skipped[channel] += 1
            continue
        _, times, messages, places = kept[channel]
        times.append(time_ns)
        messages.append(message)
        places.append(scan.place)
        unflushed += len(message)
        if unflushed >= BATCH_BYTES:
            unflushed = 0
            yield from scan.flush()
