"""A wheeled robot as its task describes it: its pose and lidar among the observations."""

import cmath
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.policy.hierarchy.graph import Points
from bagpilot.task.settings.base import Model, Positive
from bagpilot.task.settings.hierarchy import HierarchySettings
from bagpilot.task.task import Task


class View(NamedTuple):
    """One observation. Bearings and `points` are in the robot's frame, where +x is ahead."""

    position: complex
    yaw: float
    ranges: Floats  # of each sector
    points: Points  # where the lidar met something

    def in_map(self, points: Points) -> Points:
        return self.position + points * cmath.rect(1, self.yaw)

    def from_map(self, points: Points) -> Points:
        return (points - self.position) * cmath.rect(1, -self.yaw)


class Robot(Model):
    """Columns of the observation, and sizes in metres, radians and seconds."""

    position: tuple[int, int]
    heading: int
    sectors: dict[int, tuple[float, float]]  # from which bearing to which
    lidar: tuple[float, float, float]  # x, y and yaw on the robot
    radius: Annotated[float, Field(ge=0.05, le=1)]
    speed: Positive
    turn_rate: Positive
    period: Positive

    @classmethod
    def of(cls, task: Task, settings: HierarchySettings) -> "Robot":
        space = task.actions
        if space.discrete or space.width != 2 or (space.low > 0).any() or space.low[1] == 0:
            raise BagpilotError(
                "driving through a building needs a real-valued command of forward speed and turn "
                "rate, as in the task office: command.range: [[0, 0.22], [-2.84, 2.84]]"
            )
        signals = [task.signals[name] for name in task.observation_names]
        return cls(
            position=position_columns(task, settings),
            heading=column_of(task, "heading", settings.heading),
            sectors={at: signal.sector for at, signal in enumerate(signals) if signal.sector},
            lidar=settings.lidar,
            radius=settings.radius,
            speed=space.high[0],
            turn_rate=min(space.high[1], -space.low[1]),
            period=task.period,
        )

    @cached_property
    def sector_columns(self) -> Ints:
        return np.array(list(self.sectors), int)

    @cached_property
    def directions(self) -> Points:
        """Unit vectors along the middle of each sector."""
        return np.exp(1j * (np.reshape([*self.sectors.values()], (-1, 2)).mean(1) + self.lidar[2]))

    @property
    def mount(self) -> complex:
        return complex(*self.lidar[:2])

    def view(self, observation: Floats) -> View:
        x, y = self.position
        ranges = observation[self.sector_columns]
        # A sector with nothing in range reads the lidar's limit, so the longest may be no obstacle.
        met = ranges < max(ranges.max(initial=0), 1.0)
        points = self.mount + ranges[met] * self.directions[met]
        position = complex(observation[x], observation[y])
        return View(position, float(observation[self.heading]), ranges, points)


def column_of(task: Task, key: str, name: str) -> int:
    """The place among the observations of the one that `learner.<key>` names."""
    names = task.observation_names
    if name not in names:
        raise BagpilotError(f"learner.{key}: {unknown('observation', name, names)}")
    return names.index(name)


def position_columns(task: Task, settings: HierarchySettings) -> tuple[int, int]:
    names = task.observation_names
    if len(names) < 2:
        raise BagpilotError(f"{settings.algorithm} needs two observations that hold a position")
    x, y = settings.position or (("x", "y") if {"x", "y"} <= set(names) else names[:2])
    return column_of(task, "position", x), column_of(task, "position", y)
