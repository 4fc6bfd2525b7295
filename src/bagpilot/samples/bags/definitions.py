"""The fields of a topic's type: from the bag, from .msg files, or the standard ones."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.interfaces import Nodetype
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)

from bagpilot.errors import BagpilotError
from bagpilot.samples.bags.storage.base import Topic

Fields = Sequence[tuple[str, Any]]  # as rosbags describes them
_MAX_DEPTH = 32


class Definition(NamedTuple):
    name: str
    types: dict[str, Fields]  # its own, and those within it
    files: list[Path]  # those of the user's that were read for it


def definition_of(topic: Topic, bag: Path) -> Definition:
    """The bag's own definition comes first, then a file near it, Humble's, and the workspace's."""
    kind = topic.type if topic.type.count("/") == 2 else topic.type.replace("/", "/msg/")
    found = Definition(kind, {}, [])
    known = (
        _parsed(kind, topic.definition, f"the bag's, for {topic.name}") if topic.definition else {}
    )

    def add(name: str, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise BagpilotError(f"{kind} holds itself, or types nested over {_MAX_DEPTH} deep")
        if name not in found.types:
            fields = known[name] if name in known else _look_for(name, topic, bag, found.files)
            for _, (node, details) in fields:
                if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                    node, details = details[0]
                if node == Nodetype.NAME:
                    add(details, depth + 1)
            found.types[name] = fields

    add(kind, 0)
    return found


def _look_for(name: str, topic: Topic, bag: Path, files: list[Path]) -> Fields:
    package, short = name.partition("/")[0], name.rpartition("/")[2]
    if re.fullmatch(r"\w+/msg/\w+", name):
        standard = _standard_types().get(name)
        # A file's bare name does not tell its package, so it never replaces a standard type.
        inner = [f"{package}/msg"] if standard else [f"{package}/msg", "msg", ""]
        folders = [near / below for near in _near(bag) for below in inner]
        folders += [] if standard else [share / package / "msg" for share in _shares()]
        for file in (folder / f"{short}.msg" for folder in folders):
            if os.path.isfile(file):
                files.append(file)
                return _parsed(name, _text(file), str(file))[name]
        if standard:
            return list(standard[1])
    raise BagpilotError(
        f"{topic.name} needs the type {name}, which is not a standard one, and the bag does not "
        f"define it: put {short}.msg in the bag's folder, or source the workspace that has it"
    )


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BagpilotError(f"cannot read {file}: {error.strerror}") from None


def _near(bag: Path) -> list[Path]:
    folder = bag.resolve() if bag.is_dir() else bag.resolve().parent
    return [folder, folder.parent, Path.cwd()]


def _shares() -> Iterator[Path]:
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return (Path(prefix) / "share" for prefix in (*prefixes, sys.prefix) if prefix)


@cache
def _standard_types() -> dict[str, Any]:
    # Bags carry their definitions from Iron on, so one without them is Humble's or older.
    return dict(get_typestore(Stores.ROS2_HUMBLE).fielddefs)


@lru_cache(maxsize=256)
def _parsed(kind: str, text: str, whose: str) -> dict[str, Fields]:
    try:
        if re.search(r"^\s*module \w+ \{", text, re.MULTILINE):
            types = {}
            # What an #include names follows in the same text.
            for part in re.split(r"^=+\nIDL: .*\n", re.sub(r"(?m)^\s*#.*$", "", text), flags=re.M):
                types.update(get_types_from_idl(part) if part.strip() else {})
        else:
            types = get_types_from_msg(text, kind)
    except (TypesysError, KeyError) as error:
        raise BagpilotError(
            f"the definition of {kind} ({whose}) cannot be read: {error!s:.200}"
        ) from None
    return {name: fields for name, (_, fields) in types.items()}
