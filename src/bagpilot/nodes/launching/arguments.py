"""What a launch was given: on the command line, and in a file of parameters."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from bagpilot.errors import BagpilotError, unknown

_NODES = ("simulator", "learner", "controller", "bridge", "watchdog")
_WILDCARDS = ("*", "**")


def file_arguments(path: str, known: Collection[str], namespace: str) -> dict[str, Any]:
    """The values that a ROS parameter file has for our nodes in that namespace.

    They count as the launch's arguments, so that all nodes agree and every check sees them.
    """
    try:
        content = yaml.safe_load(Path(path).expanduser().read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise BagpilotError(f"params_file: cannot read {path}: {error}") from None
    sections = _sections(content, [])
    if not sections:
        raise BagpilotError(f"params_file: {path} has no 'ros__parameters' under a node's name")
    found: dict[str, Any] = {}
    for (*place, node), parameters in sections:
        anywhere = all(part in _WILDCARDS for part in place)
        if node not in (*_NODES, *_WILDCARDS) or not (anywhere or place == _parts(namespace)):
            continue
        for name, value in parameters.items():
            if name in known and found.setdefault(name, value) != value:
                raise BagpilotError(f"params_file: '{name}' has two values, and a launch takes one")
            if name not in known and node in _NODES:  # a wildcard's may be for other packages
                raise BagpilotError(f"params_file: {node}: {unknown('parameter', name, known)}")
    return found


def _parts(name: object) -> list[str]:
    return [part for part in str(name).split("/") if part]


def _sections(content: Any, name: list[str]) -> list[tuple[list[str], dict[str, Any]]]:
    """Each node's full name, in parts, with its parameters. A namespace may be a key of its own."""
    found = []
    for key, value in content.items() if isinstance(content, dict) and len(name) < 16 else ():
        if key == "ros__parameters" and name and isinstance(value, dict):
            found.append((name, value))
        else:
            found += _sections(value, name + (_parts(key) or ["*"]))
    return found
