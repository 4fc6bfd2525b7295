"""ROS packages, found by name in a plain checkout or in a sourced workspace."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

_MAX_FOLDERS = 2000  # searched below one folder
_MAX_DEPTH = 3


class Packages:
    """The packages that the file `near` may name. A checkout's own come before installed ones."""

    def __init__(self, near: Path) -> None:
        self._parents = list(near.resolve().parents)

    def find(self, name: str) -> Path | None:
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        folders = (
            self._checked_out.get(name),
            *(parent for parent in self._parents if parent.name == name),
            *(parent / name for parent in self._parents[:3]),
            *(Path(prefix) / "share" / name for prefix in prefixes),
        )
        return next((folder for folder in folders if folder and folder.is_dir()), None)

    def in_source(self, path: Path) -> Path:
        """A package may install `description/urdf` as `urdf`, so a file is sought further down."""
        for package in () if path.exists() else self._checked_out.values():
            if path.is_relative_to(package):
                below = (f / path.relative_to(package) for f in package.glob("*") if f.is_dir())
                if len(found := [file for file in below if file.is_file()]) == 1:
                    return found[0]
        return path

    @cached_property
    def _checked_out(self) -> dict[str, Path]:
        """The file's own package, and those beside it, in its repository and in its workspace."""
        own = [folder for folder in self._parents if (folder / "package.xml").is_file()][:1]
        repository = [folder for folder in self._parents if (folder / ".git").exists()][:1]
        workspace = [folder for folder in self._parents if folder.name == "src"][:1]
        found: dict[str, Path] = {}
        for root in (*own, *(folder.parent for folder in own), *repository, *workspace):
            for folder in islice(_folders(root), _MAX_FOLDERS):
                with suppress(OSError, ElementTree.ParseError):
                    name = ElementTree.parse(folder / "package.xml").findtext("name", "")
                    found.setdefault(name.strip(), folder)
        return found


def _folders(root: Path) -> Iterator[Path]:
    """The nearest first. As colcon does, it looks neither into a package nor into a build."""
    level = [root]
    for _ in range(_MAX_DEPTH + 1):
        below: list[Path] = []
        for folder in level:
            with suppress(OSError):
                if not (folder / "COLCON_IGNORE").exists():
                    yield folder
                    if not (folder / "package.xml").exists():
                        below += sorted(p for p in folder.glob("[!.]*") if p.is_dir())
        level = below
