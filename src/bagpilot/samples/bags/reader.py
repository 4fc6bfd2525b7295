"""A ROS 2 or ROS 1 bag, read straight from its data files. Its metadata only checks the result."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml
import zstandard

from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.storage.base import MAX_RECORD_BYTES, Batch, Damage, Scan, Topic

_READERS = {
    ".mcap": "mcap_file:read_mcap",
    ".db3": "sqlite_file:read_sqlite",
    ".bag": "ros1_file:read_ros1",
}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message begins so


def _plain_name(file: Path) -> Path:
    """The name without what compression or an unfinished recording adds."""
    return file.with_suffix("") if file.suffix in (".zstd", ".zst", ".active") else file


def is_bag_file(file: Path) -> bool:
    return _plain_name(file).suffix in _READERS


def _natural(file: Path) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]


class Bag:
    """A folder, or one data file. Once `batches` has run through, `scan` tells what was there."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.scan = Scan(lambda _: False)
        self.scanned = False
        self.files = [path]
        self._metadata_notes: list[str] = []
        # By metadata.yaml: each topic, and its number of messages.
        self.declared: dict[Topic, int] = {}
        if self.path.is_dir():
            self._open_folder()

    def batches(self, wanted: Callable[[Topic], bool]) -> Iterator[Batch]:
        """The wanted topics' messages. All others are counted, and not kept."""
        self.scan = scan = Scan(wanted)
        scan.notes += self._metadata_notes
        for file in self.files:
            scan.begin_file()
            yield from map(_decompressed, self._read(file))
        self._check_counts()
        self.scanned = True

    def absorb(self, other: "Bag") -> bool:
        """Take in another file of this bag, so that no step is lost between the two."""
        folder = self.files[0].resolve().parent
        files = [*self.files, *other.files]
        split = re.compile(rf"{re.escape(folder.name)}_\d+\.(mcap|db3)(\.zstd)?")
        if self.declared or other.declared or other.files[0] in self.files:
            return False
        if not all(f.resolve().parent == folder and split.fullmatch(f.name) for f in files):
            return False
        self.path, self.files = self.files[0].parent, sorted(files, key=_natural)
        return True

    def count(self) -> None:
        """Fill `scan`, unless a pass has."""
        if not self.scanned:
            list(self.batches(lambda _: False))

    def _open_folder(self) -> None:
        entries = sorted(self.path.iterdir(), key=_natural)
        # Playing a compressed bag leaves an unpacked copy beside each file.
        found = [file for file in entries if is_bag_file(file) and not file.name.startswith("._")]
        self.files = list({_plain_name(f): f for f in found if f.is_file()}.values())
        if not self.files:
            inside = [e.name for e in entries if e.is_dir() or e.suffix == ".csv"]
            hint = f". To read what is inside, give {self.path / '*'}" if inside else ""
            state = "is not a bag" if entries else "is empty"
            raise BagpilotError(f"{self.path} {state}: it has no .mcap, .db3 or .bag file{hint}")
        if not (metadata := self.path / "metadata.yaml").is_file():
            return
        try:
            about = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
            for entry in about["topics_with_message_count"]:
                topic = Topic(*(str(entry["topic_metadata"][key]) for key in ("name", "type")))
                self.declared[topic] = self.declared.get(topic, 0) + int(entry["message_count"])
            listed = [Path(name) for name in about["relative_file_paths"]]
        except (yaml.YAMLError, LookupError, TypeError, ValueError):
            self.declared.clear()
            self._metadata_notes.append(f"{metadata} cannot be read; the data files were")
            return
        present = {_plain_name(file).name for file in self.files}
        if lost := [file.name for file in listed if _plain_name(file).name not in present]:
            self._metadata_notes.append(f"{metadata} lists {', '.join(lost)}, which is missing")

    def _read(self, file: Path) -> Iterator[Batch]:
        read = resolve_name(f"bagpilot.samples.bags.storage.{_READERS[_plain_name(file).suffix]}")
        before, damage = self.scan.counts.total(), None
        try:
            with ExitStack() as stack:
                stream: Any = stack.enter_context(file.open("rb"))
                if file.suffix in (".zstd", ".zst"):
                    unpacker: Any = zstandard.ZstdDecompressor()
                    stream = BufferedReader(unpacker.stream_reader(stream, read_across_frames=True))
                yield from read(stream, file, self.scan)
        except (Damage, zstandard.ZstdError) as error:
            damage = str(error)
        except OSError as error:
            raise BagpilotError(f"cannot read {file}: {error.strerror}") from None
        yield from self.scan.flush()
        if damage is not None:
            saved = self.scan.counts.total() - before
            self.scan.notes.append(
                f"{file} is cut off or damaged ({damage}); {saved} messages were read from it"
            )

    def _check_counts(self) -> None:
        declared = {topic.name: count for topic, count in self.declared.items()}
        declared, read = declared or self.scan.declared, self.scan.counts
        wrong = [
            f"{name} {read[name]} of {declared.get(name, 0)}"
            for name in {**declared, **read}
            if declared
            # Without metadata.yaml, a file that is cut off has declared nothing.
            and (read[name] < declared.get(name, 0) or self.declared)
            and read[name] != declared.get(name, 0)
        ]
        if wrong:
            self.scan.notes.append(
                f"{self.path}: the messages read differ from those declared: {', '.join(wrong)}"
            )


def _decompressed(batch: Batch) -> Batch:
    """Undo rosbag2's compression of each message, which only metadata.yaml would tell of."""
    if batch.topic.encoding == "cdr" and batch.messages[0].startswith(_ZSTD_MAGIC):
        unpacker = zstandard.ZstdDecompressor()
        for index, message in enumerate(batch.messages):
            try:
                if zstandard.frame_content_size(message) <= MAX_RECORD_BYTES:
                    batch.messages[index] = unpacker.decompress(message, 1 << 26)
            except zstandard.ZstdError:
                continue  # it is counted where it fails to decode
    return batch
