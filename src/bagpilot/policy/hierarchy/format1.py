"""Reads and runs the hierarchical policies of format 1, with a table for all pairs of places."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from bagpilot.arrays import Floats, Ints
from bagpilot.markers import Marker
from bagpilot.policy.agents import Agent
from bagpilot.policy.base import Arrays, Policy, PolicyInfo
from bagpilot.policy.hierarchy.events import EventPolicy, Layout, check_indices
from bagpilot.task.settings.base import parse


@dataclass(frozen=True)
class Tables:
    """What was found and learned. Lower goals are places, then regions."""

    places: Floats  # place: its position
    regions: Ints  # place: its region
    centres: Ints  # region: the place at its heart
    doorways: Ints  # pairs of places
    decision_graph: Floats  # place: its density and distance; no rows after K-means
    moves: Floats  # action: its usual displacement
    lower: NDArray[np.float32]  # goal, place, action: the cost of getting there
    upper: Floats  # event, region of its target, place, subgoal (regions, then target): the value


class TabularHierarchy(EventPolicy):
    """One table chooses a subgoal, and another the moves that reach it."""

    kind = "hierarchy"

    def __init__(self, info: PolicyInfo, layout: Layout, tables: Tables) -> None:
        self.info, self.layout, self.tables = info, layout, tables

    def start(self) -> "_TableAgent":
        return _TableAgent(self)

    def region_of(self, points: ArrayLike) -> Ints:
        places = self.tables.places
        gaps, nearest = KDTree(places).query(np.asarray(points, float), p=np.inf)
        return np.where(gaps <= self.layout.step / 2, self.tables.regions[nearest], -1)

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.layout.model_dump(mode="json"), dict(vars(self.tables))

    @classmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> Policy:
        layout = parse(Layout, settings)
        tables = Tables(**{field.name: arrays[field.name] for field in fields(Tables)})
        places, regions = len(tables.places), len(tables.centres)
        actions = len(info.contract.actions)
        shapes = {
            "places": (places, 2),
            "regions": (places,),
            "centres": (regions,),
            "doorways": (len(tables.doorways), 2),
            "decision_graph": (len(tables.decision_graph) and places, 2),
            "moves": (actions, 2),
            "lower": (places + regions, places, actions),
            "upper": (len(layout.events), regions, places, regions + 1),
        }
        for name, shape in shapes.items():
            if arrays[name].shape != shape or not places * actions:
                raise ValueError(f"'{name}' does not fit its other tables")
        layout.check(len(info.contract.observations))
        check_indices(tables.regions, regions)
        check_indices(tables.centres, places)
        check_indices(tables.doorways, places)
        return cls(info, layout, tables)


class _TableAgent(Agent):
    """Keeps a subgoal until it is attained or a flag changes."""

    def __init__(self, policy: TabularHierarchy) -> None:
        self._policy, self._layout, self._tables = policy, policy.layout, policy.tables
        self._flags: list[float] | None = None
        self._tries: Counter[tuple[float, ...]] = Counter()
        self._aim: Floats | None = None
        # The subgoal: the region to enter on the way to the event's target, or None for the target.
        self.event = policy.layout.events[0]
        self.region: int | None = None

    def act(self, observation: Sequence[float]) -> int:
        layout, tables = self._layout, self._tables
        seen = self._policy.checked(observation)
        here = seen[list(layout.position)]
        place = self._nearest(here)
        flags = [observation[column] for column in layout.flags]
        if flags != self._flags or tables.regions[place] == self.region:
            self._choose_subgoal(seen, place, flags)

        offset = np.round((here - tables.places[place]) / layout.step).tolist()
        costs = self._costs(here, place, any(offset), self.event.target(seen)).tolist()
        # A move that brought the robot back here costs more each time, so that a wall or an
        # obstacle that the recording did not show cannot hold it for ever.
        tries = [(place, *offset, action) for action in range(len(costs))]
        action = min(range(len(costs)), key=lambda a: costs[a] + self._tries[tries[a]])
        self._tries[tries[action]] += 1
        return action

    def markers(self) -> list[Marker]:
        if self._aim is None:
            return []
        size = 0.9 * self._layout.step
        point = (float(self._aim[0]), float(self._aim[1]), size / 2)
        return [Marker("subgoal", "sphere", (point,), (size, size, size), (0.1, 0.8, 0.3, 0.5))]

    def _choose_subgoal(self, seen: Floats, place: int, flags: list[float]) -> None:
        tables, events = self._tables, self._layout.events
        # Flags that the recording never showed are taken for the most similar that it did.
        misfits = [math.dist(event.before, flags) for event in events]
        values = {
            index: tables.upper[index, tables.regions[self._nearest(event.target(seen))], place]
            for index, event in enumerate(events)
            if misfits[index] == min(misfits)
        }
        best = max(values, key=lambda index: values[index].max())
        subgoal = int(values[best].argmax())
        self.event, self.region = events[best], subgoal if subgoal < len(tables.centres) else None
        self._flags = flags
        self._tries.clear()

    def _costs(self, here: Floats, place: int, astray: bool, target: Floats) -> Any:
        """The cost of each action, in moves. Off the recorded places, go as the crow flies."""
        tables, step = self._tables, self._layout.step
        if self.region is None:
            goal, self._aim = self._nearest(target), target
            if math.dist(here, target) < math.dist(tables.places[goal], target) + step / 4:
                return np.hypot(*(here + tables.moves - target).T) / step
        else:
            goal = len(tables.places) + self.region
            self._aim = tables.places[tables.centres[self.region]]
        if astray:
            return np.hypot(*(here + tables.moves - tables.places[place]).T) / step
        return tables.lower[goal, place]

    def _nearest(self, position: Floats) -> int:
        return int(np.hypot(*(self._tables.places - position).T).argmin())
