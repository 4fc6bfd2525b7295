"""Any URDF as a world: the task file says which joints are driven, and how."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.task.settings.worlds import ArticulatedSettings
from bagpilot.task.task import Task
from bagpilot.worlds.bullet import BulletWorld, bullet
from bagpilot.worlds.descriptions import loadable

_UNLIMITED_EFFORT = 1e4  # for a URDF that states none


class ArticulatedWorld(BulletWorld):
    """`start` names joints' signals, or `<joint>_position` and `<joint>_velocity`."""

    def __init__(self, task: Task, settings: ArticulatedSettings, gui: bool = False) -> None:
        if len(settings.joints) != len(task.stop):
            raise BagpilotError(
                f"world.joints: name one joint for each of the command's {len(task.stop)} values"
            )
        super().__init__(task, settings, gui, fixed_base=settings.fixed_base)
        if not settings.fixed_base:
            self.add_ground()
        (x, y, z), orientation = self.call("getBasePositionAndOrientation", self.body)
        self._home = (x, y, z + settings.base_height), orientation
        self._driven = [(self.joint(name), mode) for name, mode in settings.joints.items()]
        self._efforts = {
            index: self.call("getJointInfo", self.body, index)[10] or _UNLIMITED_EFFORT
            for index, _ in self._driven
        }
        self._starts = {
            f"{name}_{field}": (index, field)
            for name, index in self.joint_indices.items()
            for field in ("position", "velocity")
        } | {
            name: (self.joint(signal.joint), str(signal.field))
            for name, signal in task.sensed.items()
            if signal.joint and signal.field != "effort"
        }
        self.start_names = list(self._starts)
        self.place(*self._home)

    def load_body(self, urdf: str) -> int:
        with loadable(Path(urdf), fixed_base=self.fixed_base) as plain:
            try:
                return super().load_body(plain)
            except BagpilotError as error:
                raise BagpilotError(str(error).replace(plain, urdf)) from None

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        if not self.fixed_base:
            self.place(*self._home)
        given = {self._starts[name]: value for name, value in start.items()}
        for index in self.joint_indices.values():
            position, velocity = (
                given.get((index, "position"), 0),
                given.get((index, "velocity"), 0),
            )
            bullet.resetJointState(self.body, index, position, velocity, self.client)

    def advance(self, command: Sequence[float], seconds: float) -> None:
        drive, body, client = bullet.setJointMotorControl2, self.body, self.client
        for (index, mode), value in zip(self._driven, command, strict=True):
            if mode == "effort":
                drive(body, index, bullet.TORQUE_CONTROL, force=value, physicsClientId=client)
            elif mode == "velocity":
                limit = self._efforts[index]
                drive(body, index, bullet.VELOCITY_CONTROL, 0, value, limit, physicsClientId=client)
            else:
                limit = self._efforts[index]
                drive(body, index, bullet.POSITION_CONTROL, value, 0, limit, physicsClientId=client)
        self.simulate(seconds)
