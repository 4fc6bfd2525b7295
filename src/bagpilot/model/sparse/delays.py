"""How long each command takes to act."""

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model import constants
from bagpilot.model.series import Series
from bagpilot.model.sparse.memory import COMMAND, Memory


def delay_windows(series: Series, rows: Ints) -> list[set[int]]:
    """For each value of the command, the ages at which the equations may read it.

    A few in a row for each output, where they best add to a linear regression on the outputs'
    past. With all ages on offer, a fit would patch its faults with stray ones.
    """
    rows = rows[~series.last[rows]]
    count, width, size = len(series.names), len(series.rest), constants.DELAY_WINDOW
    latest = int(min(np.median(series.age + series.remaining) // 4, constants.MAX_DELAY))
    order = int(np.clip(len(rows) // (20 * count), 1, constants.MAX_ORDER))
    memory = Memory(count, width, order, latest + size - 1, ())
    table = np.hstack(
        [memory.measured(series, rows, np.zeros((count, count))), series.changes[rows]]
    )
    table -= table.mean(axis=0)
    table /= np.linalg.norm(table, axis=0) + 1e-300
    gram = table.T @ table + 1e-10 * np.eye(table.shape[1])
    targets = np.arange(-count, 0)

    def costs(delays: list[int]) -> Floats:
        used = np.array(
            [
                place
                for v, place in memory.places.items()
                if v.kind != COMMAND or 0 <= v.age - delays[v.column] < size
            ]
        )
        moments = gram[np.ix_(used, targets)]
        left = 1 - (moments * np.linalg.solve(gram[np.ix_(used, used)], moments)).sum(axis=0)
        return np.asarray(len(rows) * np.log(np.maximum(left, constants.NOISE_FLOOR**2)))

    delays, windows = [0] * width, [set[int]() for _ in range(width)]
    for column in range(width):
        tried = [[*delays[:column], age, *delays[column + 1 :]] for age in range(latest + 1)]
        table = np.array([costs(each) for each in tried])
        # The earliest that is nearly the best: an early age costs less than a missed one.
        slack = np.log(len(rows)) * size + 0.1 * (np.median(table, axis=0) - table.min(axis=0))
        ages = (table <= table.min(axis=0) + slack).argmax(axis=0)
        windows[column] = {age + extra for age in ages.tolist() for extra in range(size + 1)}
        delays[column] = int(table.sum(axis=1).argmin())
    return windows
