"""The keys of the general PyBullet world and of the textbook pendulum."""

from typing import Annotated, Literal

from pydantic import Field

from bagpilot.task.settings.base import Model, Positive
from bagpilot.task.settings.families import WorldSettings


class Camera(Model):
    """Where pictures are taken from: metres, and degrees as PyBullet counts them."""

    follow: str | None = None  # a link; by default the base
    distance: Positive = 3.0
    yaw: float = 0.0
    pitch: float = -15.0
    height: float = 0.0


class BulletSettings(WorldSettings):
    """What every world in PyBullet has."""

    file_keys = ("urdf",)

    urdf: str
    gravity: float = 9.81
    time_step: Annotated[float, Field(ge=1e-5)] = 1 / 240  # seconds, at most
    solver_iterations: Annotated[int, Field(gt=0, le=10_000)] = 50
    camera: Camera = Camera()


class ArticulatedSettings(BulletSettings):
    """Any URDF, driven at its joints."""

    implementation = "bagpilot.worlds.articulated:ArticulatedWorld"

    # The driven joints, in the order of the command's values.
    joints: Annotated[dict[str, Literal["effort", "velocity", "position"]], Field(min_length=1)]
    fixed_base: bool = True
    base_height: float = 0.0


class PendulumSettings(WorldSettings):
    """The equation of Lagoudakis and Parr's pendulum on a cart."""

    implementation = "bagpilot.worlds.pendulum:PendulumWorld"

    gravity: float = 9.8
    cart_mass: Positive = 8.0
    pole_mass: Positive = 2.0
    half_length: Positive = 0.5
