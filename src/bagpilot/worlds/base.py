"""What every world does: take commands and give signals, as hardware does."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bagpilot.errors import BagpilotError
from bagpilot.files import share_folder
from bagpilot.markers import Marker
from bagpilot.task.task import Task

Picture = NDArray[np.uint8]  # height, width, RGB
Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


class Joints(NamedTuple):
    """The content of `joint_states`."""

    names: Sequence[str]
    positions: Sequence[float]
    velocities: Sequence[float]


class Odometry(NamedTuple):
    """The content of `odom`: a pose in the world, and velocities in the body's own frame."""

    position: Vector
    orientation: Quaternion
    linear: Vector
    angular: Vector


class Transform(NamedTuple):
    """A link's pose in its parent link, as tf has it. The root's parent, the world, is None."""

    parent: str | None
    child: str
    position: Sequence[float]
    orientation: Sequence[float]  # x, y, z, w


class World(ABC):
    """Knows nothing of observations or rewards; the task makes those from its signals."""

    # The keys that `world.start` may have.
    start_names: Collection[str] = ()
    has_window = False

    def __init__(self, task: Task, settings: Any, gui: bool = False) -> None:
        if gui and not self.has_window:
            raise BagpilotError(f"the world of task {task.name} has no window: try eval --gif")
        self.task = task

    @abstractmethod
    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        """Begin anew, whatever came before. `start` is drawn from the task file's ranges.

        All further chance in the episode comes from `rng`.
        """

    @abstractmethod
    def advance(self, command: Sequence[float], seconds: float) -> None:
        """Hold the command for that long."""

    @abstractmethod
    def signals(self) -> dict[str, float]:
        """A new dictionary with each of `task.sensed`, and any set point that the world places."""

    def figures(self, succeeded: bool) -> dict[str, float]:
        """What only the world knows of the episode just ended, such as its collisions."""
        return {}

    def joints(self) -> Joints | None:
        return None

    def odometry(self) -> Odometry | None:
        return None

    def description(self) -> str | None:
        """The URDF that is simulated, as `robot_description` holds it."""
        return None

    def transforms(self) -> list[Transform]:
        return []

    def markers(self) -> list[Marker]:
        return []

    def render(self, width: int, height: int) -> Picture:
        raise BagpilotError(f"the world of task {self.task.name} cannot be drawn")

    def close(self) -> None:  # noqa: B027 - most worlds hold nothing
        """Give back what the world holds."""


def world_file(name: str, folder: str) -> Path:
    """A file that the task names: found beside the task file, or else one of the package's."""
    for path in (share_folder() / folder / name, Path(name)):
        if path.is_file():
            return path
    raise BagpilotError(
        f"world: cannot find '{name}' beside the task file or in bagpilot's {folder}/"
    )
