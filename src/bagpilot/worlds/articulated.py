"""Any URDF as a world: the task file says which joints are driven, and how."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.task.messages.poses import Pose
from bagpilot.task.settings.hardware import MotorSpec
from bagpilot.task.settings.worlds import ArticulatedSettings
from bagpilot.task.task import Task
from bagpilot.worlds.body_sensors import ANGLES, quantity
from bagpilot.worlds.bullet import BulletWorld, bullet
from bagpilot.worlds.drives import Drive, EffortDrive, PositionDrive, VelocityDrive, VoltageDrive
from bagpilot.worlds.plant import for_each_value
from bagpilot.worlds.scenery import LINOLEUM, Scenery

_JOINT_FIELDS = ("position", "velocity")
_BASE_FIELDS = {
    **{f"pose.pose.position.{axis}": axis for axis in "xy"},
    **{f"pose.pose.orientation.{angle}": angle for angle in ANGLES},
}
_FAR = 1e3  # metres
_STOP_MARGIN = 0.02  # of a joint's range, by which it must leave a stop to strike it anew


class ArticulatedWorld(BulletWorld):
    """`start` names sensed signals, or such as `<joint>_position` and `base_pitch`."""

    settings: ArticulatedSettings

    def __init__(self, task: Task, settings: ArticulatedSettings, gui: bool = False) -> None:
        if len(settings.joints) != len(task.stop):
            raise BagpilotError(
                f"world.joints: name one joint for each of the command's {len(task.stop)} values"
            )
        super().__init__(task, settings, gui, fixed_base=settings.fixed_base)
        self._starts = self._name_starts()
        self.start_names = list(self._starts)
        self._efforts = {
            name: self._drives.get(signal.joint)
            for name, signal in task.sensed.items()
            if signal.joint and signal.field == "effort"
        }
        self._stops = {
            self.joint(name): joint.stops
            for name, joint in self.mechanism.joints.items()
            if 0 < joint.stops[1] - joint.stops[0] < _FAR
        }
        self._acts = [drive.act for drive in self._drives.values()]
        self._acts += [self._count_strikes] * bool(self._stops)
        self._height, self._lift = settings.base_height or 0.0, 0.0
        self._ground = None if settings.fixed_base else self.add_ground()
        self._put_base({})
        if (clearance := self._clearance()) is not None:
            self._lift = clearance if settings.base_height is not None else 0.0
        self.reset({}, np.random.default_rng(0))

    def longest_step(self) -> float:
        """It depends on the drives, so they are made here."""
        motors = for_each_value(self.task, "motor", self.settings.motor or [MotorSpec()])
        self._drives = {
            name: self._drive(name, mode, motor)
            for (name, mode), motor in zip(self.settings.joints.items(), motors, strict=True)
        }
        back_emf = {name: drive.back_emf for name, drive in self._drives.items()}
        held = [name for name, drive in self._drives.items() if drive.holds_damping]
        return self.mechanism.longest_step(
            self.task.period, self.settings.time_step, back_emf, held
        )

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        given: dict[str | None, dict[str, float]] = {}
        for name, value in start.items():
            joint, field = self._starts[name]
            given.setdefault(joint, {})[field] = value
        self.mechanism.set_state(
            {
                joint: (fields.get("position", 0.0), fields.get("velocity", 0.0))
                for joint, fields in given.items()
                if joint is not None
            }
        )
        self._put_base(given.get(None, {}))
        if (clearance := self._clearance()) is not None:  # however it is tilted
            self._put_base(given.get(None, {}), self._lift - clearance)
        for drive in self._drives.values():
            drive.reset()
        self._strikes, self._at_stops = 0, set[int]()

    def advance(self, command: Sequence[float], seconds: float) -> None:
        for drive, value in zip(self._drives.values(), command, strict=True):
            drive.command = value
        self.simulate(seconds, *self._acts)

    def signals(self) -> dict[str, float]:
        found = super().signals()
        for name, drive in self._efforts.items():
            found[name] = drive.effort() if drive else 0.0
        return found

    def figures(self, succeeded: bool) -> dict[str, float]:
        return {"stop_strikes": self._strikes} if self._stops else {}

    def clearances(self) -> dict[int, float]:
        """How far each link that can touch the ground is above it, by the engine's index."""
        if self._ground is None:
            return {}
        points = self.call("getClosestPoints", self.body, self._ground, _FAR)
        return {point[3]: point[8] for point in sorted(points, key=lambda point: -point[8])}

    def prepare_view(self, target: Sequence[float]) -> None:
        if self._scenery:
            self._scenery.follow(target)

    @cached_property
    def _scenery(self) -> Scenery | None:
        """Built when first seen, since every further body slows the engine."""
        tile = self.settings.camera.distance / 3
        return None if self._ground is None else Scenery(self, self._ground, tile, LINOLEUM)

    def _drive(self, name: str, mode: str, motor: MotorSpec) -> Drive:
        self.joint(name)
        if (leader := self.mechanism.joints[name].leader) != name:
            raise BagpilotError(f"world.joints: '{name}' only mimics '{leader}'; drive that one")
        parts = self.handle, self.mechanism, name
        if mode == "volts":
            return VoltageDrive(*parts, motor)
        if motor.torque_constant or motor.resistance:
            raise BagpilotError(f"world.joints: '{name}' has a DC motor, so drive it in volts")
        if mode == "effort":
            return EffortDrive(*parts)
        return (VelocityDrive if mode == "velocity" else PositionDrive)(*parts, self.task.period)

    def _name_starts(self) -> dict[str, tuple[str | None, str]]:
        """For each name, a joint (None for the base) and what of it is set."""
        starts: dict[str, tuple[str | None, str]] = {
            f"{name}_{field}": (name, field)
            for name in self.mechanism.axes
            for field in _JOINT_FIELDS
        }
        base = {} if self.fixed_base else dict(_BASE_FIELDS)
        starts |= {f"base_{field}": (None, field) for field in base.values()}
        if base and self.settings.imu is None:
            base |= {f"orientation.{angle}": angle for angle in ANGLES}
        for name, signal in self.task.sensed.items():
            if signal.joint in self.mechanism.axes and signal.field in _JOINT_FIELDS:
                starts[name] = signal.joint, str(signal.field)
            elif quantity(signal) in base:
                starts[name] = None, base[quantity(signal)]
        return starts

    def _put_base(self, start: Mapping[str, float], raised: float = 0.0) -> None:
        position = start.get("x", 0.0), start.get("y", 0.0), self._height + raised
        orientation = bullet.getQuaternionFromEuler([start.get(angle, 0.0) for angle in ANGLES])
        self.place(*Pose(position, orientation).then(self.base.centre))

    def _clearance(self) -> float | None:
        return min(self.clearances().values(), default=None)

    def _count_strikes(self, seconds: float) -> None:
        for joint, (low, high) in self._stops.items():
            position = self.handle.joint_state(joint)[0]
            room = min(position - low, high - position)
            if room < 0 and joint not in self._at_stops:
                self._at_stops.add(joint)
                self._strikes += 1
            elif room > _STOP_MARGIN * (high - low):
                self._at_stops.discard(joint)
