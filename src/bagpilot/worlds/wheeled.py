"""A differential drive on a level floor, in PyBullet."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.markers import Marker
from bagpilot.task.messages.poses import Pose
from bagpilot.task.settings.rooms import WheeledSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Picture
from bagpilot.worlds.bullet import BulletWorld, bullet
from bagpilot.worlds.scenery import LINOLEUM, Scenery


class WheeledWorld(BulletWorld):
    """The command is that of `cmd_vel`: forward speed and turn rate. Subclasses add the walls."""

    def __init__(self, task: Task, settings: WheeledSettings, gui: bool = False) -> None:
        super().__init__(task, settings, gui)
        try:
            self._wheels = [self.joint(name) for name in settings.wheels]
        except BagpilotError:
            self.close()
            raise
        self._torques = [self.call("getJointInfo", self.body, w)[10] or 1.0 for w in self._wheels]
        self._radius, self._half_track = settings.wheel_radius, settings.wheel_separation / 2
        lowest = min(self.call("getAABB", self.body, wheel)[0][2] for wheel in self._wheels)
        self._height = self.base.motion().position[2] - lowest
        low, high = self.call("getAABB", self.body)
        self.width = float(max(high[0] - low[0], high[1] - low[1]))
        self._ground = self.add_ground()
        self._shown: dict[str, int] = {}

    def settle(self) -> None:
        """A client's very first step differs from later ones, and no episode may depend on that."""
        self.reset({}, np.random.default_rng(0))
        self.advance(self.task.stop, self.task.period)

    def put_robot(self, x: float, y: float, yaw: float) -> None:
        for wheel in self._wheels:
            bullet.resetJointState(self.body, wheel, 0, 0, self.client)
        pose = Pose((x, y, self._height), bullet.getQuaternionFromEuler((0, 0, yaw)))
        self.place(*pose.then(self.base.centre))

    def pose(self) -> tuple[float, float, float]:
        """x, y and yaw."""
        (x, y, _), orientation, _, _ = self.base.motion()
        return x, y, bullet.getEulerFromQuaternion(orientation)[2]

    def touches_wall(self) -> bool:
        return any(
            contact[2] != self._ground and contact[9] > 0  # the other body, and the normal force
            for contact in bullet.getContactPoints(self.body, physicsClientId=self.client)
        )

    def advance(self, command: Sequence[float], seconds: float) -> None:
        self.drive(command, seconds)

    def drive(
        self, command: Sequence[float], seconds: float, *before_steps: Callable[[float], None]
    ) -> None:
        speed, swerve = command[0], command[1] * self._half_track
        for wheel, side, torque in zip(self._wheels, (-1, 1), self._torques, strict=True):
            self.handle.set_motor(wheel, (speed + side * swerve) / self._radius, torque)
        self.simulate(seconds, *before_steps)
        if self.gui:
            self._show_objects()

    def render(self, width: int, height: int) -> Picture:
        self._show_objects()
        return super().render(width, height)

    def prepare_view(self, target: Sequence[float]) -> None:
        self._scenery.follow(target)

    @cached_property
    def _scenery(self) -> Scenery:
        """Built when first seen, since every further body slows the engine."""
        return Scenery(self, self._ground, 1.0, LINOLEUM)

    def look(self, marker: Marker) -> int:
        """A visual shape like the marker's."""
        shape = bullet.GEOM_BOX if marker.shape == "cube" else bullet.GEOM_SPHERE
        half = np.divide(marker.size, 2)
        options = {"radius": half[0], "halfExtents": half, "rgbaColor": marker.colour}
        return int(self.call("createVisualShape", shape, **options))

    def _show_objects(self) -> None:
        """Move the pictures of goal, key and lock, which nothing collides with."""
        for marker in self.markers():
            if marker.name == "walls":
                continue
            if marker.name not in self._shown:
                self._shown[marker.name] = self.call("createMultiBody", 0, -1, self.look(marker))
            body = self._shown[marker.name]
            self.call("resetBasePositionAndOrientation", body, marker.points[0], (0, 0, 0, 1))
