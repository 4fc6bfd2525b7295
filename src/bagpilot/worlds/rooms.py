"""A differential drive among the walls of a text map, in PyBullet."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.markers import Marker
from bagpilot.task.behaviours.compass import compass_of
from bagpilot.task.settings.rooms import RoomsSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Picture
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.floor import FLOOR_SIGNALS, Floor
from bagpilot.worlds.floor_plan import draw_floor
from bagpilot.worlds.wheeled import WheeledWorld


class RoomsWorld(WheeledWorld):
    """A bump is a wall's contact."""

    own_signals = FLOOR_SIGNALS

    def __init__(self, task: Task, settings: RoomsSettings, gui: bool = False) -> None:
        if compass_of(task, "this world").jump:
            raise BagpilotError("a robot on wheels cannot jump: set behaviour.jump to false")
        self.floor = Floor(task, settings)
        super().__init__(task, settings, gui)
        if self.width > 0.9 * self.floor.cell:
            self.close()
            raise BagpilotError(
                f"the robot is {self.width:.2f} m across, and would scrape the doorways: "
                f"set behaviour.cell to at least {self.width / 0.8:.2f}"
            )
        self._has_bumper = "bumper" in task.sensed
        walls = self.floor.markers()[0]
        box = self.call(
            "createCollisionShape", bullet.GEOM_BOX, halfExtents=np.divide(walls.size, 2)
        )
        look = self.look(walls)
        for point in walls.points:
            self.call("createMultiBody", 0, box, look, point, useMaximalCoordinates=True)
        self._middle = (np.min(walls.points, axis=0) + np.max(walls.points, axis=0)) / 2
        self.settle()

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        self.floor.place(rng)
        yaw = 0.0 if "start" in self.floor.fixed else rng.uniform(-math.pi, math.pi)
        self.put_robot(*self.floor.centre(self.floor.placed["start"]), yaw)

    def signals(self) -> dict[str, float]:
        bumper = self._has_bumper and self.touches_wall()
        return super().signals() | self.floor.sense(*self.pose(), bumper)

    def markers(self) -> list[Marker]:
        return self.floor.markers()

    def render(self, width: int, height: int) -> Picture:
        if self.settings.camera.follow:
            return super().render(width, height)
        return draw_floor(self.floor, self.pose(), width, height)

    def camera_target(self) -> Sequence[float]:
        return super().camera_target() if self.settings.camera.follow else self._middle.tolist()
