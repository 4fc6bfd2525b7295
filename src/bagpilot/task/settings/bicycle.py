"""The keys of the two bicycles."""

from bagpilot.task.settings.base import Positive
from bagpilot.task.settings.families import WorldSettings


class TextbookBicycleSettings(WorldSettings):
    """The equations of Randlov and Alstrom (1998)."""

    implementation = "bagpilot.worlds.bicycle_textbook:TextbookBicycleWorld"

    gravity: float = 9.82
    speed: Positive = 10 / 3.6  # m/s
