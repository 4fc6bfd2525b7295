"""Which episodes of a recording a policy drove, and did not merely match by chance."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.assess.replay import Replay, replay
from bagpilot.policy.base import Policy
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

_CHANCE = 1e-3  # that a recording by another driver shows such a match
_HELD = 0.02  # the share of steps in which `stop` may have been held instead
# However vague a recording is, the policy itself must come this close, and not only its copies.
_REAL_MISS = 0.25  # of the commands' spread
_LISTED_MISS = 0.2  # of the steps
_SHOWS_DRIVER = 10  # agreeing steps that show who began an episode
_CHUNK = 1_000_000  # numbers observed
_HEAD = 200  # steps


class Drive(NamedTuple):
    """The part of an episode that the policy drove."""

    rows: Ints
    taken_over: bool  # by other commands than `stop`
    last: bool  # nothing moved the robot later in the recording


class _Match(NamedTuple):
    begin: int
    end: int
    agreeing: int  # steps
    whole: bool


def recordings(samples: Samples) -> Iterator[tuple[str, Ints]]:
    """Each source's name, and its rows."""
    for origin in np.flatnonzero(np.bincount(samples.origins)):
        name = samples.sources[origin] if samples.sources else "the samples"
        yield name, np.flatnonzero(samples.origins == origin)


def drives(task: Task, policy: Policy, samples: Samples) -> Iterator[Drive]:
    for name, rows in recordings(samples):
        commands = samples.commands[rows]
        firsts = np.flatnonzero(np.diff(samples.episodes[rows], prepend=-1))
        marks = _replayed(task, policy, samples, rows, firsts, name in samples.joined)
        moved = np.flatnonzero((commands != task.rest).any(axis=1))
        for match, episode_end in _recognised(task, commands, marks, firsts):
            last = not len(moved) or moved[-1] < episode_end
            yield Drive(rows[match.begin : match.end], not match.whole, bool(last))


def _replayed(
    task: Task, policy: Policy, samples: Samples, rows: Ints, firsts: Ints, joined: bool
) -> Replay:
    """Of one recording's `rows`. Most episodes are another driver's, which their heads show."""
    lengths = np.diff(firsts, append=len(rows))
    episodes = np.repeat(np.arange(len(firsts)), lengths)
    agrees, held, refutes = np.zeros((3, len(rows)), bool)
    marks = Replay(agrees, held, refutes, np.zeros((len(rows), task.actions.width)))

    def run(chosen: Ints) -> None:
        begins = np.flatnonzero(np.diff(episodes[chosen], prepend=-1))
        chunks = begins * len(task.observation_names) // _CHUNK
        for part in np.split(chosen, begins[np.unique(chunks, return_index=True)[1]])[1:]:
            found = replay(task, policy, samples[rows[part]], joined)
            for mark, values in zip(marks, found, strict=True):
                mark[part] = values

    run(np.flatnonzero(np.arange(len(rows)) - firsts[episodes] < _HEAD))
    run(np.flatnonzero(((lengths > _HEAD) & ~np.logical_or.reduceat(refutes, firsts))[episodes]))
    return marks


def _recognised(
    task: Task, commands: Floats, marks: Replay, firsts: Ints
) -> list[tuple[_Match, int]]:
    """The matches that are no chance, each with the end of its episode."""
    ends = np.r_[firsts[1:], len(commands)]
    refuted = np.logical_or.reduceat(marks.refutes, firsts)
    agreeing = np.add.reduceat(marks.agrees * 1, firsts)

    @cache
    def match(episode: int) -> _Match:
        return _match(task, commands, marks, firsts[episode], ends[episode])

    unrefuted = np.flatnonzero(~refuted & (agreeing > 0)).tolist()
    whole = [episode for episode in unrefuted if match(episode).whole and match(episode).agreeing]
    # Each episode of another driver was a chance to match, so a match must be longer than luck.
    others = np.count_nonzero(refuted)
    needed = np.log(_CHANCE / others) / np.log(_agreement(marks, firsts, ends)) if others else 0
    mostly_own = len(whole) >= 2 * others  # then the matches are no lucky few
    found: list[int] = []
    # Trials come in a row, so that a quick failure is believed for the sake of its neighbours.
    for _, group in groupby(whole, np.cumsum(refuted).__getitem__):
        row = list(group)
        if mostly_own or sum(match(episode).agreeing for episode in row) > needed:
            found += row
    # An episode that the policy began, and another driver took over, must not vanish.
    enough = np.full(len(firsts), max(needed, _SHOWS_DRIVER))
    if found:
        usual = np.median([match(episode).agreeing for episode in found])
        enough[found[0] : found[-1]] = np.clip(usual // 4, 1, _SHOWS_DRIVER)
    found += [
        episode
        for episode in np.flatnonzero(agreeing >= enough).tolist()
        if not match(episode).whole and match(episode).agreeing >= enough[episode]
    ]
    return [(match(episode), int(ends[episode])) for episode in sorted(found)]


def _match(task: Task, commands: Floats, marks: Replay, first: int, end: int) -> _Match:
    """From the end of an idle start to the first command that is not the policy's."""
    agrees, held, refutes = (mark[first:end] for mark in marks[:3])
    length = int(refutes.argmax()) if refutes.any() else len(refutes)
    whole, holds = length == len(refutes), np.flatnonzero(held[:length])
    moving = np.flatnonzero((commands[first : first + length] != task.rest).any(axis=1))
    if not len(moving):
        return _Match(first, first + length, 0 if len(holds) else length, whole)
    begin = holds[holds < moving[0]].max(initial=-1) + 1
    length = holds[holds > moving[-1]].min(initial=length)
    holds = holds[(holds >= begin) & (holds < length)]
    if len(holds) > _HELD * (length - begin) + (length - begin >= _SHOWS_DRIVER):
        whole, length = False, holds[0]
    rows = first + begin + np.flatnonzero(agrees[begin:length])
    commands, miss = commands[rows], marks.miss[rows]
    if not len(rows):
        close = False
    elif task.actions.discrete:
        close = miss.any(axis=1).sum() <= _LISTED_MISS * len(rows) + 1
    else:
        spread = np.abs(commands - commands.mean(axis=0)).mean(axis=0)
        close = (miss.mean(axis=0) <= _REAL_MISS * spread).all()
    return _Match(first + begin, first + length, len(rows) * bool(close), whole)


def _agreement(marks: Replay, firsts: Ints, ends: Ints) -> float:
    """The chance that another driver, having agreed with the policy, does so once more."""
    refuted = np.cumsum(marks.refutes)
    others = refuted > np.repeat(np.r_[0, refuted][firsts], ends - firsts)
    rows = np.flatnonzero(others & ~marks.held)
    agreed = marks.agrees[rows[:-1]] & ~np.isin(rows[:-1], ends - 1)
    again, not_again = ((agreed & mark[rows[1:]]).sum() for mark in marks[:3:2])
    return float((again + 1) / (again + not_again + 2))
