"""Choosing terms: a quick shortlist, then stepwise regression on exact normal equations."""

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints

_INDEPENDENT = 1e-8  # the share of a column's energy that the others must leave


def shortlist(
    values: Floats,
    squares: Floats,
    used: Floats,
    weights: Floats,
    target: Floats,
    prices: Floats,
    most: int,
) -> list[int]:
    """The (candidates, rows) `values` that best explain `target` beside the (some, rows) `used`.

    Orthogonal least squares. `weights` scales each row of the regressors, not of the target.
    `squares` are those of `values`.
    """
    basis = np.linalg.qr((used * weights).T)[0]
    target = target - basis @ (basis.T @ target)
    projected = values @ (np.column_stack([basis, target]) * weights[:, None])
    energy = squares @ weights**2
    overlap, length = projected[:, -1], energy - np.square(projected[:, :-1]).sum(axis=1)
    error = target @ target + 1e-300
    picks: list[int] = []
    while len(picks) < most:
        gain = np.where(length > _INDEPENDENT * energy, overlap**2 / np.maximum(length, 1e-300), 0)
        evidence = len(target) * np.log(error / np.maximum(error - gain, 1e-6 * error))
        best = int(np.argmax(evidence - prices))
        if evidence[best] <= prices[best]:
            break
        direction = values[best] * weights
        direction -= basis @ (basis.T @ direction)
        direction /= np.linalg.norm(direction)
        basis, along = np.column_stack([basis, direction]), values @ (direction * weights)
        overlap, length = overlap - along * (direction @ target), length - along**2
        error = max(error - gain[best], 1e-6 * error)
        picks.append(best)
    return picks


def stepwise(gram: Floats, moments: Floats, costs: Floats, groups: Ints, fees: Floats) -> Bools:
    """The columns that make the sum of squares, plus their `costs` and their groups' `fees`, least.

    All go in first, since some show their worth only together. Of equals, the earlier stay.
    """
    scale = np.diag(gram) ** -0.5
    table = np.column_stack([gram * np.outer(scale, scale), moments * scale])
    inside = np.zeros(len(gram), bool)

    def sweep(column: int) -> None:
        pivot, line, across = table[column, column], table[column].copy(), table[:, column].copy()
        table[:] -= np.outer(across / pivot, line)
        table[column], table[:, column] = line / pivot, -across / pivot
        table[column, column] = 1 / pivot
        inside[column] = not inside[column]

    def best_move() -> list[int]:
        pivots, sizes = np.diag(table), np.bincount(groups[inside], minlength=len(fees))
        worth = table[:, -1] ** 2 / np.maximum(pivots, _INDEPENDENT) * (pivots > _INDEPENDENT)
        price = costs + fees[groups] * (sizes[groups] == inside)
        profit = np.where(inside, price - worth, worth - price)
        if profit.max() > 0:
            return [int(profit.argmax())]
        # Where the outputs' noises go together, so do their terms: none can leave alone.
        best, move = 0.0, []
        for group in np.flatnonzero(sizes > 1):
            own = np.flatnonzero(inside & (groups == group))
            loss = table[own, -1] @ np.linalg.solve(table[np.ix_(own, own)], table[own, -1])
            if (saved := costs[own].sum() + fees[group] - loss) > best:
                best, move = saved, own.tolist()
        return move

    for column in range(len(gram)):
        if table[column, column] > _INDEPENDENT:
            sweep(column)
    for _ in range(4 * len(gram)):
        if not (move := best_move()):
            break
        for column in move:
            sweep(column)
    return inside
