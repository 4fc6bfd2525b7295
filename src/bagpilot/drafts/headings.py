"""What a log's column is for, as far as its heading and its numbers tell."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.samples.sources.csv_table import words_of
from bagpilot.samples.sources.log_clock import is_time


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMMAND = _words("command commands commanded cmd action u control ctrl con applied")
ACTUATOR = _words(
    "torque force effort tau pwm voltage volts volt duty throttle thrust input heater valve pump "
    "steering brake"
)
REFERENCE = _words("ref reference setpoint sp set target des desired goal demand")
MEASURED = _words("meas measured measurement actual act sensed sensor feedback fb raw")
FILTERED = _words("filt filtered smooth smoothed est estimated")
# Beside an actuator's name, these say that it was not what the controller sent.
_NOT_SENT = (
    MEASURED | FILTERED | _words("fric friction battery bat batt bus supply cell states ext")
)
_BOOKKEEPING = _words(
    "index idx seq sequence id layout header frame episode reward counter unnamed"
)
_BOOKKEEPING_ALONE = _words("step done terminated truncated next row sample n i k no trial run ep")
_FEW_LEVELS = 9


def is_bookkeeping(heading: str, values: Floats) -> bool:
    """A stamp, a counter or an index. A policy that saw one would fail the next day."""
    words = set(words_of(heading))
    if is_time(heading) or words & _BOOKKEEPING or (words and words <= _BOOKKEEPING_ALONE):
        return True
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if len(steps) < 20:
        return False
    usual = np.median(steps)
    counts = usual > 0 and not (values % 1).any() and (steps == usual).mean() > 0.9
    return bool(counts or (values.min() > 1e9 and steps.min() >= 0))


def commands_among(columns: dict[str, Floats]) -> tuple[list[str], bool]:
    """The headings of the likeliest command, and whether their names say so beyond doubt."""
    words = {heading: set(words_of(heading)) for heading in columns}
    referenced = any(found & REFERENCE for found in words.values())
    possible = [h for h in columns if not words[h] & _NOT_SENT]
    stepping = [h for h in columns if _moves_in_steps(columns[h])]
    kinds = [
        [h for h in possible if words[h] & COMMAND and words[h] & ACTUATOR],
        [h for h in possible if words[h] & COMMAND and not words[h] & REFERENCE],
        # A PID library calls the sensor its input, and the command its output.
        [h for h in possible if referenced and words[h] & {"output", "out"}],
        [h for h in possible if words[h] & ACTUATOR and not words[h] & REFERENCE],
        [
            h
            for h in columns
            if words[h] & ACTUATOR
            and (h in possible or h in stepping)
            and not words[h] & {"fric", "friction"}
        ],
        [h for h in possible if h in stepping and not words[h] & REFERENCE][-1:],
    ]
    for rank, found in enumerate(kinds):
        varying = [h for h in found if np.nanmin(columns[h]) < np.nanmax(columns[h])] or found
        if 0 < len(varying) < len(columns):
            return varying, rank < 2
    return [], False


def _moves_in_steps(values: Floats) -> bool:
    """Commands take a few values, or are held and then jump. A sensor creeps by its last digit."""
    values = values[~np.isnan(values)]
    steps, levels = np.abs(np.diff(values)), len(np.unique(values))
    if levels < 2:
        return False
    jumps = np.median(steps[steps > 0]) > np.ptp(values) / 8
    return bool(
        jumps and (levels <= min(_FEW_LEVELS, len(values) / 3) or (steps == 0).mean() > 0.5)
    )
