"""The keys of the office's world and explorer."""

from typing import Annotated, ClassVar

from pydantic import Field

from bagpilot.task.settings.base import Model, NonNegative, Range
from bagpilot.task.settings.families import ExplorerSettings
from bagpilot.task.settings.rooms import WheeledSettings

_Metres = Annotated[float, Field(ge=-1e4, le=1e4)]


class LidarSettings(Model):
    """By default a TurtleBot3's LDS-01."""

    range: Range = (0.12, 3.5)  # metres
    noise: NonNegative = 0.01  # metres, one standard deviation
    beams: Annotated[int, Field(ge=8, le=10_000)] = 360


class OfficeSettings(WheeledSettings):
    """A differential drive with a lidar, in the building of a Nav2 map."""

    implementation = "bagpilot.worlds.office.world:OfficeWorld"
    file_keys: ClassVar[tuple[str, ...]] = ("map", "urdf")  # type: ignore[assignment]

    map: str = "office_floor.yaml"
    # Doors that are shut, each as the line [x1, y1, x2, y2].
    shut: Annotated[list[tuple[_Metres, _Metres, _Metres, _Metres]], Field(max_length=100)] = []
    lidar: LidarSettings = LidarSettings()


class FrontierSettings(ExplorerSettings):
    """Drives to wherever the lidar has not yet looked."""

    implementation = "bagpilot.policy.explorers.frontier:FrontierExplorer"
