"""Joints, odometry, an IMU and tf: the signals that a task reads from a simulated body."""

from collections.abc import Mapping

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.messages.poses import Pose
from bagpilot.task.settings.signals import SignalSpec
from bagpilot.task.settings.worlds import BulletSettings
from bagpilot.worlds.base import Vector
from bagpilot.worlds.engine import Body, bullet
from bagpilot.worlds.frames import Frame, rotated, unrotated

ANGLES = ("roll", "pitch", "yaw")
_JOINT_COLUMNS = {"position": 0, "velocity": 1, "effort": 3}
_FIXED_FRAMES = ("map", "odom", "world")


class BodySensors:
    """`frames` begins with the base's. `joints` gives the engine's index for each joint signal."""

    def __init__(
        self,
        body: Body,
        frames: Mapping[str, Frame],
        signals: Mapping[str, SignalSpec],
        joints: Mapping[str, int],
        settings: BulletSettings,
        fixed_base: bool,
    ) -> None:
        self._body, self._joints = body, list(joints.values())
        self._columns = [(name, _JOINT_COLUMNS[str(signals[name].field)]) for name in joints]
        others = {name: signal for name, signal in signals.items() if name not in joints}
        if (link := settings.imu) is not None and link not in frames:
            raise BagpilotError(f"world.imu: {unknown('link', link, frames)}")
        base, moves = next(iter(frames.values())), link is not None or not fixed_base
        self.imu = Imu(frames[link] if link else base, others if moves else {}, settings.gravity)
        odometer = Odometer(base, {} if fixed_base else others)
        sensors: list[Odometer | TfLookup] = [odometer, self.imu, TfLookup(frames, others)]
        self._used = [sensor for sensor in sensors if sensor.places]
        for name in others:
            if not any(name in sensor.places for sensor in sensors):
                raise BagpilotError(
                    f"the world cannot sense '{name}': give it a 'joint' and a 'field'; 'tf'; a "
                    "field of nav_msgs/Odometry, if the base is free; or one of sensor_msgs/Imu, "
                    "if the base is free or world.imu names a link"
                )

    def read(self) -> dict[str, float]:
        states = bullet.getJointStates(self._body.number, self._joints, self._body.client) or ()
        found = {name: state[at] for (name, at), state in zip(self._columns, states, strict=True)}
        for sensor in self._used:
            found |= sensor.read()
        return found


def _parts(field: str, parts: str | tuple[str, ...]) -> list[str]:
    return [f"{field}.{part}" for part in parts]


def quantity(signal: SignalSpec) -> str:
    """A signal's field, with its angle if it has one: `orientation.pitch`."""
    if not signal.angle:
        return str(signal.field)
    return f"{'' if signal.field == 'orientation' else 'pose.pose.'}orientation.{signal.angle}"


class Odometer:
    """Gives those of the signals that are fields of nav_msgs/Odometry."""

    fields: tuple[str, ...] = (
        *_parts("pose.pose.position", "xyz"),
        *_parts("pose.pose.orientation", (*"xyzw", *ANGLES)),
        *_parts("twist.twist.linear", "xyz"),
        *_parts("twist.twist.angular", "xyz"),
    )

    def __init__(self, frame: Frame, signals: Mapping[str, SignalSpec]) -> None:
        self._frame = frame
        self.places = {
            name: self.fields.index(quantity(signal))
            for name, signal in signals.items()
            if quantity(signal) in self.fields
        }

    def read(self) -> dict[str, float]:
        numbers = self._numbers()
        return {name: numbers[place] for name, place in self.places.items()}

    def _numbers(self) -> tuple[float, ...]:
        position, orientation, linear, angular = self._frame.motion()
        angles = bullet.getEulerFromQuaternion(orientation)
        return (*position, *orientation, *angles, *linear, *angular)


class Imu(Odometer):
    """Gives the fields of sensor_msgs/Imu. At rest it reads gravity as upward (REP 145)."""

    fields = (
        *_parts("orientation", (*"xyzw", *ANGLES)),
        *_parts("angular_velocity", "xyz"),
        *_parts("linear_acceleration", "xyz"),
    )

    def __init__(self, frame: Frame, signals: Mapping[str, SignalSpec], gravity: float) -> None:
        super().__init__(frame, signals)
        self._gravity = gravity
        self.feels_acceleration = any(
            "acceleration" in self.fields[p] for p in self.places.values()
        )
        self.reset()

    def reset(self) -> None:
        self._acceleration: Vector = (0.0, 0.0, 0.0)

    def velocity(self) -> Vector:
        """In the world's frame."""
        motion = self._frame.motion()
        return rotated(motion.orientation, motion.linear)

    def accelerated(self, before: Vector, seconds: float) -> None:
        """Take the mean acceleration since `velocity` gave `before`."""
        x, y, z = (
            (now - then) / seconds for now, then in zip(self.velocity(), before, strict=True)
        )
        self._acceleration = x, y, z

    def _numbers(self) -> tuple[float, ...]:
        _, orientation, _, angular = self._frame.motion()
        x, y, z = self._acceleration
        felt = unrotated(orientation, (x, y, z + self._gravity))
        return (*orientation, *bullet.getEulerFromQuaternion(orientation), *angular, *felt)


class TfLookup:
    """Gives the signals that are one frame's pose in another: links, or `map`, `odom`, `world`."""

    def __init__(self, frames: Mapping[str, Frame], signals: Mapping[str, SignalSpec]) -> None:
        self._frames = frames
        self.places = {
            name: (signal.tf, str(signal.field)) for name, signal in signals.items() if signal.tf
        }
        known = [*frames, *_FIXED_FRAMES]
        for name, (pair, _) in self.places.items():
            for frame in set(pair).difference(known):
                raise BagpilotError(
                    f"the world cannot sense '{name}': {unknown('frame', frame, known)}"
                )

    def read(self) -> dict[str, float]:
        return {
            name: float(self._pose(outer).inverse().then(self._pose(inner)).part(part))
            for name, ((outer, inner), part) in self.places.items()
        }

    def _pose(self, frame: str) -> Pose:
        return self._frames[frame].pose() if frame in self._frames else Pose()
