"""The keys that describe a CSV log."""

from typing import Literal

from bagpilot.task.settings.base import Model


class LogSpec(Model):
    """Where a log keeps time and episodes, and how it writes numbers. By default each is found."""

    time: str | Literal[False] | None = None  # the column; false for a row each period
    time_unit: Literal["s", "ms", "us", "ns", "min", "h", "d"] | None = None
    episode: str | None = None
    decimal: Literal["point", "comma"] | None = None
