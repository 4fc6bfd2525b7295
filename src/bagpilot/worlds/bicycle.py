"""A bicycle in PyBullet: a free body that only its tyres' friction holds on course."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.markers import Marker
from bagpilot.task.settings.bicycle import BicycleSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Vector
from bagpilot.worlds.bicycle_textbook import STATE_NAMES, check_command
from bagpilot.worlds.bullet import BulletWorld, bullet
from bagpilot.worlds.goal import goals_of
from bagpilot.worlds.scenery import GRASS, Scenery

_DRIVE_TORQUE = 50.0  # N m, at most


class BicycleWorld(BulletWorld):
    """The command is the handlebar's torque and the rider's shift. Left is positive throughout.

    A start's `x` and `y` are where the rear tyre touches the ground.
    """

    start_names = STATE_NAMES

    def __init__(self, task: Task, settings: BicycleSettings, gui: bool = False) -> None:
        check_command(task)
        super().__init__(task, settings, gui)
        self.goals, self._speed = goals_of(task), settings.speed
        try:
            self._measure()
        except BagpilotError:
            self.close()
            raise
        self._ground = self.add_ground(settings.friction)
        for wheel in (self._rear, self._front):  # the engine multiplies the two frictions
            self.call("changeDynamics", self.body, wheel, lateralFriction=1.0)
        self.handle.set_motor(self._rear, self._speed / self._rear_radius, _DRIVE_TORQUE)

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        """Already rolling without slip, so that the first steps are like any others."""
        x, y, heading, steer, steer_rate, lean, lean_rate = (
            start.get(name, 0.0) for name in STATE_NAMES
        )
        speed, cos, sin = self._speed, math.cos(heading), math.sin(heading)

        def in_world(ahead: float, left: float, up: float) -> Vector:
            return cos * ahead - sin * left, sin * ahead + cos * left, up

        # The frame's centre of mass, from the rear tyre.
        ahead, left, up = self._ahead, self._up * math.sin(lean), self._up * math.cos(lean)
        east, north, _ = in_world(ahead, left, up)
        self.place((x + east, y + north, up), bullet.getQuaternionFromEuler((-lean, 0, heading)))
        yaw_rate = speed * math.tan(steer) / (self._wheelbase * math.cos(lean))
        bullet.resetBaseVelocity(
            self.body,
            in_world(speed - yaw_rate * left, yaw_rate * ahead + lean_rate * up, -lean_rate * left),
            in_world(-lean_rate, 0, yaw_rate),
            self.client,
        )
        for joint, position, rate in (
            (self._rear, 0.0, speed / self._rear_radius),
            (self._front, 0.0, speed / (self._front_radius * math.cos(steer))),
            (self._steering, steer, steer_rate),
            (self._rider, 0.0, 0.0),
        ):
            bullet.resetJointState(self.body, joint, position, rate, self.client)

    def advance(self, command: Sequence[float], seconds: float) -> None:
        torque, shift = command

        def ride(_: float) -> None:
            if torque:
                self.handle.push(self._steering, torque)
            bullet.setJointMotorControl2(
                self.body,
                self._rider,
                bullet.POSITION_CONTROL,
                targetPosition=shift,
                force=self._rider_force,
                maxVelocity=self._rider_speed,
                physicsClientId=self.client,
            )

        self.simulate(seconds, ride)

    def markers(self) -> list[Marker]:
        return [goal.marker() for goal in self.goals]

    def prepare_view(self, target: Sequence[float]) -> None:
        self._scenery.follow(target)

    @cached_property
    def _scenery(self) -> Scenery:
        """Built when first seen, since every further body slows the engine."""
        return Scenery(self, self._ground, 3.0, GRASS, self.goals)

    def _measure(self) -> None:
        """Take the sizes from the URDF, as it was loaded: upright, and facing along x."""
        self._rear, self._front = self.joint("rear_axle"), self.joint("front_axle")
        self._steering, self._rider = self.joint("steering"), self.joint("rider_slider")
        rider = self.call("getJointInfo", self.body, self._rider)
        self._rider_force, self._rider_speed = rider[10:12]
        self._rear_radius, self._front_radius = map(self._radius, (self._rear, self._front))
        centre = self.call("getBasePositionAndOrientation", self.body)[0]
        rear, front = (
            self.call("getLinkState", self.body, i)[4] for i in (self._rear, self._front)
        )
        self._ahead, self._up = centre[0] - rear[0], centre[2] - rear[2] + self._rear_radius
        self._wheelbase = front[0] - rear[0]

    def _radius(self, wheel: int) -> float:
        shapes = self.call("getCollisionShapeData", self.body, wheel)
        if [shape[2] for shape in shapes] != [bullet.GEOM_CYLINDER]:
            raise BagpilotError(f"{self.settings.urdf}: give each wheel one cylinder to collide as")
        return float(shapes[0][3][1])
