"""Worlds, learners, bases and the rest are found by entry point, the built-in ones too."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from bagpilot.errors import BagpilotError, unknown


@cache
def _installed() -> EntryPoints:
    everything = entry_points()
    return EntryPoints(
        point
        for group in everything.groups
        if group.startswith("bagpilot.")
        for point in everything.select(group=group)
    )


@cache
def find(family: str, name: str) -> Any:
    """Load what the entry-point group `bagpilot.<family>` calls `name`."""
    points: dict[str, EntryPoint] = {
        point.name: point for point in _installed().select(group=f"bagpilot.{family}")
    }
    if name not in points:
        raise BagpilotError(unknown(family, name, sorted(points)))
    return points[name].load()
