"""The keys of the key-and-lock tasks: worlds, behaviour and explorer."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator

from bagpilot.task.settings.base import Positive, listed
from bagpilot.task.settings.families import (
    BehaviourSettings,
    ExplorerSettings,
    WorldSettings,
)
from bagpilot.task.settings.worlds import BulletSettings


class CompassSettings(BehaviourSettings):
    """Moves from cell to cell on a wheeled base, and a key that is carried to a lock."""

    implementation = "bagpilot.task.behaviours.compass:Compass"
    provides = ("has_key", "opened", "bumped")

    cell: Positive = 0.5  # metres
    speed: Positive = 0.5  # metres a second, at most
    turn_rate: Positive = 3.0  # radians a second, at most
    gain: Positive = 7.0  # the share of what remains of a turn or a drive that is made up a second
    patience: Positive = 1.0  # seconds of driving without progress that count as a bump
    timeout: Positive = 15.0  # seconds; a move that takes longer ends the episode
    jump: bool = False  # for a grid: the command is the displacement, and takes one period


class FloorSettings(WorldSettings):
    """What the grid and the PyBullet rooms share."""

    map: str = "four_rooms.txt"
    # These stay where the map's S, K and L put them; the rest are placed anew each episode.
    fixed: Annotated[list[Literal["start", "key", "lock"]], BeforeValidator(listed)] = []


class GridSettings(FloorSettings):
    """Rooms without physics."""

    implementation = "bagpilot.worlds.grid:GridWorld"
    file_keys = ("map",)


class WheeledSettings(BulletSettings):
    """A differential drive in PyBullet."""

    urdf: str = "diff_drive.urdf"
    wheels: tuple[str, str] = ("left_wheel_joint", "right_wheel_joint")
    wheel_radius: Positive = 0.05
    wheel_separation: Positive = 0.19


class RoomsSettings(FloorSettings, WheeledSettings):
    """A differential drive among the walls of a text map."""

    implementation = "bagpilot.worlds.rooms:RoomsWorld"
    file_keys: ClassVar[tuple[str, ...]] = ("map", "urdf")  # type: ignore[assignment]


class LeastVisitedSettings(ExplorerSettings):
    """Compass moves towards the nearest cell not yet visited."""

    implementation = "bagpilot.policy.explorers.least_visited:LeastVisitedExplorer"
