"""Transitions from a CSV log: a row is the observation at `time`, and the command issued then."""

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.csv_table import Column, Table
from bagpilot.samples.sources.joining import SILENCE, Series, check_joinable, join
from bagpilot.samples.transitions import MAX_MAGNITUDE, Samples
from bagpilot.task.task import Task

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def read_log(task: Task, table: Table) -> Samples:
    source = str(table.path)
    check_joinable(task, source)
    clock = table.require(task.spec.log.time or "time", "Name the column of times as log.time")
    sensed = {
        name: table.require(signal.column or name, f"Name the column of '{name}' as its 'column'")
        for name, signal in task.inputs.items()
    }
    commanded = [
        table.require(name, "Name the command's as command.columns") for name in task.command_names
    ]
    columns = {index: table.numbers(index) for index in (*sensed.values(), *commanded)}
    time, is_date = read_times(table, clock)
    # Rows without any number are units, notes, or the header again.
    numeric = np.any([column.numeric for column in (time, *columns.values())], axis=0)
    used = numeric & ~table.short
    if not used.any():
        raise BagpilotError(f"{source} has no whole row of numbers below its header")
    _refuse(table, clock, used & ~np.isfinite(time.values), "a time is a number, or ISO 8601")
    for index, column in columns.items():
        _check_cells(task, table, index, column, used, observed=index in sensed.values())
    table.check_decimal_marks([*columns] if is_date else [clock, *columns], used)

    rows, episodes = _by_episode(task, table, used)
    unit = 1.0 if is_date else SECONDS[task.spec.log.time_unit]
    # A value is held for a blank cell only where rows are much denser than decisions.
    max_age = task.spec.max_age or task.period / 2
    pause = max_age + task.spec.command.hold + 2 * SILENCE * task.period
    times, last = _one_clock((time.values[rows] - time.values[rows[0]]) * unit, episodes, pause)
    if not last[:-1].size or (np.diff(time.values[rows]) < 0).all():
        raise BagpilotError(f"{source}: a log needs two rows or more, with the oldest first")
    signals = {}
    for name, index in sensed.items():
        given = ~columns[index].blank[rows]
        if not given.any():
            raise BagpilotError(f"{source}: the column '{table.names[index]}' is empty")
        signals[name] = Series(times[given], columns[index].values[rows[given]])
    commands = np.column_stack([columns[index].values[rows] for index in commanded])
    return join(
        task,
        _commands(task, times, commands, last),
        signals,
        source=source,
        simultaneous=True,
        max_age=max_age,
        ends=times[last],
        dropped={"incomplete row": int((numeric & table.short).sum())},
    )


def read_times(table: Table, index: int) -> tuple[Column, bool]:
    """The column of times, and whether it held dates, which are now seconds."""
    time = table.numbers(index)
    return (time, False) if time.numeric.any() else (table.seconds(index), True)


def _refuse(table: Table, index: int, wrong: Bools, remedy: str) -> None:
    if wrong.any():
        raise BagpilotError(f"{table.place(int(np.argmax(wrong)), index)}: {remedy}")


def _check_cells(
    task: Task, table: Table, index: int, column: Column, used: Bools, observed: bool
) -> None:
    doubtful = used & ~column.blank & ~(np.abs(column.values) <= MAX_MAGNITUDE)
    if not doubtful.any():
        return
    text = doubtful & ~column.numeric & ~table.is_nan(index)
    _refuse(table, index, text, "write a plain number, such as -1234.5, or leave the cell empty")
    if observed and not task.spec.drop_non_finite:
        remedy = "To leave such steps out, add --set drop_non_finite=true"
        _refuse(table, index, doubtful, f"it must be finite, within +-{MAX_MAGNITUDE:g}. {remedy}")


def _by_episode(task: Task, table: Table, used: Bools) -> tuple[Ints, Ints]:
    """The rows, episode by episode in the order of their first rows, and each one's episode."""
    rows, name = np.flatnonzero(used), task.spec.log.episode
    index = table.require(name, "Correct log.episode") if name else table.find("episode")
    if index is None:
        return rows, np.zeros(len(rows), int)
    labels, blank = table.labels(index)
    _refuse(table, index, used & blank, "each row needs its episode")
    _, first, which = np.unique(labels[rows], return_index=True, return_inverse=True)
    order = np.argsort(first[which], kind="stable")
    return rows[order], which[order]


def _one_clock(times: Floats, episodes: Ints, pause: float) -> tuple[Floats, Bools]:
    """Lay the episodes end to end with a pause between; mark the last row of each."""
    steps = np.diff(times)
    ends = (np.diff(episodes) != 0) | (steps < 0)
    return np.append(0, np.cumsum(np.where(ends, pause, steps))), np.append(ends, True)


def _commands(task: Task, times: Floats, commands: Floats, last: Bools) -> Series:
    """A blank row between commands is no decision; a later one is, of an unknown action."""
    given, here = np.asarray(~np.isnan(commands).all(axis=1)), np.arange(len(times))
    before = np.maximum.accumulate(np.where(given, here, 0))
    after = np.minimum.accumulate(np.where(given, here, here[-1])[::-1])[::-1]
    since = np.where(given[before], times - times[before], np.inf)
    until = np.where(given[after], times[after] - times, np.inf)
    held = (since <= task.spec.command.hold * (1 + 1e-9)) & (task.spec.command.hold > 0)
    commands = np.where(held[:, None], commands[before], commands)
    rows = held | given | last | (np.minimum(since, until) > 0.75 * task.period)
    return Series(times[rows], commands[rows])
