"""The stand-in's parameters. Launch files read them, so this imports nothing of ROS."""

from typing import Literal

from pydantic import Field

from bagpilot.nodes.runtime.parameters import TaskParameters
from bagpilot.task.settings.base import Model


class Imperfections(Model):
    """How the stand-in behaves, beyond what the task's `world` says."""

    delay: float = Field(
        default=0.0, ge=0, le=60, description="Stand-in: seconds until a command takes hold."
    )
    jitter: float = Field(
        default=0.0, ge=0, le=60, description="Stand-in: each message is up to this much later."
    )
    noise: float = Field(
        default=0.0, ge=0, description="Stand-in: the standard deviation of each signal's noise."
    )
    drop: float = Field(
        default=0.0, ge=0, le=1, description="Stand-in: the share of messages that are lost."
    )
    invalid_beams: float = Field(
        default=0.01, ge=0, le=1, description="Stand-in: the share of a lidar's beams that are NaN."
    )
    rate: float = Field(
        default=0.0, ge=0, le=2000, description="Stand-in: readings a second; 0 for four a period."
    )
    speed: float = Field(
        default=1.0,
        ge=0.01,
        le=100,
        description="Stand-in: its time over real time. Unless 1, it publishes /clock.",
    )
    put_back: bool = Field(
        default=True,
        description="Stand-in: after a stop, put the robot at a new start and hold it there.",
    )


class StandInParameters(TaskParameters, Imperfections):
    mode: Literal["standin"] = "standin"
    gui: bool = Field(default=False, description="Show PyBullet's window.")
