"""The keys of the general PyBullet world and of the textbook pendulum."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bagpilot.task.settings.base import Model, Names, NonNegative, Positive, Range
from bagpilot.task.settings.families import WorldSettings

DriveMode = Literal["effort", "volts", "velocity", "position"]


class Camera(Model):
    """Where pictures are taken from: metres, and degrees as PyBullet counts them."""

    follow: str | None = None  # a link; by default the base
    distance: Positive = 3.0
    yaw: float = 0.0
    pitch: float = -15.0
    height: float = 0.0


class JointChanges(Model):
    """What replaces the URDF's own word on a joint, in SI units."""

    damping: NonNegative | None = None
    friction: NonNegative | None = None
    effort: Positive | None = None
    velocity: Positive | None = None
    stops: Literal[False] | Range | None = None  # false for none


def _as_xacro_text(given: Any) -> Any:
    return str(given).lower() if isinstance(given, int | float) else given


class BulletSettings(WorldSettings):
    """What every world in PyBullet has."""

    file_keys = ("urdf",)

    urdf: str
    arguments: dict[str, Annotated[str, BeforeValidator(_as_xacro_text)]] = {}  # of a xacro file
    mechanics: dict[str, JointChanges] = {}
    locked: Names = []  # joints that stay at 0
    imu: str | None = None  # the link that carries it; by default the base
    gravity: float = 9.81
    time_step: Annotated[float, Field(ge=1e-5)] | None = None  # seconds, at most
    solver_iterations: Annotated[int, Field(gt=0, le=10_000)] = 50
    camera: Camera = Camera()


class ArticulatedSettings(BulletSettings):
    """Any URDF, driven at its joints."""

    implementation = "bagpilot.worlds.articulated:ArticulatedWorld"

    # The driven joints, in the order of the command's values.
    joints: Annotated[dict[str, DriveMode], Field(min_length=1)]
    fixed_base: bool = True
    base_height: float | None = None  # of the base's frame; by default a free one is on the ground


class PendulumSettings(WorldSettings):
    """The equation of Lagoudakis and Parr's pendulum on a cart."""

    implementation = "bagpilot.worlds.pendulum:PendulumWorld"

    gravity: float = 9.8
    cart_mass: Positive = 8.0
    pole_mass: Positive = 2.0
    half_length: Positive = 0.5
