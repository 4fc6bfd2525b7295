"""The keys of the two bicycles."""

from typing import Annotated

from pydantic import Field

from bagpilot.task.settings.base import NonNegative
from bagpilot.task.settings.families import WorldSettings
from bagpilot.task.settings.worlds import BulletSettings

Speed = Annotated[float, Field(gt=0, le=100)]  # m/s


class BicycleSettings(BulletSettings):
    """A free rigid body on two rolling wheels, the rear one driven."""

    implementation = "bagpilot.worlds.bicycle:BicycleWorld"

    urdf: str = "bicycle.urdf"
    speed: Speed = 10 / 3.6
    friction: NonNegative = 1.0  # between tyre and ground


class TextbookBicycleSettings(WorldSettings):
    """The equations of Randlov and Alstrom (1998)."""

    implementation = "bagpilot.worlds.bicycle_textbook:TextbookBicycleWorld"

    gravity: float = 9.82
    speed: Speed = 10 / 3.6
