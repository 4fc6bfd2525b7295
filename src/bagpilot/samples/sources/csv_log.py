"""Transitions from a CSV log: a row is the observation at `time`, and the command issued then."""

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.command_streams import steady
from bagpilot.samples.sources.csv_table import Column, Table, words_of
from bagpilot.samples.sources.decisions import SILENCE, Series
from bagpilot.samples.sources.joining import check_joinable, join
from bagpilot.samples.sources.log_clock import SECONDS, Clock, read_clock
from bagpilot.samples.transitions import MAX_MAGNITUDE, Samples
from bagpilot.task.task import Task

_EPISODE_HEADINGS = (["episode"], ["episode", "index"], ["episode", "id"])


def read_log(task: Task, table: Table) -> Samples:
    source, spec = str(table.path), task.spec.log
    check_joinable(task, source)
    # A set point that the log does not hold stays at its default.
    sensed = {
        name: table.require(signal.column or name, f"Name the column of '{name}' as its 'column'")
        for name, signal in task.inputs.items()
        if not signal.set_point or signal.column or table.find(name) is not None
    }
    commanded = [
        table.require(name, "Name the command's as command.columns") for name in task.command_names
    ]
    columns = {i: table.numbers(i, spec.decimal) for i in (*sensed.values(), *commanded)}
    clock = read_clock(table, spec, frozenset(columns))
    # Rows without any number are units, notes, or the header again.
    numeric = np.any([column.numeric for column in columns.values()], axis=0)
    if clock:
        numeric |= ~np.isnan(clock.values)
    used = numeric & ~table.short
    if not used.any():
        raise BagpilotError(f"{source} has no whole row of numbers below its header")
    if clock:
        remedy = "a time is a number, a date with its time, or a time of day"
        _refuse(table, clock.columns[0], used & ~np.isfinite(clock.values), remedy)
    observed = {index for name, index in sensed.items() if name in task.sensed}
    for index, column in columns.items():
        _check_cells(task, table, index, column, used, observed=index in observed)

    rows, breaks = _by_episode(task, table, used)
    commands = np.column_stack([columns[index].values[rows] for index in commanded])
    sent = ~np.isnan(commands).all(axis=1)
    given = {name: ~columns[index].blank[rows] for name, index in sensed.items()}
    # Where each message has a row of its own, a reading stands as it does in a bag. Elsewhere, a
    # blank cell is a reading that was lost.
    by_message = any(
        2 * (mask & sent).sum() < min(mask.sum(), sent.sum())
        for name, mask in given.items()
        if name in task.sensed
    )
    max_age = task.max_age if by_message else task.spec.max_age or task.period / 2
    pause = max_age + task.spec.command.hold + 2 * SILENCE * task.period
    times, last = _one_clock(_seconds(task, table, clock, rows, len(commands)), breaks, pause)
    signals = {}
    for name, index in sensed.items():
        if name in task.sensed and not given[name].any():
            raise BagpilotError(f"{source}: the column '{table.names[index]}' is empty")
        values = columns[index].values[rows]
        filled = np.isfinite(values) if name in task.set_points else given[name]
        signals[name] = (
            Series(times, values) if filled.all() else Series(times[filled], values[filled])
        )
    ends = times[last]
    if sent.all():
        decided = Series(times, commands)
    elif by_message:
        messages = Series(times[sent | last], commands[sent | last])
        decided, last_commands = steady(task, messages, ends, source)
        ends = np.union1d(ends, last_commands)
    else:
        decided = _commands(task, times, commands, last)
    samples = join(
        task,
        decided,
        signals,
        source=source,
        simultaneous=True,
        max_age=max_age,
        ends=ends,
        dropped={"incomplete row": int((numeric & table.short).sum())},
    )
    samples.joined = (source,) * by_message
    return samples


def episode_column(table: Table) -> int | None:
    """The one that marks episodes without being named in the task."""
    return next(
        (at for at, name in enumerate(table.names) if words_of(name) in _EPISODE_HEADINGS), None
    )


def _seconds(
    task: Task, table: Table, clock: Clock | None, rows: Ints | slice, count: int
) -> Floats:
    """From the first row."""
    if clock is None:
        return np.arange(count, dtype=np.float64) * task.period
    values = clock.values[rows]
    if count < 2 or (values[1:] < values[:-1]).all():
        raise BagpilotError(f"{table.path}: a log needs two rows or more, with the oldest first")
    return (values - values[0]) * SECONDS[clock.unit_for(task.period)]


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


def _by_episode(task: Task, table: Table, used: Bools) -> tuple[Ints | slice, Bools]:
    """The rows by episode, in the order of their first rows; and where a new one follows."""
    name = task.spec.log.episode
    index = table.require(name, "Correct log.episode") if name else episode_column(table)
    rows: Ints | slice = slice(None) if used.all() else np.flatnonzero(used)
    if index is None:
        return rows, np.zeros(used.sum() - 1, bool)
    labels, blank = table.labels(index)
    _refuse(table, index, used & blank, "each row needs its episode")
    if (np.diff(labels[rows]) < 0).any():
        _, first, which = np.unique(labels[rows], return_index=True, return_inverse=True)
        rows = np.flatnonzero(used)[np.argsort(first[which], kind="stable")]
    return rows, np.diff(labels[rows]) != 0


def _one_clock(times: Floats, breaks: Bools, pause: float) -> tuple[Floats, Bools]:
    """Lay the episodes end to end with a pause between; mark the last row of each."""
    steps = np.diff(times)
    ends = breaks | (steps < 0)
    if ends.any():
        times = np.append(0, np.cumsum(np.where(ends, pause, steps)))
    return times, np.append(ends, True)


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
