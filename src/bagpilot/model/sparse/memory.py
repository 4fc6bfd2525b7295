"""The state of the equations: what they remember of outputs and commands, and in which place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.series import Series
from bagpilot.model.sparse.kernels import low_pass

OUTPUT, CHANGE, LOAD, COMMAND, LAGGED = range(5)


class Variable(NamedTuple):
    """An output; its change, or a command, `age` periods ago; or a command through a lag.

    A first-order lag, of the time constant `age`, stands for a motor's current or a hidden tank.
    """

    kind: int
    column: int
    age: float = 0


@dataclass(frozen=True)
class Memory:
    """The outputs, their last `order - 1` changes, the command and `delays` before it, and lags.

    With `loads`, each output's change has a constant of its own in each episode, as a weight on the
    robot, a slope, a room's temperature or a gyro's bias would give it.
    """

    outputs: int
    width: int
    order: int
    delays: int
    lags: tuple[float, ...]
    loads: bool = False

    def reduced_to(self, variables: Iterable[Variable]) -> Memory:
        """The least that holds these."""
        used = set(variables)
        changes, commands, lags = (
            {v.age for v in used if v.kind == kind} for kind in (CHANGE, COMMAND, LAGGED)
        )
        order, delays = int(max(changes, default=0)) + 1, int(max(commands, default=0))
        return Memory(self.outputs, self.width, order, delays, tuple(sorted(lags)), self.loads)

    @property
    def hidden(self) -> int:
        """How many entries, from the first on, a filter has to estimate."""
        return self.outputs * (self.order + self.loads)

    @property
    def moving(self) -> int:
        """How many of those are no loads."""
        return self.outputs * self.order

    @cached_property
    def places(self) -> dict[Variable, int]:
        ages: dict[int, Sequence[float]] = {
            OUTPUT: [0],
            CHANGE: range(1, self.order),
            LOAD: [0] * self.loads,
            COMMAND: range(self.delays + 1),
            LAGGED: self.lags,
        }
        variables = [
            Variable(kind, column, age)
            for kind in ages
            for age in ages[kind]
            for column in range(self.outputs if kind < COMMAND else self.width)
        ]
        return {variable: place for place, variable in enumerate(variables)}

    @cached_property
    def decays(self) -> Floats:
        """What a period leaves of each lagged command's distance from its command."""
        return np.repeat(np.exp(-1 / np.array(self.lags, float)), self.width)

    def at_rest(self, outputs: Floats, rates: Floats, command: Floats) -> Floats:
        """States after a long `command`. The changes were `outputs @ rates`; loads are undrawn."""
        held = np.tile(command, (len(outputs), 1 + self.delays + len(self.lags)))
        return np.hstack(
            [outputs, *[outputs @ rates] * (self.order - 1), *[outputs * np.nan] * self.loads, held]
        )

    def measured(self, series: Series, rows: Ints, rates: Floats, sent: bool = True) -> Floats:
        """The states at `rows`, as read. With `sent` they hold each row's own command already."""
        outputs, age = series.outputs[rows], series.age[rows]
        before = series.outputs[rows - age] @ rates
        changes = [
            np.where((age >= lag)[:, None], series.changes[np.maximum(rows - lag, 0)], before)
            for lag in range(1, self.order)
        ]
        commands = [
            series.earlier_commands(lag + (not sent), rows) for lag in range(self.delays + 1)
        ]
        lagged = [_lagged(series, rows, np.exp(-1 / lag), sent) for lag in self.lags]
        return np.hstack([outputs, *changes, *[0 * outputs] * self.loads, *commands, *lagged])


def rates_of(series: Series) -> Floats:
    """(outputs, outputs): each output's change by its rate, if another plainly is that."""
    moves = ~series.last
    changes = series.changes[moves]
    means = (series.outputs[moves] + changes / 2) * ~series.wrapped
    overlap, energy = means.T @ changes, np.square(means).sum(axis=0)[:, None] + 1e-300
    explained = overlap**2 / energy / (np.square(changes).sum(axis=0) + 1e-300)
    np.fill_diagonal(explained, 0)
    return np.asarray(overlap / energy * (explained == explained.max(axis=0)) * (explained > 0.7))


def _lagged(series: Series, rows: Ints, decay: float, sent: bool) -> Floats:
    """One filter runs through all runs; what it carried into each is then taken out again."""
    through = np.vstack([np.zeros(len(series.rest)), low_pass(series.commands.T, decay).T])
    begins, taken = rows - series.age[rows], series.age[rows] + sent
    carried = series.earlier_commands(1, begins) - through[begins]
    return np.asarray(through[begins + taken] + carried * decay ** taken[:, None])
