"""Joins commands and signals, each on its own times, into transitions. For bags and logs alike."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.states import OFF_PERIOD, STEP_SLACK, form_transitions
from bagpilot.samples.transitions import MAX_MAGNITUDE, Samples
from bagpilot.task.expressions import wrap
from bagpilot.task.task import NO_ACTION, Task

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
    if task.spec.behaviour:
        raise BagpilotError(
            f"{source} has no state topic of task {task.name}, whose actions "
            f"({task.spec.behaviour.kind}) cannot be recovered from commands: record `state`"
        )


def nearest_actions(task: Task, commands: Floats) -> Ints:
    """The action that each command stands for, or `NO_ACTION`."""
    tolerance = np.empty(task.commands.shape[1])
    for index, values in enumerate(task.commands.T):
        # A value that all actions share is spaced from zero.
        levels = np.unique(values if np.ptp(values) else [0, values[0]])
        tolerance[index] = np.diff(levels).min() / 2 if len(levels) > 1 else 0
    if task.spec.command.tolerance is not None:
        tolerance[:] = task.spec.command.tolerance
    tolerance += 1e-6 * np.abs(task.commands).max(axis=0) + 1e-12  # for rounding in a log
    best, actions = np.full(len(commands), np.inf), np.full(len(commands), NO_ACTION)
    for action, command in enumerate(task.commands):
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = np.abs(commands - command) / tolerance
            distance = np.where((offsets <= 1).all(axis=1), (offsets**2).sum(axis=1), np.inf)
        actions[distance < best] = action
        best = np.minimum(best, distance)
    return actions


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
    actions = nearest_actions(task, commands.values)
    rows, first, on_time = _decisions(commands.times, actions, task.period)
    times = commands.times[rows]
    reached_by = np.where(first, NO_ACTION, np.roll(actions[rows], 1))
    durations = np.where(first, 0, times - np.roll(times, 1))
    _check_period(task, commands.times, durations[~first & on_time], source)

    sensed, (stale, overtaken) = {}, np.zeros((2, len(rows)), bool)
    for name, series in signals.items():
        newest = np.searchsorted(series.times, times, "right" if simultaneous else "left") - 1
        stale |= (newest < 0) | (times - series.times[newest] > max_age * (1 + 1e-9))
        if not simultaneous:
            overtaken |= _overtaken(times, series.times, newest)
        sensed[name] = series.values[newest]
    values = _derive(task, sensed, first, reached_by, durations)
    ended = _terminated(task, values, first, reached_by, durations) & ~stale
    # What follows an end is a new episode, in which differences and the like start afresh.
    after_end = np.roll(ended, 1) & ~first
    if after_end.any():
        first = first | after_end
        reached_by, durations = np.where(first, NO_ACTION, reached_by), durations * ~first
        values = _derive(task, sensed, first, reached_by, durations)

    unfit = ~first & (reached_by == NO_ACTION)
    rejected = {
        "stale or missing signal": _touching(_tainted(task, stale, task.sensed, first)),
        "command ahead of its signal": _touching(_tainted(task, overtaken, task.sensed, first)),
        "command fits no action": unfit
        | _touching(_tainted(task, unfit, ["action", *task.command_names], first)),
        # A step that ends the episode early is as true as a whole one.
        OFF_PERIOD: ~on_time & ~(ended & (durations < task.period)),
    }
    last = np.roll(first, -1)
    episodes = np.cumsum(first)
    states = {
        **values,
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
        task, states, source=source, dropped=counts, notes=notes, rejected=rejected
    )


def _decisions(times: Floats, actions: Ints, period: float) -> tuple[Ints, Bools, Bools]:
    """The commands that are decisions; which begin an episode; which came a period on."""
    count, here = len(times), np.arange(len(times))
    ends = np.append(np.flatnonzero(np.diff(times) > SILENCE * period), count - 1)
    changes = np.append(np.flatnonzero(np.diff(actions)) + 1, count)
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
    task: Task, sensed: Mapping[str, Floats], first: Bools, actions: Ints, durations: Floats
) -> dict[str, Floats]:
    """`Episode.derive`, for all steps at once."""
    now = {**sensed, **task.action_values(actions, durations)}
    for name in set(task.wrapped) & set(sensed):
        sound = np.abs(now[name]) <= MAX_MAGNITUDE  # wrapping must not hide a fault
        now[name] = np.where(sound, wrap(np.where(sound, now[name], 0)), now[name])
    for name, expression in task.derived.items():
        previous = {read: _previous(now[read], first) for read in expression.previous_names}
        now[name] = expression.array(now, previous, len(first))
    return {name: now[name] for name in task.signals}


def _previous(column: Floats, first: Bools) -> Floats:
    return np.where(first, column, np.roll(column, 1))


def _terminated(
    task: Task, values: Mapping[str, Floats], first: Bools, actions: Ints, durations: Floats
) -> Bools:
    if task.terminated is None:
        return np.zeros(len(first), bool)
    now = {**values, **task.action_values(actions, durations)}
    previous = {name: _previous(now[name], first) for name in task.terminated.previous_names}
    return np.asarray(task.terminated.array(now, previous, len(first)) != 0)


def _tainted(
    task: Task, bad: Bools, inputs: Sequence[str] | Mapping[str, object], first: Bools
) -> Bools:
    """The states with a signal that is computed from a bad value of one of `inputs`."""
    taint = dict.fromkeys(inputs, bad)
    for name, expression in task.derived.items():
        parts = [taint[read] for read in expression.names if read in taint]
        parts += [
            np.where(first, taint[read], np.roll(taint[read], 1))
            for read in expression.previous_names
            if read in taint
        ]
        if parts:
            taint[name] = np.any(parts, axis=0)
    return np.asarray(
        np.any([bad & False, *(taint[n] for n in task.signals if n in taint)], axis=0)
    )


def _touching(states: Bools) -> Bools:
    """The steps that reach or leave one of these states."""
    return states | np.roll(states, 1)
