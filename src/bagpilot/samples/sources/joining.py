"""Joins commands and signals, each on its own times, into transitions. For bags and logs alike."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.decisions import Series, check_period, commands_sent, find_decisions
from bagpilot.samples.states import OFF_PERIOD, form_transitions
from bagpilot.samples.transitions import Samples
from bagpilot.samples.vectors import command_fields
from bagpilot.task.actions import NO_ACTION
from bagpilot.task.messages.readers import set_point_value
from bagpilot.task.signals import shifted, stamp_key
from bagpilot.task.task import Task

# So many commands, mostly within this share of a sensor's interval after it, are set off by it.
_FOLLOWING_COUNT, _FOLLOWING_SHARE = 10, 0.2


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
    of the commands that no other is expected to follow. A set point needs no series.
    """
    decisions = find_decisions(task, commands, ends)
    times, first = commands.times[decisions.rows], decisions.first
    sent, known = commands_sent(commands, decisions, task.rest)
    durations = np.diff(times, prepend=0) * ~first
    check_period(task, commands.times, durations[decisions.steps], source)

    read, stale, overtaken = _read(task, signals, times, simultaneous, max_age)
    values, ended = _derive(task, read, first, known, sent, durations)
    ended &= ~stale
    # What follows an end is a new episode, in which differences and the like start afresh.
    after_end = np.roll(ended, 1) & ~first
    if after_end.any():
        first, known = first | after_end, known & ~after_end
        sent[after_end], durations[after_end] = task.rest, 0
        values, _ = _derive(task, read, first, known, sent, durations)

    unfit = ~first & ~known
    of_command = task.action_values(0, task.rest, 0).keys() - {"duration"}
    rejected = {
        "stale or missing signal": spoiled_steps(task, stale, task.sensed, first),
        "command ahead of its signal": spoiled_steps(task, overtaken, task.sensed, first),
        "unknown command": unfit | spoiled_steps(task, unfit, of_command, first),
        # A step that ends the episode early is as true as a whole one.
        OFF_PERIOD: ~decisions.on_time & ~(ended & (durations < task.period)),
    }
    last, rows = np.roll(first, -1), np.arange(len(times), dtype=np.int32)
    states = {
        **values,
        **dict(zip(command_fields(task.actions.width), sent.T, strict=True)),
        "run": np.zeros(len(times), np.int8),
        "episode": np.cumsum(first, dtype=np.int32),
        "step": rows - np.maximum.accumulate(rows * first),
        "action": known.astype(np.int8) + np.int8(NO_ACTION),
        "duration": durations,
        "truncated": last,
    }
    counts = {
        **(dropped or {}),
        "after termination": int(after_end.sum()),
        "no next command": int(np.count_nonzero(~np.isin(times[last & ~ended], ends))),
    }
    notes = [*notes, *_beyond_range(task, sent[known], source)]
    samples = form_transitions(
        task, states, source=source, listed=None, dropped=counts, notes=notes, rejected=rejected
    )
    if task.actions.discrete and task.spec.command.slew:
        samples.actions = _actions_before_slew(task, samples)
    samples.joined = () if simultaneous else (source,)
    return samples


