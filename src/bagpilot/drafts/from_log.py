"""A draft from a CSV log's columns."""

import re

import numpy as np

from bagpilot.drafts.draft import Draft
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.csv_log import SECONDS, read_times
from bagpilot.samples.sources.csv_table import Table

_TIMES = {"time", "t", "timestamp", "stamp", "seconds", "millis", "micros", "elapsed"}
_COMMANDS = (
    {"command", "cmd", "action", "u", "control", "ctrl"},
    {"torque", "force", "effort", "tau", "pwm", "voltage", "duty", "throttle", "input"},
)
_EPISODES = {"episode", "trial", "run", "ep"}
_BOOKKEEPING = {"step", "index", "reward", "done", "terminated", "truncated", "seq", "id"}
_UNITS = {"ms": "ms", "millis": "ms", "us": "us", "micros": "us", "ns": "ns"}


def draft_from_log(table: Table) -> Draft:
    draft = Draft(table.path.name)
    words = {
        index: set(re.findall(r"[a-z]+", name.lower()))
        for index, name in enumerate(table.names)
        if name and table.find(name) == index
    }
    clock = table.find("time")
    if clock is None:
        clock = next((index for index in words if words[index] & _TIMES), None)
    if clock is None:
        clock = table.require("time", "A log needs a column of times")
    time, is_date = read_times(table, clock)
    rows = time.numeric & ~table.short
    if rows.sum() < 2:
        raise BagpilotError(f"{table.path} needs two rows or more with a time")
    unit = "s" if is_date else _unit(words.pop(clock), float(np.median(time.values[rows])))
    if table.names[clock].lower() != "time":
        draft.add("log", "time", table.names[clock])
    if unit != "s":
        draft.add("log", "time_unit", unit, "s, ms, us or ns")
    for index in [index for index in words if words[index] and words[index] <= _EPISODES][:1]:
        draft.add("log", "episode", table.names[index])
        del words[index]

    columns = {index: table.numbers(index) for index in words if index != clock}
    values = {i: column.values[rows] for i, column in columns.items() if column.numeric[rows].any()}
    measured = [index for index in values if not words[index] <= _BOOKKEEPING or not words[index]]
    if len(measured) < 2:
        raise BagpilotError(f"{table.path} needs a column of observations and one of commands")
    named = ([index for index in measured if words[index] & kind] for kind in _COMMANDS)
    commanded = next((found for found in named if 0 < len(found) < len(measured)), measured[-1:])
    draft.to_do.append("check that command.columns holds what was commanded, and nothing measured")
    for index, column in values.items():
        if index not in commanded:
            low, high, name = np.nanmin(column), np.nanmax(column), table.names[index]
            used = index in measured and (bool(low < high) or not draft.observed)
            draft.observe(name, {"column": name}, f"{low:.4g} to {high:.4g}", used)
    draft.add("command", "columns", [table.names[index] for index in commanded])
    commands = np.column_stack([values[index] for index in commanded])
    given = ~np.isnan(commands).all(axis=1)
    times = (time.values[rows] - time.values[rows][0]) * SECONDS[unit]
    draft.take_commands(times[given], commands[given])
    draft.to_do.append("give each angle that turns freely `wrap: true`")
    return draft


def _unit(words: set[str], typical: float) -> str:
    """By the column's name, or else by the size of a count since 1970."""
    for word in words & _UNITS.keys():
        return _UNITS[word]
    return next((unit for unit in SECONDS if 1e9 < typical * SECONDS[unit] < 4e9), "s")
