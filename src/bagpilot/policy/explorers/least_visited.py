"""An explorer for compass moves that heads for the places it has seen least."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.policy.agents import Agent
from bagpilot.task.behaviours.compass import compass_of
from bagpilot.task.task import Task

Cell = tuple[int, int]


class LeastVisitedExplorer(Agent):
    """Takes the shortest known way to a cell that it has not yet visited.

    It has no map: a wall is a cell that it failed to enter. Visits are forgotten when `has_key`
    changes, since any cell may then hold something new, and when no unvisited cell is left.
    """

    def __init__(self, task: Task, settings: Any, rng: np.random.Generator) -> None:
        self._size = compass_of(task, "the explorer least_visited").cell
        names = task.observation_names
        if "x" not in names or "y" not in names:
            raise BagpilotError("the explorer least_visited needs the observations x and y")
        self._x, self._y = names.index("x"), names.index("y")
        self._flag = names.index("has_key") if "has_key" in names else None
        self._steps = [(round(east), round(north)) for east, north in task.actions.table.tolist()]
        self._rng = rng
        self._visited: set[Cell] = set()
        self._walls: set[Cell] = set()
        self._left: Cell | None = None
        self._aim = (0, 0)
        self._holding = 0.0

    def act(self, observation: Sequence[float]) -> int:
        here = (round(observation[self._x] / self._size), round(observation[self._y] / self._size))
        if here == self._left:
            self._walls.add(self._aim)
        self._walls.discard(here)
        if self._flag is not None and observation[self._flag] != self._holding:
            self._holding = observation[self._flag]
            self._visited.clear()
        self._visited.add(here)
        order = self._rng.permutation(len(self._steps)).tolist()
        action = self._towards_unvisited(here, order)
        if action is None:
            action, self._visited = order[0], {here}
        east, north = self._steps[action]
        self._left, self._aim = here, (here[0] + east, here[1] + north)
        return action

    def _towards_unvisited(self, here: Cell, order: list[int]) -> int | None:
        """Search breadth first, trying the actions in that order."""
        seen, frontier = {here}, list[tuple[Cell, int | None]]([(here, None)])
        for (x, y), first in frontier:
            for action in order:
                cell = (x + self._steps[action][0], y + self._steps[action][1])
                if cell in seen or cell in self._walls:
                    continue
                if cell not in self._visited:
                    return action if first is None else first
                seen.add(cell)
                frontier.append((cell, action if first is None else first))
        return None
