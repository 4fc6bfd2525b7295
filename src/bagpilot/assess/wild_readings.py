"""Readings that no motion explains, such as one cell of 655.35 among values near 1."""

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.assess.precision import derived_observations, read_signals
from bagpilot.samples.transitions import Samples
from bagpilot.task.expressions import wrap
from bagpilot.task.task import Task

WILD = "wild reading"

_GAP = 5  # a wild jump is this many times the largest ordinary change
_ORDINARY = 0.9  # the share of changes that are ordinary at least
_FEWEST = 20  # changes, to tell what is ordinary
_LONGEST = 5  # states; a signal that stays away for longer has really moved
_TAINT = 0.01  # of an observation's spread: what a filter or an integral may keep of a wild reading
_SAMPLED, _NAMED = 2000, 3


def without_wild_readings(task: Task, samples: Samples) -> Samples:
    """Leave out the transitions that a wild reading spoils, and name it in the notes."""
    if task.long_actions or WILD in samples.dropped or len(samples) < _FEWEST:
        return samples
    names = task.observation_names
    left = samples.signals | dict(zip(names, samples.observations.T, strict=True))
    reached = samples.next_signals | dict(zip(names, samples.next_observations.T, strict=True))
    spoiled, notes, mended = np.zeros(len(samples), bool), [], {}
    for name in [name for name in left if _is_watched(task, name, set(left))]:
        leaves, reaches = _wild(samples, left[name], reached[name], name in task.wrapped)
        if not (leaves.any() or reaches.any()):
            continue
        spoiled |= leaves | reaches
        begins = leaves & ~samples.follows
        rows = np.flatnonzero(reaches | begins)
        values = np.where(begins, left[name], reached[name])
        notes.append(_note(samples, name, rows, values[rows], samples.steps[rows] + ~begins[rows]))
        sound = np.flatnonzero(~leaves)
        mended[name] = np.interp(np.arange(len(samples)), sound, left[name][sound])
    for name, column in zip(task.command_names, samples.commands.T, strict=True):
        if len(sent := _wild_commands(task, column)):
            spoiled[sent] = True
            notes.append(_note(samples, name, sent, column[sent], samples.steps[sent]))
    if not spoiled.any():
        return samples
    if any(expression.previous_names for expression in task.derived.values()):
        read = read_signals(task, samples)
        wild, tame = (derived_observations(task, samples, r) for r in (read, read | mended))
        tainted = (np.abs(wild - tame) > _TAINT * tame.std(axis=0)).any(axis=1)
        spoiled |= tainted
    kept = samples[~spoiled]
    kept.dropped = {**samples.dropped, WILD: int(spoiled.sum())}
    kept.notes = (*samples.notes, *notes)
    return kept


def _is_watched(task: Task, name: str, held: set[str]) -> bool:
    """Set points and a lidar's nearest range jump by nature. A formula is watched at its source."""
    sources = [source for source in task.inputs_of([name]) if source in task.inputs]
    if not sources or any(task.inputs[s].set_point or task.inputs[s].sector for s in sources):
        return False
    return name in task.inputs or not held.issuperset(sources)


def _largest_ordinary(sizes: Floats) -> float:
    """The size below the first wide gap among the largest; infinite if there is no such gap."""
    some = sizes[:: 1 + len(sizes) // _SAMPLED]
    if len(some := some[some > 0]) < _FEWEST:
        return np.inf
    usual = np.sort(some)[int(_ORDINARY * len(some))]
    if sizes.max() <= _GAP * usual:
        return np.inf
    large = np.sort(sizes[sizes >= usual])
    return float(large[:-1][large[1:] > _GAP * large[:-1]].min(initial=np.inf))


def _wild(samples: Samples, left: Floats, reached: Floats, angle: bool) -> tuple[Bools, Bools]:
    """The transitions that leave a wild state, and those that reach one."""

    def distance(one: Floats, other: Floats) -> Floats:
        sizes = one - other
        np.abs(sizes, out=sizes)
        # Only where it is needed, since wrapping is slow.
        if angle and sizes.max(initial=0) > np.pi:
            far = np.flatnonzero(sizes > np.pi)
            sizes[far] = np.abs(wrap(sizes[far]))
        return np.asarray(sizes)

    leaves, reaches = np.zeros((2, len(left)), bool)
    changes = distance(reached, left)
    if (ordinary := _largest_ordinary(changes)) == np.inf:
        return leaves, reaches
    jumps, begins = np.flatnonzero(changes > ordinary), ~samples.follows
    firsts = np.flatnonzero(np.r_[begins, True])
    # Where a run begins or ends with the jump, no return proves it wild: it must be far out too.
    calm = np.sort(left[changes <= ordinary])
    low, high = calm[len(calm) // 50], calm[-1 - len(calm) // 50]
    reach = max(_GAP * (high - low), ordinary)
    endings, done = [], -1
    for row in jumps.tolist():
        if row <= done:
            continue
        run = np.searchsorted(firsts, row, "right")
        first, end = firsts[run - 1], firsts[run]
        later = np.arange(row + 1, min(row + 1 + _LONGEST, end))
        back = later[distance(reached[later], left[row]) <= ordinary * (1 + later - row)]
        back = back[changes[back] > ordinary]
        if len(back):
            done = back[0]
            reaches[row:done], leaves[row + 1 : done + 1] = True, True
        elif row - first < _LONGEST and not low - reach <= left[row] <= high + reach:
            leaves[first : row + 1], reaches[first:row] = True, True
        elif end - row <= _LONGEST and not low - reach <= reached[row] <= high + reach:
            reaches[row:end], leaves[row + 1 : end] = True, True
            endings += [row] * bool(samples.terminated[row])
    # What ends most episodes, again and again, is an impact and no fault.
    if len(endings) > max(1, samples.terminated.sum() / 2):
        reaches[endings] = False
    return leaves, reaches


def _wild_commands(task: Task, column: Floats) -> Ints:
    """Commands may jump as they please, so only one far beyond all others is wild."""
    allowed = np.abs([task.actions.low, task.actions.high]).max()
    if max(column.max(), -column.min()) <= _GAP * allowed:
        return np.zeros(0, int)
    return np.flatnonzero(np.abs(column) > _largest_ordinary(np.maximum(np.abs(column), allowed)))


def _note(samples: Samples, name: str, rows: Ints, values: Floats, steps: Ints) -> str:
    places = []
    for row, value, step in zip(rows[:_NAMED], values, steps, strict=False):
        own = samples.origins == samples.origins[row]
        episode = len(np.unique(samples.episodes[: row + 1][own[: row + 1]])) - 1
        source = f" of {samples.sources[samples.origins[row]]}" if samples.sources else ""
        places.append(f"{value:.6g} at step {step} of episode {episode}{source}")
    more = f", and {len(rows) - _NAMED} more" * (len(rows) > _NAMED)
    return f"'{name}' has a wild reading, which is left out: {'; '.join(places)}{more}"
