"""From a name or a path to a task: `extends`, `--set`, then validation."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bagpilot import plugins
from bagpilot.errors import BagpilotError, unknown
from bagpilot.files import PathLike, share_folder
from bagpilot.task.settings.base import Section, parse
from bagpilot.task.settings.families import (
    BasisSettings,
    BehaviourSettings,
    ExplorerSettings,
    LearnerSettings,
    WorldSettings,
)
from bagpilot.task.spec import TaskSpec
from bagpilot.task.task import Task
from bagpilot.task.yaml_text import MAX_BYTES, MAX_DEPTH, parse_yaml

MAX_EXTENDS = 8
Overrides = Iterable[str] | Mapping[str, Any]

_SECTIONS: dict[tuple[str, ...], type[Section]] = {
    ("world",): WorldSettings,
    ("learner",): LearnerSettings,
    ("learner", "basis"): BasisSettings,
    ("behaviour",): BehaviourSettings,
    ("explore",): ExplorerSettings,
}


def built_in_tasks() -> dict[str, Path]:
    """The task files that come with the package, by name."""
    return {path.stem: path for path in sorted((share_folder() / "config").glob("*.yaml"))}


def load_task(name: PathLike, overrides: Overrides = ()) -> Task:
    """Load a built-in task or a task file.

    `overrides` are `key.path=value` strings, as `--set` takes them, or a mapping of the same.
    """
    path = _locate(str(name), Path())
    try:
        content = _read(path, MAX_EXTENDS)
        if not isinstance(overrides, Mapping):
            overrides = dict(map(_split, [overrides] if isinstance(overrides, str) else overrides))
        for key, value in overrides.items():
            for part in reversed(key.split(".", MAX_DEPTH)):
                value = {part: value}
            content = _merge(content, value)
        return make_task(_with_files_found(content, Path()))
    except BagpilotError as error:
        raise BagpilotError(f"task {name}: {error}") from None


def make_task(content: Mapping[str, Any]) -> Task:
    """Make a task from the content of a task file that extends no other."""
    return Task(parse(TaskSpec, content))


def learner_settings(task: Task, algorithm: str | None = None) -> LearnerSettings:
    """The task's learner, or another algorithm with those of the task's settings that it knows."""
    content = task.spec.model_dump(include={"learner"}, exclude_unset=True, exclude_none=True)
    content = _merge(content, {"learner": {"algorithm": algorithm} if algorithm else {}})
    learner = parse(TaskSpec, {**dict(task.spec), **content}).learner
    assert learner is not None
    return learner


def _locate(name: str, folder: Path, besides: Path | None = None) -> Path:
    try:
        if name in built_in_tasks():
            return built_in_tasks()[name]
        for path in (folder / Path(name).expanduser(), folder / f"{name}.yaml"):
            if path.is_file() and path != besides:
                return path
    except (OSError, RuntimeError, ValueError) as error:
        raise BagpilotError(f"cannot look for task '{name[:80]}': {error}") from None
    raise BagpilotError(f"no such task file, and {unknown('task', name, built_in_tasks())}")


def _read(path: Path, parents_allowed: int) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = parse_yaml(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise BagpilotError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(content, dict):
        raise BagpilotError("a task file is a mapping with period, observation, actions and reward")
    content.setdefault("name", re.sub(r"^(?=\d)|\W", "_", path.stem, flags=re.ASCII))
    inherited = {}
    if (parent := content.pop("extends", None)) is not None:
        if not parents_allowed:
            raise BagpilotError(f"'extends' runs in a circle, or through over {MAX_EXTENDS} files")
        inherited = _read(_locate(str(parent), path.parent, path), parents_allowed - 1)
    return _with_files_found(_merge(inherited, content), path.parent)


def _split(assignment: str) -> tuple[str, Any]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise BagpilotError(f"--set takes key=value, as in learner.gamma=0.9, not '{assignment}'")
    return key.strip(), parse_yaml(value)


def _merge(old: Any, new: Any, path: tuple[str, ...] = ()) -> Any:
    """Mappings merge, `null` removes an inherited key, and anything else replaces."""
    section = _SECTIONS.get(path)
    if section:
        old, new = ({section.selector: x} if isinstance(x, str) else x for x in (old, new))
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    if section and new.get(section.selector) is not None:
        # Another plug-in inherits only the keys that it knows.
        known = plugins.find(section.family, str(new[section.selector])).model_fields
        if new[section.selector] != old.get(section.selector, section.default):
            old = {key: value for key, value in old.items() if key in known}
    merged = dict(old)
    for key, value in new.items():
        if value is None and key in old:
            del merged[key]
        else:
            merged[key] = _merge(old.get(key), value, (*path, key))
    return merged


def _with_files_found(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make the world's files absolute where they lie beside the file that names them."""
    world = content.get("world")
    if not isinstance(world, dict):
        return content
    world = dict(world)
    for key in plugins.find("world", str(world.get("kind", WorldSettings.default))).file_keys:
        name = world.get(key)
        if isinstance(name, str) and os.path.isfile(folder / name):
            world[key] = str((folder / name).resolve())
    return {**content, "world": world}
