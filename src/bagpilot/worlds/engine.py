"""PyBullet, and a body in one of its clients."""

import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from bagpilot.streams import diverted

with open(os.devnull, "wb") as _nowhere, diverted(2, _nowhere.fileno()):  # it prints its build date
    bullet: Any = import_module("pybullet")

BASE = -1  # the index of the root link
TOP_SPEED = 1e6  # at which the engine caps every joint


class Body:
    """The calls that are made at every step."""

    def __init__(self, client: int, number: int) -> None:
        self.client, self.number = client, number
        self._step = 0.0
        self._motors: dict[int, tuple[float, float]] = {}

    def set_step(self, seconds: float) -> None:
        """The engine keeps a motor's limit as an impulse for one step, so each is set anew."""
        if seconds != self._step:
            bullet.setPhysicsEngineParameter(fixedTimeStep=seconds, physicsClientId=self.client)
            self._step, motors, self._motors = seconds, self._motors, {}
            for joint, (velocity, most) in motors.items():
                if most:
                    self.set_motor(joint, velocity, most)

    def joint_state(self, joint: int) -> Sequence[float]:
        """Position, velocity, reaction forces, and the motor's torque in the last step."""
        return bullet.getJointState(self.number, joint, self.client)

    def set_joint(self, joint: int, position: float, velocity: float) -> None:
        bullet.resetJointState(self.number, joint, position, velocity, self.client)

    def push(self, joint: int, effort: float) -> None:
        """Exert a force or torque, which lasts for one step."""
        bullet.setJointMotorControl2(
            self.number, joint, bullet.TORQUE_CONTROL, 0, 0, effort, 0, 0, 0, self.client
        )

    def set_motor(self, joint: int, velocity: float, most: float) -> None:
        """From now on, bring a joint to that velocity with at most that effort."""
        if self._motors.get(joint) == (velocity, most):
            return
        self._motors[joint] = velocity, most
        bullet.setJointMotorControl2(
            self.number,
            joint,
            bullet.VELOCITY_CONTROL,
            0,
            velocity,
            most,
            physicsClientId=self.client,
        )
