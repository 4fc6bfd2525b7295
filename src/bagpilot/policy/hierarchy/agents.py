"""A hierarchical policy at work: by listed moves, or by speed and turn rate."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.markers import Marker
from bagpilot.policy.agents import Agent
from bagpilot.policy.hierarchy.driver import STOP, Driver, cell_costs
from bagpilot.policy.hierarchy.events import Event
from bagpilot.policy.hierarchy.floor import FreeSpace, Lattice, as_pairs, as_points
from bagpilot.policy.hierarchy.graph import GRID_LENGTHS, Points
from bagpilot.policy.hierarchy.mapping import CELL
from bagpilot.policy.hierarchy.options import Route
from bagpilot.policy.hierarchy.robot import Robot
from bagpilot.task.actions import Action

if TYPE_CHECKING:
    from bagpilot.policy.hierarchy.policy import HierarchicalPolicy

_HORIZON = 20  # moves for which the lower level looks ahead
_RETRY = 3.0  # seconds after which a way that was shut is tried again


class SubgoalAgent(Agent):
    """Pursues one event until a flag changes. What it finds shut, it keeps for the episode."""

    def __init__(self, policy: "HierarchicalPolicy") -> None:
        self.policy, self._options = policy, policy.options
        self._flags: list[float] | None = None
        self.planned: Route | None = None
        self.event = policy.layout.events[0]
        self.position = self.target = complex(math.inf)
        self._planned_for = self.target

    def act(self, observation: Sequence[float]) -> Action:
        layout, seen = self.policy.layout, self.policy.checked(observation)
        self.position = complex(*seen[list(layout.position)])
        if (flags := seen[list(layout.flags)].tolist()) != self._flags:
            self._flags, self.event = flags, self._best_event(seen, flags)
        self.target = complex(*self.event.target(seen))
        if abs(self.target - self._planned_for) > layout.step / 4:
            self._planned_for, self.planned = self.target, None
            self._begin()
        return self._move(seen)

    def route(self) -> Points:
        """The way that is left: place by place at first, then from exit to exit."""
        return self.policy.places[np.concatenate(self.planned) if self.planned else slice(0)]

    def subgoal(self, beyond: float = 0.0) -> tuple[complex, int | None]:
        """The next doorway over `beyond` metres away and the region behind it, or the target."""
        route = self.route()
        regions = self.policy.rooms.at(route)
        doorways = (np.diff(regions) != 0) & (np.abs(route[1:] - self.position) > beyond)
        if not doorways.any():
            return self.target, None
        first = 1 + doorways.argmax()
        return complex(route[first]), int(regions[first])

    def _begin(self) -> None:
        """The target is a new one."""

    def _move(self, seen: Floats) -> Action:
        raise NotImplementedError

    def _nearest(self, point: complex, within: float = math.inf) -> int | None:
        """The nearest place that can be left."""
        gaps, places = self.policy.tree.query(
            [point.real, point.imag], 100, distance_upper_bound=within
        )
        places = places[gaps < math.inf]
        places = places[np.isfinite(self._options.graph.costs[places]).any(axis=1)]
        return int(places[0]) if len(places) else None

    def _plan(self, start: int | None, goal: int | None) -> Route | None:
        """Where no way is left, what was found shut is forgotten: it may have opened."""
        self.planned = None
        if start is not None and goal is not None:
            self.planned = self._options.route(start, goal, _HORIZON * self.policy.layout.step)
        if self.planned is None:
            self._options = self.policy.options
        return self.planned

    def _best_event(self, seen: Floats, flags: list[float]) -> Event:
        """Q-iteration over the events, each discounted by the moves that it takes to get there."""
        layout = self.policy.layout
        events = layout.events
        # Flags that the recording never showed are taken for the most similar that it did.
        misfits = np.array([math.dist(event.before, flags) for event in events])
        due = np.flatnonzero(misfits == misfits.min())
        if len(due) == 1:
            return events[due[0]]
        points = [*(complex(*event.target(seen)) for event in events), self.position]
        places = [self._nearest(point) for point in points]
        # (from an event or else from here, to an event)
        offered = np.array([[not a.final and a.after == b.before for b in events] for a in events])
        offered = np.vstack([offered, misfits == misfits.min()])
        discounts = np.zeros(offered.shape)
        for event, origin in np.argwhere(offered.T):
            if (start := places[origin]) is not None and (goal := places[event]) is not None:
                cost = self._options.cost(start, goal)
                discounts[origin, event] = layout.gamma ** (cost / layout.step)
        rewards, values = np.array([event.reward for event in events]), np.zeros(len(offered))
        for _ in range(len(offered)):
            q = np.where(offered, discounts * (rewards + values[:-1]), -np.inf)
            values = np.where(offered.any(axis=1), q.max(axis=1), 0)
        return events[q[-1].argmax()]


class SteppingAgent(SubgoalAgent):
    """Takes listed moves. One that goes nowhere has met a shut door, or something new."""

    def __init__(self, policy: "HierarchicalPolicy", lattice: Lattice) -> None:
        super().__init__(policy)
        self._moves = as_points(lattice.moves)
        self._tries: Counter[tuple[complex, int]] = Counter()
        self._last: tuple[int, int] | None = None  # the place and action of a move along the route

    def markers(self) -> list[Marker]:
        if self._flags is None:
            return []
        aim, size = self.subgoal()[0], 0.9 * self.policy.layout.step
        point = (aim.real, aim.imag, size / 2)
        return [Marker("subgoal", "sphere", (point,), (size, size, size), (0.1, 0.8, 0.3, 0.5))]

    def _begin(self) -> None:
        self._tries.clear()

    def _move(self, seen: Floats) -> int:
        places, step = self.policy.places, self.policy.layout.step
        place, goal = self.policy.tree.query(as_pairs(np.array([self.position, self.target])))[1]
        last, self._last = self._last, None
        if last and last[0] == place:
            costs = self._options.graph.costs[place].copy()
            costs[last[1]] = np.inf
            self._options, self.planned = self._options.with_costs(np.array([place]), costs), None
        if abs(self.position - self.target) < abs(places[goal] - self.target) + step / 4:
            return self._head_for(self.target)
        if abs(self.position - places[place]) > 0.6 * step:
            return self._head_for(places[place])
        route = self.planned
        if route and len(route.path) > 2 and route.path[1] == place:
            self.planned = route = Route(route.path[1:], route.beyond)
        else:
            route = self._plan(place, goal)
        if route is None or len(route.path) < 2:
            return self._head_for(self.target)
        graph = self._options.graph
        costs = np.where(graph.links[place] == route.path[1], graph.costs[place], np.inf)
        self._last = place, int(costs.argmin())
        return self._last[1]

    def _head_for(self, point: complex) -> int:
        """Off the recorded places, go as the crow flies.

        A move costs more each time that it is tried from here, so no wall holds the robot for ever.
        """
        step = self.policy.layout.step
        offset = (self.position - self.policy.places[0]) / step
        here = complex(round(offset.real), round(offset.imag))
        tries = [self._tries[here, action] for action in range(len(self._moves))]
        action = int((np.abs(self.position + self._moves - point) / step + tries).argmin())
        self._tries[here, action] += 1
        return action


class DrivingAgent(SubgoalAgent):
    """Gives speed and turn rate. It stands still at the target, and while it knows no way there."""

    def __init__(self, policy: "HierarchicalPolicy", floor: FreeSpace, robot: Robot) -> None:
        super().__init__(policy)
        self._robot, self._driver, self._hazards = robot, Driver(robot), as_points(floor.hazards)
        self._off_map = 1.0 if robot.sectors else 0.2  # metres that it ventures from its places
        self._arrived, self._wait = False, 0.0

    def route(self) -> Points:
        if self.planned is None:
            return np.zeros(0, complex)
        return np.append(self._driver.path, self.policy.places[self.planned.beyond])

    def _begin(self) -> None:
        self._driver, self._wait = Driver(self._robot), 0.0

    def _move(self, seen: Floats) -> Sequence[float]:
        view, driver = self._robot.view(seen), self._driver
        self._arrived = abs(self.target - self.position) < (0.15 if self._arrived else 0.05)
        self._wait -= self._robot.period
        if self._arrived or self._wait > 0:
            return STOP
        astray = driver.advance(self.position) > (0.5 if len(driver.path) > 2 else self._off_map)
        if self.planned and not astray and driver.is_as_near_as_it_gets(view):
            return STOP
        if self.planned and driver.is_stuck(self.position):
            self._avoid(driver.path[2:4])
        elif astray or (self.planned and len(self.planned.beyond) and len(driver.path) < 20):
            self.planned = None
        if (self.planned or self._find_way()) and driver.is_obstructed(view):
            self._avoid(view.in_map(view.points[np.abs(view.points) < 2.5]))
            if self.planned is None:
                self._find_way()
        if self.planned is None:
            self._wait = _RETRY
            return STOP
        wary = np.abs(self._hazards - self.position).min(initial=math.inf) < 1.5
        return driver.command(view, 0.3) if wary else driver.command(view)

    def _find_way(self) -> bool:
        start, goal = (self._nearest(end, self._off_map) for end in (self.position, self.target))
        if route := self._plan(start, goal):
            last = [] if len(route.beyond) else [self.target]
            self._driver.path = np.append(self.policy.places[route.path], last)
        return route is not None

    def _avoid(self, obstacles: Points) -> None:
        """Add what is new among those points to the map, and drop the route if a place is lost."""
        tree, radius = self.policy.tree, self._robot.radius
        obstacles = obstacles[tree.query(as_pairs(obstacles))[0] < radius]
        around = tree.query_ball_point(as_pairs(obstacles), radius + CELL)
        places: Ints = np.unique(np.concatenate([[], *around])).astype(int)
        gaps = np.abs(self.policy.places[places, None] - obstacles).min(axis=1, initial=math.inf)
        known = self._options.graph.costs[places]
        costs = np.maximum(known, cell_costs(gaps + CELL / 2, radius)[:, None] * GRID_LENGTHS)
        if np.isinf(costs).sum() > np.isinf(known).sum():
            self._options, self.planned = self._options.with_costs(places, costs), None
