"""The keys of a Gymnasium environment as a world."""

from typing import Annotated

from pydantic import Field, JsonValue

from bagpilot.task.settings.families import WorldSettings


class GymSettings(WorldSettings):
    """`start` gives the options of the environment's `reset`."""

    implementation = "bagpilot.worlds.gym_world:GymWorld"

    # A registered name. Gymnasium's `module:name` is refused: a task file imports nothing.
    id: Annotated[str, Field(pattern=r"^[\w./-]+$", max_length=200)]
    arguments: dict[str, JsonValue] = {}  # of `gymnasium.make`
