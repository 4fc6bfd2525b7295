"""The time of each row of a log: which column holds it, and in what unit."""

import re
from datetime import datetime, timezone
from functools import cache
from typing import NamedTuple

import numpy as np
from dateutil import parser

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.csv_rows import RECEIVED
from bagpilot.samples.sources.csv_table import Table, words_of
from bagpilot.task.settings.log import LogSpec

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}
_UNIT_WORDS = {
    word: unit
    for unit, words in {
        "s": "s sec secs second seconds",
        "ms": "ms msec millis millisec millisecond milliseconds",
        "us": "us usec usecs micros microsec microsecond microseconds",
        "ns": "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds",
        "min": "min mins minute minutes",
        "h": "h hr hour hours",
    }.items()
    for word in words.split()
}
_TIME_WORDS = {"time", "t", "timestamp", "stamp", "elapsed", "datetime", "uptime", "clock", "ts"}
_SPAN_WORDS = {"loop", "delta", "step", "cycle", "period", "sample", "exec", "compute", "diff"}
_MIDNIGHT = datetime(2000, 1, 1)
# What comes before the seconds, the seconds, and what follows them.
_DATED = re.compile(
    r"(.*?)[-/_ T,]*(\d{1,2}:\d\d):(\d\d(?:[.,:]\d+)?)(.*)|(\d+):(\d\d(?:[.,]\d+)?)"
)


class Clock(NamedTuple):
    """`values` has NaN for a row without a time. Without a `unit`, only a period can tell it."""

    columns: list[int]
    values: Floats
    unit: str | None

    @property
    def interval(self) -> float:
        """The usual time between two rows, in the column's unit; 0 if it never rises."""
        steps = np.diff(self.values[:100_000])
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0

    def unit_for(self, period: float) -> str:
        """The unit in which a period takes one row or some. Seconds, if that is possible."""
        if self.unit or self.interval < max(1.5 * period, 1):
            return self.unit or "s"
        fits = (u for u in ("ms", "us", "ns") if 0.6 < period / self.interval / SECONDS[u] <= 100)
        return next(fits, "s")


def is_time(heading: str) -> bool:
    """Whether a heading names a moment, and neither a span of time nor a reading."""
    words = words_of(heading)
    kinds = [word for word in words if word not in _UNIT_WORDS]
    if not kinds:  # millis, or sec; but s and h may be a distance and a height
        return len(words) == 1 and words[0] not in ("s", "h", "min")
    if kinds == ["t"]:  # T1 and T (C) are temperatures
        return not re.search(r"\d", heading)
    return (
        bool(set(kinds) & _TIME_WORDS - {"t", "ts"} or kinds == ["ts"])
        and not set(kinds) & _SPAN_WORDS
    )


def read_clock(table: Table, spec: LogSpec, taken: frozenset[int] = frozenset()) -> Clock | None:
    """None for a log without times. Columns that are `taken` hold something else."""
    if spec.time is False:
        return None
    if spec.time:
        return _read(table, table.require(spec.time, "Name the column of times as log.time"), spec)
    named = [
        at
        for at, name in enumerate(table.names)
        if at not in taken and (is_time(name) or name == RECEIVED)
    ]
    for index in sorted(named, key=lambda at: words_of(table.names[at]) != ["time"]):
        clock = _read(table, index, spec)
        steps = np.diff(clock.values[:100_000])
        if table.names[index].lower() == "time" or (steps > 0).sum() >= 2 * (steps < 0).sum() + 1:
            return clock
    if named:
        return _read(table, named[0], spec)  # whose faults are then named
    for index in sorted(set(range(len(table.names))) - taken):
        values = _read(table, index, spec).values
        steps = np.diff(values[~np.isnan(values)])
        even = (
            len(steps) > 3
            and steps.min() > 0
            and np.median(np.abs(steps / np.median(steps) - 1)) < 0.1
        )
        if even and (steps != 1).any():
            raise BagpilotError(
                f"{table.path}: no column is named as a time, but '{table.names[index]}' rises "
                "like one. Name it as log.time, or set log.time to false for a row each period"
            )
    return None


def _read(table: Table, index: int, spec: LogSpec) -> Clock:
    values, words = table.numbers(index, spec.decimal).values, words_of(table.names[index])
    if np.isnan(values).all():
        return Clock([index], _dates(table.texts(index)), spec.time_unit or "s")
    stated = [_UNIT_WORDS[w] for w in (*words, *words_of(table.units[index])) if w in _UNIT_WORDS]
    if stated and words[-1:] in (["sec"], ["secs"], ["seconds"]):
        for other, name in enumerate(table.names):
            *stem, last = words_of(name) or [""]
            if stem == words[:-1] and _UNIT_WORDS.get(last) in ("ms", "us", "ns"):
                fraction = table.numbers(other, spec.decimal).values * SECONDS[_UNIT_WORDS[last]]
                if np.nanmax(fraction, initial=0) < 1 and not np.nansum(values % 1):
                    return Clock([index, other], values - np.nanmin(values) + fraction, "s")
    # A count since 1970 shows its unit by its size.
    first = values[np.argmin(np.isnan(values))]
    stated += [unit for unit in ("s", "ms", "us", "ns") if 1e9 < first * SECONDS[unit] < 2.5e9]
    return Clock([index], values, spec.time_unit or next(iter(stated), None))


def _dates(texts: list[str]) -> Floats:
    """Dates with times, times of day, or minutes and seconds, as seconds."""
    found = [_DATED.fullmatch(text) for text in texts]

    @cache
    def minute(date: str, time: str, rest: str, day_first: bool) -> float:
        try:
            moment = parser.parse(f"{date} {time}{rest}", _PARSER[day_first], default=_MIDNIGHT)
        except (ValueError, OverflowError):
            return np.nan
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()

    def seconds(match: re.Match[str] | None, day_first: bool) -> float:
        if match is None:
            return np.nan
        start = (
            60 * float(match[5]) if match[5] else minute(match[1], match[2], match[4], day_first)
        )
        return start + float(re.sub("[,:]", ".", match[6] or match[3]))

    # Whether 03/05 is in March matters only across midnight, where one reading leaps a month.
    readings = [
        np.array([seconds(match, day_first) for match in found]) for day_first in (False, True)
    ]
    times = min(readings, key=lambda values: float(np.nansum(np.abs(np.diff(values)))))
    first = next(filter(None, found), None)
    if first and not first[1]:  # a clock without a date comes round again
        cycle, known = 3600 if first[5] else 86400, ~np.isnan(times)
        times[known] += cycle * np.cumsum(np.diff(times[known], prepend=0) < -0.99 * cycle)
    return times


_PARSER = {day_first: parser.parserinfo(dayfirst=day_first) for day_first in (False, True)}
