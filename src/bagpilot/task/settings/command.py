"""The keys of the command."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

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
_PACKAGES = {
    "std_msgs": r"Bool|(Float|U?Int)\d+(MultiArray)?",
    "geometry_msgs": r"(Twist|Wrench|Accel|Vector3|Point|Pose)(Stamped)?",
    "sensor_msgs": r"JointState|Joy|Imu|LaserScan|Range",
    "nav_msgs": r"Odometry",
    "ackermann_msgs": r"AckermannDrive(Stamped)?",
}


def _pairs(given: Any) -> Any:
    """Let one pair stand for a list of one."""
    if not isinstance(given, list | tuple):
        raise ValueError("give [low, high] for each of the command's values")
    return given if any(isinstance(pair, list | tuple) for pair in given) else [given]


def full_type(given: Any) -> Any:
    """`package/msg/Type`, also for `package/Type` and for a common type's bare name."""
    if not isinstance(given, str):
        return [*map(full_type, given)] if isinstance(given, list) else given
    if not (named := re.fullmatch(r"(?:(\w+)/(?:msg/)?)?([A-Z]\w*)", given, re.ASCII)):
        raise ValueError(f"write a message type as package/msg/Type, not '{given:.60}'")
    package, kind = named.groups()
    package = package or next((p for p, own in _PACKAGES.items() if re.fullmatch(own, kind)), None)
    if package is None:
        raise ValueError(f"give the package too, as package/msg/{kind}")
    return f"{package}/msg/{kind}"


class CommandSpec(Model):
    """How an action's values reach a robot, and where a log keeps them."""

    # Each of these two is one for the whole command, or a list with one for each value.
    topic: str | list[str] | None = None
    type: Annotated[str | list[str], BeforeValidator(full_type)] = "std_msgs/msg/Float64MultiArray"
    joints: Names = []  # for a message that names its joints; `fields` then names arrays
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
