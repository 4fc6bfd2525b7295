"""The keys that describe a CSV log."""

from typing import Literal

from bagpilot.task.settings.base import Model


class LogSpec(Model):
    """Where a CSV log keeps time and episodes."""

    time: str | None = None  # the column; by default `time`
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    episode: str | None = None  # by default `episode`, if there is one
