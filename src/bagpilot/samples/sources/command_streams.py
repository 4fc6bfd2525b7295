"""Commands that come as messages: on several topics, only on a change, or at no steady rate."""

from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.decisions import DENSE, SILENCE, Series, find_decisions
from bagpilot.samples.transitions import MAX_MAGNITUDE
from bagpilot.task.task import Task

_MAX_REPEATS = 20_000_000
_TOGETHER = 0.1  # of a period: messages of two topics within this are one command


def merged(task: Task, topics: Sequence[tuple[Series, Sequence[int]]]) -> Series:
    """One stream of whole commands, from each topic's values and their places in the command."""
    if len(topics) == 1:
        return topics[0][0]
    gaps = [np.median(np.diff(one.times)) / 2 for one, _ in topics if len(one.times) > 1]
    slack = min([_TOGETHER * task.period, *gaps])
    times = np.sort(np.concatenate([one.times for one, _ in topics]))
    starts = np.flatnonzero(np.diff(times, prepend=-np.inf) > slack / len(topics))
    whole = np.append(times[starts[1:] - 1], times[-1])  # when each command's last part came
    values = np.empty((len(starts), len(task.stop)))
    in_force = max(task.spec.command.hold, SILENCE * task.period)
    for series, places in topics:
        newest = np.searchsorted(series.times, whole, "right") - 1
        known = (newest >= 0) & (whole - series.times[newest] <= in_force)
        values[:, places] = np.where(known[:, None], series.values[newest], np.nan)
    return Series(times[starts], values)


def steady(task: Task, commands: Series, ends: Floats, source: str) -> tuple[Series, Floats]:
    """Commands that give a decision each period, and the times of those that end an episode.

    `ends` are the times at which the recording stops, or breaks off.
    """
    times, period, hold = commands.times, task.period, task.spec.command.hold
    # The end that follows each command, which nothing may be held beyond.
    limits = np.maximum(ends[np.minimum(np.searchsorted(ends, times), len(ends) - 1)], times)
    if len(ends) > 1:
        before = ends[np.maximum(np.searchsorted(ends, times) - 1, 0)]
        limits = np.where((times > before) & (times - before < period), times, limits)
    held = (
        _repeated(commands, period, np.minimum(times + hold, limits), source) if hold else commands
    )
    usual, regular = _rate(times, period)
    if usual < DENSE * period or (not regular and (hold or usual < np.inf)):
        # Steps that begin at a listed action's own command stay pure, which is worth a few.
        lost = 0.1 if task.actions.discrete or regular else 0.02
        if not _gives_steps(task, held, lost):
            # A stream with no rate of its own is sent on change, so its last command stays.
            in_force = max(hold, 0 if regular else SILENCE * period)
            untils = np.minimum(times + in_force, limits)
            return _on_grid(commands, period, untils, in_force, source)
    return held, held.times[-1:]


def _rate(times: Floats, period: float) -> tuple[float, bool]:
    """The interval between commands for most of the time, silences apart; and whether it holds."""
    gaps = np.sort(np.diff(times))
    gaps = gaps[: np.searchsorted(gaps, SILENCE * period)]
    if not gaps.any():
        return np.inf, False
    usual = float(gaps[np.searchsorted(np.cumsum(gaps), gaps.sum() / 2)])
    return usual, bool(gaps[np.abs(gaps / usual - 1) < 0.25].sum() > 0.7 * gaps.sum())


def _gives_steps(task: Task, commands: Series, lost: float) -> bool:
    """Whether decisions at the commands' own times cover all but that share of their periods."""
    decisions = find_decisions(task, commands, commands.times[-1:])
    durations = np.diff(commands.times[decisions.rows], prepend=0)[decisions.steps]
    commanded = np.count_nonzero(np.diff(commands.times // task.period))
    enough = max(0.9 * commanded - 1, (1 - lost) * np.count_nonzero(~decisions.first) - 1, 1)
    return len(durations) >= enough and bool(abs(durations.mean() / task.period - 1) < 0.05)


def _each_period(starts: Floats, untils: Floats, period: float, source: str) -> tuple[Floats, Ints]:
    """The times a period apart from each start to its until, and the number for each."""
    counts = 1 + (np.maximum(untils - starts, 0) / period + 1e-9).astype(np.int64)
    if counts.sum() - len(starts) > _MAX_REPEATS:
        raise BagpilotError(
            f"{source}: command.hold would add over {_MAX_REPEATS} steps; make it shorter"
        )
    repeats = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(starts, counts) + repeats * period, counts


def _repeated(commands: Series, period: float, untils: Floats, source: str) -> Series:
    """Repeat each command every period while it stays in force."""
    untils = np.minimum(untils, np.append(commands.times[1:] - period / 2, np.inf))
    times, counts = _each_period(commands.times, untils, period, source)
    return Series(times, np.repeat(commands.values, counts, axis=0))


def _on_grid(
    commands: Series, period: float, untils: Floats, in_force: float, source: str
) -> tuple[Series, Floats]:
    """The mean command of each period, from the first command after each silence on."""
    times = commands.times
    last = np.diff(times, append=np.inf) > max(in_force, SILENCE * period)
    grid, counts = _each_period(times[np.roll(last, 1)], untils[last], period, source)
    unknown = ~(np.abs(commands.values) <= MAX_MAGNITUDE).all(axis=1, keepdims=True)
    values = np.hstack([np.where(unknown, 0, commands.values), unknown])
    # Only the changes are summed, so that a command which is held stays exact.
    jumps = np.diff(values, axis=0, prepend=values[:1])
    means = values[np.searchsorted(times, grid, "right") - 1]
    step = np.searchsorted(grid, times, "left") - 1
    left = np.where(step >= 0, np.clip(1 - (times - grid[step]) / period, 0, 1), 0)
    np.add.at(means, step, jumps * left[:, None])
    found = np.where(means[:, -1:] > 1e-9, np.nan, means[:, :-1])
    return Series(grid, found), grid[np.cumsum(counts) - 1]
