"""How a command moves a joint, within the effort and speed limits of its URDF."""

import math
from abc import ABC, abstractmethod

from bagpilot.errors import BagpilotError
from bagpilot.task.settings.hardware import MotorSpec
from bagpilot.worlds.engine import TOP_SPEED, Body
from bagpilot.worlds.mechanism import Mechanism

_UNLIMITED_EFFORT = 1e4  # of a servo whose URDF states none; any more would break through a stop
_POSITION_LAG = 0.04  # seconds in which a position servo closes 63% of a small error
_CLOSE = 1e-6  # the share by which two speeds may differ and count as the same
_FASTEST_SERVO = 1e3  # assumed where the URDF states no speed


class Drive(ABC):
    """Set `command`, and call `act` before each step of the engine.

    A joint has one motor in the engine, which must serve as drive, friction and speed limit.
    """

    back_emf = 0.0  # as damping
    holds_damping = False  # whether its motor overrules the joint's damping, however long the step

    def __init__(self, body: Body, mechanism: Mechanism, name: str) -> None:
        self._body, self._limits = body, mechanism.joints[name]
        self._axis, self._inertia = mechanism.axes[name], mechanism.inertia(name)
        self.reset()

    def reset(self) -> None:
        self.command = 0.0
        self._pushed: float | None = 0.0  # None while the motor drives

    @abstractmethod
    def act(self, seconds: float) -> None:
        """Set the joint's forces for a step of that length."""

    def effort(self) -> float:
        """What the actuator exerted in the last step."""
        if self._pushed is not None:
            return self._pushed
        axis, most = self._axis, self._limits.effort
        _, velocity, _, net = self._body.joint_state(axis.joint)
        sliding = math.copysign(axis.friction, velocity * axis.ratio) * (abs(velocity) > 1e-9)
        return _clipped(net * axis.ratio + sliding, most)

    def _state(self) -> tuple[float, float]:
        axis = self._axis
        position, velocity, _, _ = self._body.joint_state(axis.joint)
        return (position - axis.offset) / axis.ratio, velocity / axis.ratio

    def _set_motor(self, velocity: float, most: float) -> None:
        axis = self._axis
        self._body.set_motor(axis.joint, velocity * axis.ratio, most / abs(axis.ratio))


class EffortDrive(Drive):
    """The command is a force or a torque."""

    def act(self, seconds: float) -> None:
        fastest, most, friction = self._limits.velocity, self._limits.effort, self._axis.friction
        velocity = self._state()[1] if self.back_emf or fastest < TOP_SPEED else 0.0
        effort = _clipped(self._wanted(velocity), most)
        net = max(abs(effort) - friction, 0.0)
        reached = velocity + math.copysign(net, effort) * seconds / self._inertia
        if self._must_brake(velocity, effort):
            self._pushed = None
            self._set_motor(
                math.copysign(fastest, velocity), min(most, _UNLIMITED_EFFORT) + friction
            )
        elif net and reached * math.copysign(1, effort) > fastest / 2:
            self._pushed = None
            self._set_motor(math.copysign(fastest, effort), net)
        else:
            self._pushed = effort
            self._set_motor(0.0, friction)
            self._body.push(self._axis.joint, effort / self._axis.ratio)

    def _wanted(self, velocity: float) -> float:
        return self.command

    def _must_brake(self, velocity: float, effort: float) -> bool:
        """Beyond the speed limit; or at it, where less than `effort` kept the joint there."""
        excess = abs(velocity) / self._limits.velocity - 1
        return excess > _CLOSE or (excess > -_CLOSE and (effort - self.effort()) * velocity > 0)


class VoltageDrive(EffortDrive):
    """The command is the voltage across a DC motor."""

    def __init__(self, body: Body, mechanism: Mechanism, name: str, motor: MotorSpec) -> None:
        super().__init__(body, mechanism, name)
        if not (motor.torque_constant and motor.resistance):
            raise BagpilotError(
                f"world.motor: joint '{name}' is driven in volts, so give the motor's "
                "torque_constant and resistance"
            )
        self._gain = motor.torque_constant / motor.resistance
        self.back_emf = motor.torque_constant * self._gain

    def _wanted(self, velocity: float) -> float:
        return self._gain * self.command - self.back_emf * velocity


class VelocityDrive(Drive):
    """The command is a speed, which is reached as fast as the effort limit allows."""

    def __init__(self, body: Body, mechanism: Mechanism, name: str, period: float) -> None:
        super().__init__(body, mechanism, name)
        self._most, damping = min(self._limits.effort, _UNLIMITED_EFFORT), self._axis.damping
        # So strong a motor always reaches its speed, and so brief a decay would not be seen.
        self.holds_damping = (
            self._most > 3 * damping * min(self._limits.velocity, _FASTEST_SERVO)
            and damping * period > 10 * self._inertia
        )

    def act(self, seconds: float) -> None:
        position, velocity = self._state()
        target = _clipped(self._wanted(position, seconds), self._limits.velocity)
        braking = not target or not 0 <= velocity / target <= 1 + _CLOSE
        most = self._most + (self._axis.friction if braking else -self._axis.friction)
        self._set_motor(target if most > 0 else 0.0, abs(most))
        self._pushed = None if most > 0 else math.copysign(self._most, target)

    def _wanted(self, position: float, seconds: float) -> float:
        return self.command


class PositionDrive(VelocityDrive):
    """The command is a position, which a servo approaches within its limits."""

    def _wanted(self, position: float, seconds: float) -> float:
        low, high = self._limits.stops
        error = min(max(self.command, low), high) - position
        return -math.expm1(-seconds / _POSITION_LAG) * error / seconds


def _clipped(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
