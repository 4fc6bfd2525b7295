"""Where the package's own files are, and how outputs are written."""

import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bagpilot.errors import BagpilotError

PathLike = str | os.PathLike[str]

MARK = "Made by bagpilot"  # in a comment or the metadata, near the start of what we write
_HEAD_BYTES = 4096


@cache
def share_folder() -> Path:
    """The folder that holds `config/` and `urdf/`: the checkout, or the installation's share."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent, parent / "share" / "bagpilot"):
            if (folder / "package.xml").is_file() and (folder / "config/cartpole.yaml").is_file():
                return folder
    raise BagpilotError("the built-in tasks are missing from this installation: install it again")


class FileKind(NamedTuple):
    """An output. It may replace a file only if `recognise` takes that for one of its own kind."""

    name: str  # as in "... is not a policy"
    recognise: Callable[[Path], bool]

    @classmethod
    def starting(cls, name: str, pattern: str) -> "FileKind":
        """The kind whose first 4 kB, read as Latin-1, match a regular expression from the start."""

        def recognise(path: Path) -> bool:
            with path.open("rb") as file:
                return bool(re.match(pattern, file.read(_HEAD_BYTES).decode("latin-1"), re.DOTALL))

        return cls(name, recognise)

    def check(self, path: PathLike) -> Path:
        """Refuse a path that holds something else or cannot be written. Call it before the work."""
        target = Path(path)
        with writing(target):
            if target.exists():
                if not target.is_file() or (target.stat().st_size and not self.recognise(target)):
                    raise BagpilotError(
                        f"{target} exists and is not {self.name} that bagpilot wrote: name another "
                        "file, or remove it"
                    )
                if not target.stat().st_mode & 0o222:
                    raise BagpilotError(f"cannot write {target}: it is read-only")
            _try_writing(target.parent)
        return target

    def write(self, path: PathLike, content: bytes) -> Path:
        return write_atomically(self.check(path), content)


def _is_policy(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("json.npy") as header:
            # NumPy keeps text with four bytes to a character.
            text = header.read(_HEAD_BYTES).replace(b"\0", b"")
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError):
        return False
    return bool(re.search(rb'\{"format": \d+, "kind": "[^"]*", "settings": ', text))


POLICY = FileKind("a policy", _is_policy)
PICTURE = FileKind.starting("a picture", rf"\x89PNG.*{MARK}")
ANIMATION = FileKind.starting("an animation", rf"GIF8.*{MARK}")
# Reports from before the mark are known by their title and style.
REPORT = FileKind.starting(
    "a report", rf"\s*<!DOCTYPE html>.*({MARK}|: (good|poor|unknown)</title>.*#verdict \{{)"
)


def check_folder(path: PathLike) -> Path:
    """Refuse, before the work, a folder that cannot be made or written to. Nothing is made."""
    with writing(path):
        _try_writing(Path(path))
    return Path(path)


def _try_writing(folder: Path) -> None:
    existing = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
        probe.write(b"0")


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Name the path in any failure to write, such as a full disk."""
    try:
        yield
    except OSError as error:
        raise BagpilotError(f"cannot write {path}: {error.strerror or error}") from error


def write_atomically(path: PathLike, content: bytes) -> Path:
    """Write the whole file or leave the old one. For a path that a user names, use a `FileKind`."""
    target = Path(path)
    partial = target.parent / f".{target.name[:50]}.{os.getpid()}.partial"
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # some file systems report a full disk only now
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    return target
