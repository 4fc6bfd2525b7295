"""How long each command takes to act, by plain regressions.

With every age and every lag on offer, a fit would patch its faults with stray ones.
"""

from collections.abc import Iterable

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse.memory import CHANGE, COMMAND, LAGGED, OUTPUT, Memory, Variable


def command_variables(series: Series, rows: Ints) -> list[Variable]:
    """For each value of the command: a few ages in a row for each output, and the best lag."""
    rows = rows[~series.last[rows]]
    count, width, size = len(series.names), len(series.rest), constants.DELAY_WINDOW
    slowest = np.median(series.age + series.remaining) / 4
    latest = int(min(slowest, constants.MAX_DELAY))
    order = int(np.clip(len(rows) // (20 * count), 1, constants.MAX_ORDER))
    lags = tuple(lag for lag in constants.LAGS if lag <= slowest)
    memory = Memory(count, width, order, latest + size, lags)
    regressions = _Regressions(series, rows, memory)
    levels, changes = ([v for v in memory.places if v.kind == kind] for kind in (OUTPUT, CHANGE))

    def window(column: int, delay: int) -> list[Variable]:
        return [Variable(COMMAND, column, delay + age) for age in range(size)]

    best, found = [window(column, 0) for column in range(width)], []
    for column in range(width):
        others = [v for own in best for v in own if v.column != column]
        tried = [window(column, delay) for delay in range(latest + 1)]
        costs = np.array([regressions.costs([*levels, *changes, *others, *own]) for own in tried])
        # The earliest that is nearly the best: an early age costs less than a missed one.
        slack = np.log(len(rows)) * size + 0.1 * (np.median(costs, axis=0) - costs.min(axis=0))
        delays = (costs <= costs.min(axis=0) + slack).argmax(axis=0).tolist()
        found += [v for delay in delays for v in window(column, delay) + window(column, delay + 1)]
        best[column] = tried[costs.sum(axis=1).argmin()]
    for column in range(width if lags else 0):
        lagged = [Variable(LAGGED, column, lag) for lag in lags]
        found.append(min(lagged, key=lambda v: regressions.costs([*levels, *found, v]).sum()))
    return sorted(set(found))


class _Regressions:
    """Of the outputs' changes on any of a memory's variables."""

    def __init__(self, series: Series, rows: Ints, memory: Memory) -> None:
        states = memory.measured(series, rows, np.zeros((memory.outputs, memory.outputs)))
        table = np.hstack([states, series.changes[rows]])
        table -= table.mean(axis=0)
        table /= np.linalg.norm(table, axis=0) + 1e-300
        self._gram = table.T @ table + 1e-10 * np.eye(table.shape[1])
        self._memory, self._rows = memory, len(rows)

    def costs(self, variables: Iterable[Variable]) -> Floats:
        """(outputs,): twice the negative log likelihood."""
        used = sorted({self._memory.places[variable] for variable in variables})
        moments = self._gram[used, -self._memory.outputs :]
        left = 1 - (moments * np.linalg.solve(self._gram[used][:, used], moments)).sum(axis=0)
        return np.asarray(self._rows * np.log(np.maximum(left, constants.NOISE_FLOOR**2)))
