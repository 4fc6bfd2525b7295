"""The two-level policy that DPC-HRL learns, and its file."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.spatial import KDTree

from bagpilot.arrays import Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.base import Arrays, Policy, PolicyInfo
from bagpilot.policy.hierarchy.agents import DrivingAgent, SteppingAgent, SubgoalAgent
from bagpilot.policy.hierarchy.coverage import review
from bagpilot.policy.hierarchy.events import EventPolicy, Layout, check_indices
from bagpilot.policy.hierarchy.floor import FreeSpace, Lattice, Rooms, as_pairs, as_points
from bagpilot.policy.hierarchy.graph import NEIGHBOURS, Points, components, means
from bagpilot.policy.hierarchy.options import Options
from bagpilot.policy.hierarchy.robot import Robot
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.base import parse
from bagpilot.task.task import Task


class Settings(Layout):
    """With a `robot` the command is real-valued, and a `step` of driving counts as one move."""

    gamma: Annotated[float, Field(gt=0, lt=1)]
    robot: Robot | None
    by_clearance: bool  # whether that was the density which found the rooms


class HierarchicalPolicy(EventPolicy):
    """Chooses the event to pursue, the doorways on the way to it, and the path through them."""

    kind = "options"
    format = 2
    layout: Settings

    def __init__(
        self,
        info: PolicyInfo,
        layout: Settings,
        rooms: Rooms,
        floor: FreeSpace | Lattice,
        options: Options,
    ) -> None:
        self.info, self.layout = info, layout
        self.rooms, self.floor, self.options = rooms, floor, options
        self.places, self.neighbours = options.graph.positions, options.graph.links
        if isinstance(floor, FreeSpace):
            self.neighbours = self.neighbours[:, :NEIGHBOURS]
        self.tree = KDTree(as_pairs(self.places), balanced_tree=False)

    def start(self) -> SubgoalAgent:
        if isinstance(self.floor, Lattice):
            return SteppingAgent(self, self.floor)
        assert self.layout.robot is not None
        return DrivingAgent(self, self.floor, self.layout.robot)

    def region_of(self, points: ArrayLike) -> Ints:
        pairs = np.asarray(points, float)
        if pairs.shape[-1:] != (2,) and pairs.size:
            raise BagpilotError(f"region_of needs rows of (x, y), not the shape {pairs.shape}")
        return self.rooms.at(as_points(pairs if pairs.size else np.zeros((0, 2))))

    def review(self, task: Task, samples: Samples) -> list[tuple[str, str]]:
        """What the recording covers and what it does not, each with advice or with none."""
        return review(self)

    @cached_property
    def doorways(self) -> Points:
        """The middle of each opening between two regions."""
        links, regions = self.neighbours, self.rooms.at(self.places)
        crosses = (links >= 0) & (regions[links] > regions[:, None])
        near, moves = np.nonzero(crosses)
        far = links[near, moves]
        points = (self.places[near] + self.places[far]) / 2
        first, second = (
            KDTree(as_pairs(points)).query_pairs(1.1 * self.layout.step, output_type="ndarray").T
        )
        sides = regions[near] * len(self.rooms.centres) + regions[far]
        alike = sides[first] == sides[second]
        return means(points, components(len(points), first[alike], second[alike]))

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        options = self.options
        return self.layout.model_dump(mode="json"), {
            **vars(self.rooms),
            **vars(self.floor),
            "sections": options.sections,
            "crossings": options.crossings,
            "durations": np.where(options.durations < np.inf, options.durations, -1),
        }

    @classmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> Policy:
        def stored(kind: Any) -> Any:
            return kind(**{field.name: arrays[field.name] for field in fields(kind)})

        layout = parse(Settings, settings)
        robot, contract = layout.robot, info.contract
        read = (*robot.position, robot.heading, *robot.sectors) if robot else ()
        layout.check(len(contract.observations), *read)
        rooms, floor = stored(Rooms), stored(FreeSpace if robot else Lattice)
        rooms.check()
        if len(contract.actions) != (0 if robot else len(floor.moves)):
            raise ValueError("its moves do not fit its actions")
        graph, sections, crossings = floor.graph(rooms), arrays["sections"], arrays["crossings"]
        if sections.shape != graph.positions.shape or crossings.shape[1:] != (3,):
            raise ValueError("its sections do not fit its places")
        check_indices(sections, len(sections))
        for indices, limit in zip(crossings.T, (len(crossings), *graph.links.shape), strict=True):
            check_indices(indices, limit)
        durations = np.where(arrays["durations"] > 0, arrays["durations"], np.inf)
        return cls(info, layout, rooms, floor, Options(graph, sections, crossings, durations))
