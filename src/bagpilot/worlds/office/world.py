"""The office in PyBullet: the robot, the walls, and what it is sent to."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from bagpilot.arrays import Ints
from bagpilot.errors import BagpilotError
from bagpilot.markers import Marker
from bagpilot.policy.hierarchy.graph import Points
from bagpilot.task.behaviours.compass import given_numbers
from bagpilot.task.settings.office import OfficeSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Transform, world_file
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.office.building import Building
from bagpilot.worlds.office.lidar import Lidar, Scan
from bagpilot.worlds.office.nav2_map import read_map
from bagpilot.worlds.wheeled import WheeledWorld

# What the world can place, in the order of an errand, with its colour.
_TARGETS = {"key": (1, 0.75, 0, 1), "lock": (0.8, 0.15, 0.15, 1), "goal": (0.1, 0.7, 0.3, 1)}
# In metres:
_PASSING = 0.07  # on each side of the robot, along some way to every target
_STANDING = 0.1  # around the robot, at its start and on a target
_APART = 1.0  # between start and targets
_WALL_HEIGHT = 0.5
_FACES_A_BODY = 4000  # PyBullet limits the size of a mesh


class OfficeWorld(WheeledWorld):
    """Gives the pose, the sectors of its scan, and those of `_TARGETS` that the task reads."""

    def __init__(self, task: Task, settings: OfficeSettings, gui: bool = False) -> None:
        if len(task.stop) != 2:
            raise BagpilotError("command: this world takes two fields, linear.x and angular.z")
        self.building = Building(read_map(world_file(settings.map, "maps")), settings.shut)
        self._things = [thing for thing in _TARGETS if f"{thing}_x" in task.signals]
        self._given = given_numbers(task)
        coordinates = [f"{thing}_{axis}" for thing in self._things for axis in "xy"]
        self._coordinates = [name for name in coordinates if name in task.inputs]
        sectors = {name: signal.sector for name, signal in task.sensed.items() if signal.sector}
        self._sector_names = list(sectors)
        self.own_signals = (*sectors, *self._coordinates, "bumper")
        self.start_names = ("x", "y", "yaw", *coordinates, "clearance")
        super().__init__(task, settings, gui)
        starts, ends = self.building.walls()
        self._lidar = Lidar(settings.lidar, starts, ends)
        self._beams = self._lidar.beams_in(list(sectors.values()))
        self._add_walls(starts, ends)
        self._floors: dict[complex | None, Ints] = {}
        try:
            self.settle()
        except BagpilotError:
            self.close()
            raise

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        """What `start` or the task does not fix is put at random, where the robot can get to."""
        self._rng, fixed = rng, {**self._given, **start}
        prefixes = {"start": "", **{thing: f"{thing}_" for thing in self._things}}
        self.placed = {
            thing: complex(fixed[f"{prefix}x"], fixed[f"{prefix}y"])
            for thing, prefix in prefixes.items()
            if f"{prefix}x" in fixed and f"{prefix}y" in fixed
        }
        for thing, point in self.placed.items():
            if self.building.clearance[self.building.cells_at(point)] < self.width / 2 + _PASSING:
                raise BagpilotError(
                    f"the {thing} at ({point.real:g}, {point.imag:g}) is in or too near a wall"
                )
        spots = self._spots(next(iter(self.placed.values()), None), start.get("clearance", 0.0))
        for thing in prefixes:
            if thing not in self.placed:
                drawn = self.building.centres(rng.choice(spots, 20))
                gaps = np.abs(drawn[:, None] - [math.inf, *self.placed.values()]).min(axis=1)
                self.placed[thing] = complex(drawn[np.minimum(gaps, _APART).argmax()])
        self._position = self.placed["start"]
        yaw = start.get("yaw", rng.uniform(-math.pi, math.pi))
        self.put_robot(self._position.real, self._position.imag, yaw)
        self._driven, self._collisions, self._touching = 0.0, 0, False
        self._nearest = dict.fromkeys(self._things, math.inf)
        self._scan: Scan | None = None

    def advance(self, command: Sequence[float], seconds: float) -> None:
        gap = self.building.clearance[self.building.cells_at(self._position)] - self.width / 2
        # A contact may last for less than a period, so beside a wall each step is looked at.
        self.drive(
            command, seconds, *[self._feel] * bool(gap < 2 * abs(command[0]) * seconds + 0.05)
        )
        self._feel(0.0)
        left, self._position = self._position, complex(*self.pose()[:2])
        self._driven += abs(self._position - left)
        for thing, nearest in self._nearest.items():
            self._nearest[thing] = min(nearest, abs(self.placed[thing] - self._position))
        self._scan = None

    def signals(self) -> dict[str, float]:
        found = super().signals()
        if self._sector_names:
            scan = self.scan()
            nearest = np.clip(scan.ranges[self._beams].min(axis=1), scan.range_min, scan.range_max)
            found.update(zip(self._sector_names, nearest.tolist(), strict=True))
        for name in self._coordinates:
            point = self.placed[name[:-2]]
            found[name] = point.real if name.endswith("x") else point.imag
        if "bumper" in self.task.sensed:
            found["bumper"] = float(self._touching)
        return found

    def scan(self) -> Scan:
        """The lidar's reading, from the middle of the robot."""
        if self._scan is None:
            self._scan = self._lidar.scan(self._position, self.pose()[2], self._rng)
        return self._scan

    def transforms(self) -> list[Transform]:
        """Odometry does not drift here."""
        return [Transform("map", "odom", (0, 0, 0), (0, 0, 0, 1)), *super().transforms()]

    def figures(self, succeeded: bool) -> dict[str, float]:
        """How often a wall was touched, and after a success the path over the shortest."""
        figures: dict[str, float] = {"collisions": self._collisions}
        if succeeded and self._things:
            stops = [self.placed[thing] for thing in ("start", *self._things)]
            # As if it had gone the rest of the way to each target, and back from all but the last.
            missed = sum(2 * self._nearest[thing] for thing in self._things[:-1])
            driven = self._driven + missed + abs(stops[-1] - self._position)
            radius, at_most = self.width / 2, driven + len(stops)
            shortest = sum(self.building.shortest(*leg, radius, at_most) for leg in pairwise(stops))
            if 0 < shortest < math.inf:
                figures["path_ratio"] = driven / shortest
        return figures

    def markers(self) -> list[Marker]:
        points = {thing: self.placed[thing] for thing in self._things}
        return [
            Marker(thing, "sphere", ((at.real, at.imag, 0.0),), (0.3, 0.3, 0.3), _TARGETS[thing])
            for thing, at in points.items()
        ]

    def _feel(self, _: float) -> None:
        touching = self.touches_wall()
        self._collisions += touching and not self._touching
        self._touching = touching

    def _spots(self, joined_to: complex | None, clearance: float) -> Ints:
        """The cells on which something may be put."""
        if joined_to not in self._floors:
            floor = self.building.reachable(self.width / 2 + _PASSING, joined_to)
            self._floors = {joined_to: floor}
        floor = self._floors[joined_to]
        if not len(floor):
            raise BagpilotError(f"the map has no room for a robot {self.width:.2f} m across")
        room = self.building.clearance.flat[floor]
        return floor[
            room >= min(max(clearance, self.width / 2 + _STANDING), np.quantile(room, 0.95))
        ]

    def _add_walls(self, starts: Points, ends: Points) -> None:
        """Each face is an upright rectangle to collide with; a rim on top makes it visible."""
        rims = -0.05j * (ends - starts) / np.abs(ends - starts)
        corners = np.column_stack([starts, ends, ends, starts, ends + rims, starts + rims])
        heights = np.broadcast_to([0, 0, *[_WALL_HEIGHT] * 4], corners.shape)
        vertices = np.stack([corners.real, corners.imag, heights], axis=2)
        for first in range(0, len(vertices), _FACES_A_BODY):
            faces = vertices[first : first + _FACES_A_BODY]
            triangles = 6 * np.arange(len(faces))[:, None] + [0, 2, 1, 0, 3, 2, 3, 4, 2, 3, 5, 4]
            mesh = {"shapeType": bullet.GEOM_MESH, "vertices": faces.reshape(-1, 3).tolist()}
            solid = self.call(
                "createCollisionShape", indices=triangles[:, :6].ravel().tolist(), **mesh
            )
            look = self.call(
                "createVisualShape",
                indices=triangles.ravel().tolist(),
                rgbaColor=(0.4, 0.42, 0.46, 1),
                **mesh,
            )
            self.call("createMultiBody", 0, solid, look, useMaximalCoordinates=True)
