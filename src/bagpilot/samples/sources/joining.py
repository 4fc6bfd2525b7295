"""Joins commands and signals, each on its own times, into transitions. For bags and logs alike."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.states import OFF_PERIOD, STEP_SLACK, form_transitions
from bagpilot.samples.transitions import MAX_MAGNITUDE, Samples
from bagpilot.samples.vectors import command_fields
from bagpilot.task.actions import NO_ACTION
from bagpilot.task.signals import shifted
from bagpilot.task.task import Task

# In periods:
SILENCE = 1.5  # without a command for longer, an episode is over
_SLACK_IF_DENSE = 0.25  # how far a step with further commands within it may be off
_MEAN_SLACK = 0.15  # and the steps on average
# So many commands, mostly within this share of a sensor's interval after it, are set off by it.
_FOLLOWING_COUNT, _FOLLOWING_SHARE = 10, 0.2


class Series(NamedTuple):
    """Values by rising time in seconds. Commands have a row each, of NaN if it is unknown."""

    times: Floats
    values: Floats


def check_joinable(task: Task, source: str) -> None:
    if task.spec.behaviour and task.long_actions:
        raise BagpilotError(
            f"{source} has no state topic of task {task.name}, whose actions "
            f"({task.spec.behaviour.kind}) cannot be recovered from commands: record `state`"
        )


def join(
    task: Task,
    commands: Series,
    signals: Mapping[str, Series],
    *,
    source: str,
    simultaneous: bool,
    max_age: float,
    ends: Floats,
    dropped: Mapping[str, int] | None = None,
    notes: Sequence[str] = (),
) -> Samples:
    """Take a decision at a command each period, from the signals that came before it.

    With `simultaneous`, a signal at a command's own time counts as before it. `ends` are the times
    after which no command is expected.
    """
    unknown = np.asarray(~(np.abs(commands.values) <= MAX_MAGNITUDE).all(axis=1))
    rows, first, on_time = _decisions(commands.times, _changes(task, commands), task.period)
    times = commands.times[rows]
    sent, reached_by = _sent(commands, unknown, rows, first, task.rest)
    durations = np.where(first, 0, times - np.roll(times, 1))
    _check_period(task, commands.times, durations[~first & on_time], source)

    sensed, (stale, overtaken) = {}, np.zeros((2, len(rows)), bool)
    for name, series in signals.items():
        newest = np.searchsorted(series.times, times, "right" if simultaneous else "left") - 1
        stale |= (newest < 0) | (times - series.times[newest] > max_age * (1 + 1e-9))
        if not simultaneous:
            overtaken |= _overtaken(times, series.times, newest)
        sensed[name] = series.values[newest]
    values, ended = _derive(task, sensed, first, reached_by, sent, durations)
    ended &= ~stale
    # What follows an end is a new episode, in which differences and the like start afresh.
    after_end = np.roll(ended, 1) & ~first
    if after_end.any():
        first = first | after_end
        reached_by, durations = np.where(first, NO_ACTION, reached_by), durations * ~first
        sent[first] = task.rest
        values, _ = _derive(task, sensed, first, reached_by, sent, durations)

    unfit = ~first & (reached_by == NO_ACTION)
    of_command = list(task.action_values(reached_by, sent.T, None).keys() - {"duration"})
    rejected = {
        "stale or missing signal": _touching(_tainted(task, stale, task.inputs, first)),
        "command ahead of its signal": _touching(_tainted(task, overtaken, task.inputs, first)),
        "unknown command": unfit | _touching(_tainted(task, unfit, of_command, first)),
        # A step that ends the episode early is as true as a whole one.
        OFF_PERIOD: ~on_time & ~(ended & (durations < task.period)),
    }
    last = np.roll(first, -1)
    episodes = np.cumsum(first)
    states = {
        **values,
        **dict(zip(command_fields(task.actions.width), sent.T, strict=True)),
        "run": np.zeros(len(rows)),
        "episode": episodes * 1.0,
        "step": (np.arange(len(rows)) - np.flatnonzero(first)[episodes - 1]) * 1.0,
        "action": reached_by * 1.0,
        "duration": durations,
        "truncated": last * 1.0,
    }
    silent = last & ~ended & ~np.isin(times, ends)
    counts = {
        **(dropped or {}),
        "after termination": int(after_end.sum()),
        "no next command": int(silent.sum()),
    }
    return form_transitions(
        task, states, source=source, listed=None, dropped=counts, notes=notes, rejected=rejected
    )


def _changes(task: Task, commands: Series) -> Ints:
    """The commands that begin another action. A stream that varies within periods has none."""
    actions = task.actions.recognise(commands.values, task.spec.command.tolerance)
    changes = (
        np.flatnonzero(
            np.diff(actions, axis=0)
            .reshape(len(actions) - 1, *actions.shape[1:] or [1])
            .any(axis=1)
        )
        + 1
    )
    if not task.actions.discrete and len(changes) > 1:
        held = np.median(np.diff(commands.times[changes])) > 2 / 3 * task.period
        return changes if held else changes[:0]
    return changes


def _sent(
    commands: Series, unknown: Bools, rows: Ints, first: Bools, rest: Sequence[float]
) -> tuple[Floats, Ints]:
    """The mean command of the step that reaches each decision; and 0, or `NO_ACTION` for none."""
    values = np.where(unknown[:, None], 0, commands.values)
    seconds = np.diff(commands.times, append=commands.times[-1:])
    # Measured from each step's first command, so that one which is held stays exact.
    offsets = values - np.repeat(values[rows], np.diff(rows, append=len(values)), axis=0)
    lengths = np.maximum(np.add.reduceat(seconds, rows), 1e-300)[:, None]
    means = values[rows] + np.add.reduceat(offsets * seconds[:, None], rows) / lengths
    none = first | np.roll(np.logical_or.reduceat(unknown, rows), 1)
    return np.where(none[:, None], rest, np.roll(means, 1, axis=0)), np.where(none, NO_ACTION, 0)


def _decisions(times: Floats, changes: Ints, period: float) -> tuple[Ints, Bools, Bools]:
    """The commands that are decisions; which begin an episode; which came a period on."""
    count, here = len(times), np.arange(len(times))
    ends = np.append(np.flatnonzero(np.diff(times) > SILENCE * period), count - 1)
    changes = np.append(changes, count)
    later = np.minimum(np.searchsorted(times, times + period), count - 1)
    nearest = later - (times[later] - times > 2 * period - (times[later - 1] - times))
    # A late or early command is the next decision, even where a repeat of it is more on time.
    nearest = np.where(np.diff(times, append=np.inf) > 2 / 3 * period, here + 1, nearest)
    # Another action ends a step early, which also finds the phase of a log that repeats commands.
    following = np.minimum(nearest, changes[np.searchsorted(changes, here, "right")])
    following = np.maximum(np.minimum(following, ends[np.searchsorted(ends, here)]), here + 1)
    chain, row, successors = [], 0, following.tolist()
    while row < count:
        chain.append(row)
        row = successors[row]
    rows = np.array(chain)
    first = np.isin(rows - 1, ends) | (rows == 0)
    slack = np.where(np.diff(rows, prepend=0) == 1, STEP_SLACK, _SLACK_IF_DENSE)
    return rows, first, np.abs(np.diff(times[rows], prepend=0) / period - 1) <= slack + 1e-9


def _overtaken(decisions: Floats, readings: Floats, newest: Ints) -> Bools:
    """Where commands follow readings closely, those that came just before one instead.

    A busy recorder can hear a command ahead of the reading that it answers. It could also be a
    late answer to the reading before, so neither is taken.
    """
    if min(len(decisions), len(readings)) < _FOLLOWING_COUNT:
        return np.zeros(len(decisions), bool)
    interval, padded = np.median(np.diff(readings)), np.r_[-np.inf, readings, np.inf]
    since, until = decisions - padded[newest + 1], padded[newest + 2] - decisions
    following = np.median(since) < _FOLLOWING_SHARE * interval
    return np.asarray(following & (until < np.minimum(since, interval / 2)))


def _check_period(task: Task, times: Floats, durations: Floats, source: str) -> None:
    """Steps of another length would teach another plant."""
    if len(times) < 2 or (len(durations) and abs(durations.mean() / task.period - 1) < _MEAN_SLACK):
        return
    interval = float(np.median(np.diff(times)))
    if interval < _SLACK_IF_DENSE * task.period:
        if not len(durations):
            return  # the drop causes tell
        remedy = "the action changes within most periods, so use a shorter one"
    else:
        remedy = (
            "set `period` to that or a multiple; or `command.hold`, if a command stays in force "
            "until the next; or `log.time_unit`, if a log's time is not in seconds"
        )
    raise BagpilotError(
        f"{source}: commands come every {interval:.4g} s, which does not give steps of the "
        f"task's period, {task.period:g} s: {remedy}"
    )


def _derive(
    task: Task,
    sensed: Mapping[str, Floats],
    first: Bools,
    reached_by: Ints,
    sent: Floats,
    durations: Floats,
) -> tuple[dict[str, Floats], Bools]:
    """Every signal at each decision, and where the task's `terminated` holds."""
    if task.actions.discrete:
        indices = task.actions.recognise(sent, task.spec.command.tolerance)
        reached_by = np.where(reached_by == NO_ACTION, NO_ACTION, indices)
    now = task.derivation.series(
        {**sensed, **task.action_values(reached_by, sent.T, durations)}, first
    )
    before = {name: shifted(column, first) for name, column in now.items()}
    ended = task.outcome.of_steps(before, now, len(first))[1]
    return {
        name: now[name] for name in task.signals
    }, first & False if ended is None else ended != 0


def _tainted(
    task: Task, bad: Bools, inputs: Sequence[str] | Mapping[str, object], first: Bools
) -> Bools:
    """The states with a signal that is computed from a bad value of one of `inputs`."""
    taint = dict.fromkeys(inputs, bad)
    for name, expression in task.derived.items():
        parts = [taint[read] for read in expression.names if read in taint]
        parts += [
            shifted(taint[read], first) for read in expression.previous_names if read in taint
        ]
        if parts:
            taint[name] = np.any(parts, axis=0)
    return np.asarray(
        np.any([bad & False, *(taint[n] for n in task.signals if n in taint)], axis=0)
    )


def _touching(states: Bools) -> Bools:
    """The steps that reach or leave one of these states."""
    return states | np.roll(states, 1)