def _read(
    task: Task, signals: Mapping[str, Series], times: Floats, simultaneous: bool, max_age: float
) -> tuple[dict[str, Floats], Bools, Bools]:
    """Each input at these times, and where a sensed one is too old or was overtaken."""
    read, (stale, overtaken) = {}, np.zeros((2, len(times)), bool)
    differenced = task.inputs_of(name for name, s in task.signals.items() if s.difference)
    found: dict[int, Ints] = {}  # the signals of one message share their times
    for name, signal in task.inputs.items():
        series = signals.get(name)
        if series is None or not len(series.times):
            read[name] = np.full(len(times), signal.initial)
            continue
        if simultaneous and np.array_equal(series.times, times):
            newest: Ints | slice = slice(None)
            age: Floats | float = 0.0
        else:
            if id(series.times) not in found:
                rows = np.searchsorted(series.times, times, "right" if simultaneous else "left") - 1
                found[id(series.times)] = rows
                if not (simultaneous or signal.set_point):
                    overtaken |= _overtaken(times, series.times, rows)
            newest = found[id(series.times)]
            renewed = series.times if series.renewed is None else series.renewed
            age = np.where(newest < 0, np.inf, times - renewed[newest])
        read[name] = series.values[newest]
        if signal.set_point:
            read[name] = set_point_value(signal, read[name], age)
            continue
        stale |= age > (signal.max_age or max_age) * (1 + 1e-9)
        if name in differenced:
            read[stamp_key(name)] = (series.times if series.stamps is None else series.stamps)[
                newest
            ]
    return read, stale, overtaken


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


def _derive(
    task: Task,
    read: Mapping[str, Floats],
    first: Bools,
    known: Bools,
    sent: Floats,
    durations: Floats,
) -> tuple[dict[str, Floats], Bools]:
    """Every signal at each decision, and where the task's `terminated` holds."""
    ending = task.outcome.terminated
    expressions = [*task.derived.values(), *filter(None, [ending])]
    indices = np.zeros(1, np.int8)
    if any("action" in each.names | each.previous_names for each in expressions):
        recognised = task.actions.recognise(sent, task.spec.command.tolerance)
        indices = np.where(known, recognised if task.actions.discrete else 0, NO_ACTION)
    now = task.derivation.series({**read, **task.action_values(indices, sent.T, durations)}, first)
    ended = np.zeros(len(first), bool)
    if ending:
        before = {name: shifted(now[name], first) for name in ending.previous_names}
        ended = ending.array(now, before, len(first)) != 0
    return {name: now[name] for name in task.signals}, ended


def spoiled_steps(task: Task, bad: Bools, inputs: Collection[str], first: Bools) -> Bools:
    """The steps that reach or leave a state with a signal computed from a bad one of `inputs`."""
    if not bad.any():
        return bad
    taint = dict.fromkeys(inputs, bad)
    for name, expression in task.derived.items():
        parts = [taint[read] for read in expression.names if read in taint]
        parts += [
            shifted(taint[read], first) for read in expression.previous_names if read in taint
        ]
        if parts:
            taint[name] = np.any(parts, axis=0)
    states = np.any([bad & False, *(taint[n] for n in task.signals if n in taint)], axis=0)
    return np.asarray(states | np.roll(states, 1))


def _beyond_range(task: Task, sent: Floats, source: str) -> list[str]:
    if not (task.spec.command.range and len(sent)):
        return []
    low, high = task.command_limits.low, task.command_limits.high
    margin = 0.01 * (high - low)
    share = np.mean(((sent < low - margin) | (sent > high + margin)).any(axis=1))
    text = f"{source}: {share:.0%} of the commands lie outside command.range, and are used as sent"
    return [text] if share >= 0.01 else []


def _actions_before_slew(task: Task, samples: Samples) -> Ints:
    """The action that the slew limit would have turned into each command, if there is one."""
    limits, table, sent = task.command_limits, task.actions.table, samples.commands
    previous = np.where(samples.follows[:, None], np.roll(sent, 1, axis=0), np.nan)
    previous[samples.steps == 0] = task.rest
    reach = np.minimum(limits.change, np.maximum(np.ptp(table, axis=0), 1e-12))
    best, actions = np.full(len(sent), 0.25), np.full(len(sent), NO_ACTION, np.int16)
    # Of the actions that give the same command, the one nearest to it comes first.
    for index, command in enumerate(table):
        with np.errstate(invalid="ignore"):
            miss = (np.abs(limits.apply_rows(command[None], previous) - sent) / reach).max(axis=1)
        miss += 1e-9 * np.abs(command - sent).sum(axis=1)
        actions[miss < best], best = index, np.fmin(best, miss)
    return actions
