"""An explorer for a robot with a lidar, which seeks what it has not seen (Yamauchi, 1997)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra

from bagpilot.errors import BagpilotError
from bagpilot.policy.agents import Agent
from bagpilot.policy.hierarchy.driver import STOP, Driver, cell_costs
from bagpilot.policy.hierarchy.graph import NEIGHBOURS, grid_graph, grid_links, trace
from bagpilot.policy.hierarchy.mapping import (
    CELL,
    REACH,
    Box,
    OccupancyGrid,
    Raster,
    box_around,
    clearance_of,
    corner_of,
    near_frontier,
    widened,
)
from bagpilot.policy.hierarchy.robot import Robot, View
from bagpilot.task.settings.hierarchy import HierarchySettings
from bagpilot.task.task import Task

_REVIEW = 2.0  # seconds between looks at the map
_TURN_COST = 0.3  # metres for each radian, which keeps it from dithering between two frontiers
# In metres:
_SEARCHES = (5.0, 12.0, 30.0, math.inf)  # how far around to look, the nearest first
_SHUNNED = 0.7  # around a target, until its turn comes
_ARRIVED = 0.1


class FrontierExplorer(Agent):
    """Maps as it goes, and drives to the nearest edge of the unknown until none is left.

    Then it visits each position that the task observes as `NAME_x` and `NAME_y`. Until then it
    keeps away from them, since a reward there may end the episode.
    """

    def __init__(self, task: Task, settings: Any, rng: np.random.Generator) -> None:
        learner = task.spec.learner
        if not isinstance(learner, HierarchySettings):
            learner = HierarchySettings(algorithm="the explorer frontier")
        self._robot = robot = Robot.of(task, learner)
        if not robot.sectors:
            raise BagpilotError(
                "the explorer frontier needs sectors of a scan among the observations. Without a "
                "lidar, drive the robot yourself and record that"
            )
        names = task.observation_names
        pairs = [
            (at, names.index(f"{name[:-1]}y"))
            for at, name in enumerate(names)
            if name.endswith("_x") and f"{name[:-1]}y" in names
        ]
        self._pairs = [pair for pair in pairs if pair != robot.position]
        # One visit may make another pay, in whichever order they are listed.
        self._visits = self._pairs * len(self._pairs)
        self._grid, self._driver = OccupancyGrid(robot), Driver(robot)
        self._clearance, self._frontier = Raster(CELL, np.float32), Raster(CELL, bool)
        self._visited, self._impassable = Raster(CELL, bool), Raster(CELL, bool)
        self._driven = Raster(CELL, bool)
        self._exploring, self._review_in = True, 0.0
        self._yaw: float | None = None

    def act(self, observation: Sequence[float]) -> Sequence[float]:
        view, driver = self._robot.view(np.array(observation, float)), self._driver
        turned = 0.0 if self._yaw is None else math.remainder(view.yaw - self._yaw, math.tau)
        self._yaw = view.yaw
        self._grid.add(view, turned)
        self._visited[box_around(view.position, 0.2)][:] = True
        self._driven[box_around(view.position, 0)][:] = True
        targets = {
            pair: complex(observation[pair[0]], observation[pair[1]]) for pair in self._pairs
        }

        self._review_in -= self._robot.period
        lost = (
            driver.advance(view.position) > 0.5 or abs(driver.path[-1] - view.position) < _ARRIVED
        )
        if not self.finished and driver.is_stuck(view.position):
            for point in driver.path[1:5]:
                self._impassable[box_around(point, CELL)][:] = True
            if not self._exploring:
                del self._visits[:1]
            lost = True
        if not self.finished and (lost or self._review_in <= 0):
            self._review(view)
            if lost or not self._is_worth_following():
                self._choose(view, targets)
        if self.finished:
            return STOP
        wary = any(abs(target - view.position) < 2 * _SHUNNED for target in targets.values())
        return driver.command(view, 0.4) if wary else driver.command(view)

    def _review(self, view: View) -> None:
        """Bring clearances and frontiers up to date, as far as the latest scans reached."""
        self._review_in = _REVIEW
        box = box_around(view.position, REACH + _REVIEW * self._robot.speed)
        rim = math.ceil((self._robot.radius + 1) / CELL)  # so that what lies beyond is known too
        evidence = self._grid.evidence(widened(box, rim))
        self._clearance[box][:] = clearance_of(evidence < 0)[rim:-rim, rim:-rim]
        self._frontier[box][:] = near_frontier(evidence, self._robot.radius)[rim:-rim, rim:-rim]

    def _is_worth_following(self) -> bool:
        path = self._driver.path
        if self._exploring and not self._frontier[box_around(path[-1], 0)].any():
            return False
        room = [self._clearance[box_around(point, 0)].item() for point in path[1:25]]
        return min(room, default=math.inf) >= self._robot.radius - CELL / 2

    def _choose(self, view: View, targets: dict[tuple[int, int], complex]) -> None:
        assert self._grid.box is not None
        whole = self._grid.box
        for metres in _SEARCHES if self._exploring else ():
            near = whole if metres == math.inf else box_around(view.position, metres)
            box = (
                *(max(near[0], whole[0]), min(near[1], whole[1])),
                *(max(near[2], whole[2]), min(near[3], whole[3])),
            )
            if self._plan(view, box, list(targets.values()), None):
                return
            if box == whole:
                break
        self._exploring = False
        while self._visits:
            target = targets[self._visits[0]]
            others = [other for other in targets.values() if other != target]
            if abs(target - view.position) >= _ARRIVED and self._plan(view, whole, others, target):
                return
            del self._visits[0]
        self.finished = True

    def _plan(self, view: View, box: Box, shunned: list[complex], target: complex | None) -> bool:
        """Give the driver a path within the box, to the target or else the nearest frontier."""
        costs = cell_costs(self._clearance[box], self._robot.radius, self._driven[box])
        passable = (costs < np.inf) & ~self._impassable[box]
        rows, columns = np.nonzero(passable)
        places = corner_of(box) + CELL * (columns + 0.5 + 1j * (rows + 0.5))
        costs = costs[passable]
        if target is None:
            wanted = (self._frontier[box] & ~self._visited[box])[passable]
        else:
            wanted = np.abs(places - target) < 3 * CELL
        for point in shunned:
            nearness = np.maximum(1 - np.abs(places - point) / _SHUNNED, 0)
            costs = costs * (1 + 200 * nearness**2)
            wanted &= (nearness < 0.3) | (target is not None)
        if not wanted.any():
            return False
        graph = grid_graph(places, grid_links(passable, NEIGHBOURS), costs)
        start = int(np.abs(places - view.position).argmin())
        totals, previous = dijkstra(graph.matrix(), indices=start, return_predecessors=True)
        ends = np.flatnonzero(wanted & (totals < np.inf))
        if not len(ends):
            return False
        if target is None:
            turns = np.abs(np.angle(view.from_map(places[ends])))
            end = ends[(totals[ends] + _TURN_COST * turns).argmin()]
            self._driver.path = places[trace(previous, end)]
        else:
            end = ends[np.abs(places[ends] - target).argmin()]
            self._driver.path = np.append(places[trace(previous, end)], target)
        return True
