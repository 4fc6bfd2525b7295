"""A differential drive among walls, in PyBullet."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.markers import Marker
from bagpilot.task.behaviours.compass import compass_of
from bagpilot.task.settings.rooms import RoomsSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Picture
from bagpilot.worlds.bullet import BulletWorld, bullet
from bagpilot.worlds.floor import FLOOR_SIGNALS, Floor


class RoomsWorld(BulletWorld):
    """The command is that of `cmd_vel`: forward speed and turn rate. A bump is a wall's contact."""

    own_signals = FLOOR_SIGNALS

    def __init__(self, task: Task, settings: RoomsSettings, gui: bool = False) -> None:
        if compass_of(task, "this world").jump:
            raise BagpilotError("a robot on wheels cannot jump: set behaviour.jump to false")
        self.floor = Floor(task, settings)
        super().__init__(task, settings, gui)
        try:
            self._wheels = [self.joint(name) for name in settings.wheels]
            self._check_room_to_turn()
        except BagpilotError:
            self.close()
            raise
        self._torques = [self.call("getJointInfo", self.body, w)[10] or 1.0 for w in self._wheels]
        self._radius, self._half_track = settings.wheel_radius, settings.wheel_separation / 2
        self._has_bumper = "bumper" in task.sensed
        lowest = min(self.call("getAABB", self.body, wheel)[0][2] for wheel in self._wheels)
        self._height = self.call("getBasePositionAndOrientation", self.body)[0][2] - lowest
        self._ground = self.add_ground()
        walls = self.floor.markers()[0]
        box = self.call(
            "createCollisionShape", bullet.GEOM_BOX, halfExtents=np.divide(walls.size, 2)
        )
        look = self._look(walls)
        for point in walls.points:
            self.call("createMultiBody", 0, box, look, point, useMaximalCoordinates=True)
        self._middle = (np.min(walls.points, axis=0) + np.max(walls.points, axis=0)) / 2
        self._shown: dict[str, int] = {}
        # A client's very first step differs from later ones, and no episode may depend on that.
        self.reset({}, np.random.default_rng(0))
        self.advance(task.stop, task.period)

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        self.floor.place(rng)
        yaw = 0.0 if "start" in self.floor.fixed else rng.uniform(-math.pi, math.pi)
        position = (*self.floor.centre(self.floor.placed["start"]), self._height)
        for wheel in self._wheels:
            bullet.resetJointState(self.body, wheel, 0, 0, self.client)
        self.place(position, bullet.getQuaternionFromEuler((0, 0, yaw)))

    def advance(self, command: Sequence[float], seconds: float) -> None:
        speed, swerve = command[0], command[1] * self._half_track
        bullet.setJointMotorControlArray(
            self.body,
            self._wheels,
            bullet.VELOCITY_CONTROL,
            targetVelocities=((speed - swerve) / self._radius, (speed + swerve) / self._radius),
            forces=self._torques,
            physicsClientId=self.client,
        )
        self.simulate(seconds)
        if self.gui:
            self._show_objects()

    def signals(self) -> dict[str, float]:
        (x, y, _), orientation = bullet.getBasePositionAndOrientation(self.body, self.client)
        bumper = self._has_bumper and any(
            contact[2] != self._ground and contact[9] > 0  # the other body, and the normal force
            for contact in bullet.getContactPoints(self.body, physicsClientId=self.client)
        )
        yaw = bullet.getEulerFromQuaternion(orientation)[2]
        return super().signals() | self.floor.sense(x, y, yaw, bumper)

    def markers(self) -> list[Marker]:
        return self.floor.markers()

    def camera_target(self) -> Sequence[float]:
        return super().camera_target() if self.settings.camera.follow else self._middle.tolist()

    def render(self, width: int, height: int) -> Picture:
        self._show_objects()
        return super().render(width, height)

    def _check_room_to_turn(self) -> None:
        low, high = self.call("getAABB", self.body)
        if (width := max(high[0] - low[0], high[1] - low[1])) > 0.9 * self.floor.cell:
            raise BagpilotError(
                f"the robot is {width:.2f} m across, and would scrape the doorways: "
                f"set behaviour.cell to at least {width / 0.8:.2f}"
            )

    def _look(self, marker: Marker) -> int:
        shape = bullet.GEOM_BOX if marker.shape == "cube" else bullet.GEOM_SPHERE
        half = np.divide(marker.size, 2)
        options = {"radius": half[0], "halfExtents": half, "rgbaColor": marker.colour}
        return int(self.call("createVisualShape", shape, **options))

    def _show_objects(self) -> None:
        """Move the pictures of key and lock, which nothing collides with."""
        for marker in self.floor.markers()[1:]:
            if marker.name not in self._shown:
                self._shown[marker.name] = self.call("createMultiBody", 0, -1, self._look(marker))
            body = self._shown[marker.name]
            self.call("resetBasePositionAndOrientation", body, marker.points[0], (0, 0, 0, 1))
