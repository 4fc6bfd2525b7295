"""A recording as a model is fitted to it: a row for each state, in order."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.constants import HELD_OUT_EVERY, PIECES, STRETCH
from bagpilot.model.outputs import Outputs, shortest
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

_BY_ROW = ("outputs", "commands", "set_points", "steps", "transitions", "origins", "pieces")


@dataclass(frozen=True)
class Series:
    """Runs of states without a gap. A run of n transitions has n + 1 rows."""

    outputs: Floats  # (rows, outputs), as measured
    commands: Floats  # (rows, width): sent from this state on; a run's last row repeats
    set_points: Floats  # (rows, set points); NaN where they were not recorded
    first: Bools  # where a run begins
    steps: Ints  # each state's number in its episode; before state 0 the command was `rest`
    transitions: Ints  # the row of the samples that leaves this state, or else reaches it
    origins: Ints  # into the samples' `sources`
    pieces: Ints  # episodes or stretches of them, whose errors count as independent
    names: tuple[str, ...]
    command_names: tuple[str, ...]
    wrapped: Bools  # (outputs,): angles
    period: float
    rest: Floats  # (width,)

    @classmethod
    def of(cls, task: Task, samples: Samples, outputs: Outputs) -> Series:
        """Lay out samples that hold their commands."""
        left, reached = samples.columns(task)
        begins = ~samples.follows
        ends = np.flatnonzero(np.r_[begins[1:], True])

        def by_state(of_left: Any, of_reached: Any) -> Any:
            return np.insert(of_left, ends + 1, of_reached[ends], axis=0)

        absent = np.full(len(samples), np.nan)
        set_points = [
            by_state(left.get(name, absent), reached.get(name, absent)) for name in task.set_points
        ]
        index = np.arange(len(samples))
        age = index - np.maximum.accumulate(index * begins)
        pieces = np.cumsum(age % min(max(len(samples) // PIECES, 1), STRETCH) == 0) - 1
        if begins.sum() >= PIECES / 2 and age.max() < len(samples) / HELD_OUT_EVERY:
            pieces = np.cumsum(begins) - 1
        return cls(
            by_state(outputs.of(left), outputs.of(reached)),
            by_state(samples.commands, samples.commands),
            np.array(set_points).reshape(-1, len(samples) + len(ends)).T,
            by_state(begins, np.zeros_like(begins)),
            by_state(samples.steps, samples.steps + 1),
            by_state(index, index),
            by_state(samples.origins, samples.origins),
            by_state(pieces, pieces),
            outputs.names,
            task.command_names,
            outputs.wrapped,
            task.period,
            np.array(task.rest, float),
        )

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, kept: Bools) -> Series:
        """The marked rows. A run begins after each gap."""
        first = self.first | ~np.roll(kept, 1)
        columns = {name: getattr(self, name)[kept] for name in _BY_ROW}
        return replace(self, first=first[kept], **columns)

    def joined(self, other: Series) -> Series:
        names = (*_BY_ROW, "first")
        columns: dict[str, Any] = {
            n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in names
        }
        return replace(self, **columns)

    def spread_out(self, most: int) -> Bools:
        """Marks at most about so many rows, in evenly spread stretches."""
        stretch, share = np.arange(len(self)) // min(STRETCH, most // 4 + 1), most / len(self)
        return np.asarray(stretch * share % 1 < share)

    def thinned(self, most: int) -> Series:
        return self if len(self) <= most else self[self.spread_out(most)]

    @cached_property
    def last(self) -> Bools:
        """Where a run ends."""
        return np.roll(self.first, -1)

    @cached_property
    def age(self) -> Ints:
        """How many rows of its run come before each."""
        rows = np.arange(len(self))
        return np.asarray(rows - np.maximum.accumulate(rows * self.first))

    @cached_property
    def remaining(self) -> Ints:
        """How many rows of its run come after each."""
        return np.asarray(
            np.flatnonzero(self.last)[np.cumsum(self.first) - 1] - np.arange(len(self))
        )

    @cached_property
    def held_out(self) -> Bools:
        """The rows that a structure is judged on."""
        return np.asarray(self.pieces % HELD_OUT_EVERY == HELD_OUT_EVERY // 2)

    @cached_property
    def changes(self) -> Floats:
        """(rows, outputs): from each state to the next; zero in a run's last row."""
        changes = self.difference(np.roll(self.outputs, -1, axis=0), self.outputs)
        return np.asarray(changes * ~self.last[:, None])

    def difference(self, outputs: Floats, origins: Floats) -> Floats:
        """`outputs - origins`, the short way round for angles."""
        difference = outputs - origins
        difference[..., self.wrapped] = shortest(difference[..., self.wrapped])
        return difference

    def earlier_commands(self, lag: int, rows: Ints | None = None) -> Floats:
        """(rows, width): what was sent `lag` periods before. Before a gap, what came after it."""
        rows = np.arange(len(self)) if rows is None else rows
        earlier = self.commands[rows - np.minimum(lag, self.age[rows])]
        rested = (self.steps[rows] < lag) & ~self._under_way[rows]
        return np.where(rested[:, None], self.rest, earlier)

    @cached_property
    def _under_way(self) -> Bools:
        """Runs of a log that was begun late: no command ever jumps as their first would have."""
        jumps = np.abs(np.diff(self.commands, axis=0))[~self.first[1:]].max(axis=0, initial=0)
        late = (np.abs(self.commands[self.first] - self.rest) > 2 * jumps) & (jumps > 0)
        return np.asarray(late.any(axis=1)[np.cumsum(self.first) - 1])
