"""The keys of the command."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from bagpilot.task.settings.base import (
    MAX_COMMAND_VALUES,
    Model,
    Names,
    NonNegative,
    Numbers,
    Positive,
    Range,
    listed,
)

_EACH_VALUE = Field(min_length=1, max_length=MAX_COMMAND_VALUES)


def _pairs(given: Any) -> Any:
    """Let one pair stand for a list of one."""
    if not isinstance(given, list | tuple):
        raise ValueError("give [low, high] for each of the command's values")
    return given if any(isinstance(pair, list | tuple) for pair in given) else [given]


class CommandSpec(Model):
    """How an action's values reach a robot, and where a log keeps them."""

    topic: str | None = None
    type: Literal[
        "std_msgs/msg/Float64MultiArray",
        "std_msgs/msg/Float64",
        "geometry_msgs/msg/Twist",
        "geometry_msgs/msg/TwistStamped",
    ] = "std_msgs/msg/Float64MultiArray"
    fields: Names = []
    columns: Names = []
    stop: Numbers | None = None
    range: Annotated[list[Range], BeforeValidator(_pairs), _EACH_VALUE] | None = None
    # The most change a second: of every value, or one for each.
    slew: Annotated[list[Positive], BeforeValidator(listed), _EACH_VALUE] | None = None
    tolerance: NonNegative | None = None
    hold: NonNegative = 0.0  # seconds for which a recorded command stays in force unrepeated
    # Seconds of silence from controller or bridge that stop a robot; by default two periods.
    timeout: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _full_type(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("type"), str):
            short = given["type"].rpartition("/")[2]
            package = "geometry_msgs" if short.startswith("Twist") else "std_msgs"
            return {**given, "type": f"{package}/msg/{short}"}
        return given
