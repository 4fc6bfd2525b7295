"""The rooms as the paper has them: a grid, without physics."""

from collections.abc import Mapping, Sequence

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.markers import Marker
from bagpilot.task.behaviours.compass import compass_of
from bagpilot.task.settings.rooms import GridSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Odometry, Picture, World
from bagpilot.worlds.floor import FLOOR_SIGNALS, Floor
from bagpilot.worlds.floor_plan import draw_floor


class GridWorld(World):
    """The command is a displacement, which a wall cancels."""

    def __init__(self, task: Task, settings: GridSettings, gui: bool = False) -> None:
        super().__init__(task, settings, gui)
        if not compass_of(task, "the grid").jump:
            raise BagpilotError("the grid has no wheels: set behaviour.jump to true")
        for name in task.sensed:
            if name not in FLOOR_SIGNALS:
                raise BagpilotError(f"the grid: {unknown('signal', name, FLOOR_SIGNALS)}")
        self.floor = Floor(task, settings)
        self.robot, self._bumped = self.floor.placed["start"], False

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        self.floor.place(rng)
        self.robot, self._bumped = self.floor.placed["start"], False

    def advance(self, command: Sequence[float], seconds: float) -> None:
        east, north = self.floor.cell_at(*command)
        ahead = (self.robot[0] + east, self.robot[1] + north)
        self._bumped = ahead not in self.floor.free
        if not self._bumped:
            self.robot = ahead

    def signals(self) -> dict[str, float]:
        return self.floor.sense(*self.floor.centre(self.robot), 0.0, self._bumped)

    def odometry(self) -> Odometry:
        return Odometry((*self.floor.centre(self.robot), 0.0), (0, 0, 0, 1), (0, 0, 0), (0, 0, 0))

    def markers(self) -> list[Marker]:
        return self.floor.markers()

    def render(self, width: int, height: int) -> Picture:
        x, y, _ = self.odometry().position
        return draw_floor(self.floor, (x, y, 0.0), width, height)
