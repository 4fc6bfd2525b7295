"""Which of a stream of commands are decisions, one each period, and what each step was sent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.states import STEP_SLACK
from bagpilot.samples.transitions import MAX_MAGNITUDE
from bagpilot.task.task import Task

# In periods:
SILENCE = 1.5  # without a command for longer, an episode is over
DENSE = 2 / 3  # commands that follow each other sooner lie within one step
_SLACK_IF_DENSE = 0.25  # how far a step with further commands within it may be off
_MEAN_SLACK = 0.15  # and the steps on average


class Series(NamedTuple):
    """Values by rising time in seconds. Commands have a row each, of NaN if it is unknown."""

    times: Floats
    values: Floats
    renewed: Floats | None = None  # what a value's age counts from, if not from its time
    stamps: Floats | None = None  # when it was read, if not at its time


class Decisions(NamedTuple):
    rows: Ints | slice  # among the commands
    first: Bools  # it begins an episode
    on_time: Bools  # it came a period after the one before

    @property
    def steps(self) -> Bools:
        return self.on_time & ~self.first


def find_decisions(task: Task, commands: Series, ends: Floats) -> Decisions:
    """An episode ends at a silence, and at the commands whose times are `ends`."""
    times, period = commands.times, task.period
    gaps = np.diff(times, append=np.inf)
    last = gaps > SILENCE * period
    last[np.searchsorted(times, ends[np.isin(ends, times)] if len(ends) > 1 else ends[:0])] = True
    if (last | (gaps > DENSE * period)).all():
        on_time = np.abs(np.roll(gaps, 1) / period - 1) <= STEP_SLACK + 1e-9
        return Decisions(slice(None), np.roll(last, 1), on_time)
    plain = _chain(times, gaps, last, np.zeros(0, int), period)
    # A controller may repeat each command within its period. Then its changes give the phase.
    changes, share = _changes(commands.values), 0.8
    if task.actions.discrete and not _are_held(times[changes], period):
        actions = task.actions.recognise(commands.values, task.spec.command.tolerance)
        changes, share = _changes(actions[:, None]), 0.98
    if _are_held(times[changes], period):
        phased = _chain(times, gaps, last, changes, period)
        if phased.steps.sum() >= share * plain.steps.sum() - plain.first.sum():
            return phased
    return plain


def _changes(values: Floats | Ints) -> Ints:
    return np.flatnonzero((values[1:] != values[:-1]).any(axis=1)) + 1


def _are_held(changes: Floats, period: float) -> bool:
    return len(changes) < 2 or bool(np.median(np.diff(changes)) > DENSE * period)


def _chain(times: Floats, gaps: Floats, last: Bools, changes: Ints, period: float) -> Decisions:
    """From each decision to the command nearest to a period later, or to a change before that."""
    count, here = len(times), np.arange(len(times))
    later = np.minimum(np.searchsorted(times, times + period), count - 1)
    nearest = later - (times[later] - times > 2 * period - (times[later - 1] - times))
    # A late or early command is the next decision, even where a repeat of it is more on time.
    nearest = np.where(gaps > DENSE * period, here + 1, nearest)
    stops = np.union1d(changes, np.flatnonzero(last))
    following = np.minimum(nearest, np.append(stops, count)[np.searchsorted(stops, here, "right")])
    successors = np.where(last, here + 1, np.maximum(following, here + 1)).data
    chain, row = [], 0
    while row < count:
        chain.append(row)
        row = successors[row]
    rows = np.array(chain)
    slack = np.where(np.diff(rows, prepend=0) == 1, STEP_SLACK, _SLACK_IF_DENSE)
    on_time = np.abs(np.diff(times[rows], prepend=0) / period - 1) <= slack + 1e-9
    return Decisions(rows, last[rows - 1], on_time)


def commands_sent(
    commands: Series, decisions: Decisions, rest: Sequence[float]
) -> tuple[Floats, Bools]:
    """The mean command of the step that reaches each decision, and whether that is known."""
    rows, means = decisions.rows, commands.values
    unknown = np.asarray(~(np.abs(means) <= MAX_MAGNITUDE).all(axis=1))
    if not isinstance(rows, slice):
        values = np.where(unknown[:, None], 0, commands.values)
        seconds = np.diff(commands.times, append=commands.times[-1:])
        # Measured from each step's first command, so that one which is held stays exact.
        offsets = values - np.repeat(values[rows], np.diff(rows, append=len(values)), axis=0)
        lengths = np.maximum(np.add.reduceat(seconds, rows), 1e-300)[:, None]
        means = values[rows] + np.add.reduceat(offsets * seconds[:, None], rows) / lengths
        unknown = np.logical_or.reduceat(unknown, rows)
    known, sent = ~(decisions.first | np.roll(unknown, 1)), np.roll(means, 1, axis=0)
    sent[~known] = rest
    return sent, known


def check_period(task: Task, times: Floats, durations: Floats, source: str) -> None:
    """Steps of another length would teach another plant."""
    if len(times) < 2 or (len(durations) and abs(durations.mean() / task.period - 1) < _MEAN_SLACK):
        return
    interval = float(np.median(np.diff(times)))
    if interval < _SLACK_IF_DENSE * task.period and not len(durations):
        return  # the drop causes tell
    raise BagpilotError(
        f"{source}: commands come every {interval:.4g} s, which does not give steps of the "
        f"task's period, {task.period:g} s: set `period` to that or a multiple; or "
        "`command.hold`, if a command stays in force until the next; or `log.time_unit`, if a "
        "log's time is not in seconds"
    )
