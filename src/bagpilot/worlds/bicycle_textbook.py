"""The bicycle of Randlov and Alstrom (1998), by its equations."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.markers import Marker
from bagpilot.task.loading import load_task
from bagpilot.task.settings.bicycle import TextbookBicycleSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Joints, Odometry, Picture, World
from bagpilot.worlds.goal import goals_of

_TIME_STEP = 0.01  # seconds; the model is defined by its steps
WHEELBASE = 1.11
WHEEL_RADIUS = 0.34
_HEIGHT = 0.94  # of the centre of mass
_CENTRE_AHEAD = WHEELBASE - 0.66  # of the rear tyre
_RIDER_ABOVE = 0.3
_FRAME_MASS, _WHEEL_MASS, _RIDER_MASS = 15.0, 1.7, 60.0
_MOMENT = (_FRAME_MASS + _RIDER_MASS) * _HEIGHT
_ROLL_INERTIA = 13 / 3 * _FRAME_MASS * _HEIGHT**2 + _RIDER_MASS * (_HEIGHT + _RIDER_ABOVE) ** 2
_SPIN_INERTIA = _WHEEL_MASS * WHEEL_RADIUS**2
_STEER_LIMIT = 1.3963

STATE_NAMES = ("x", "y", "heading", "steer", "steer_rate", "lean", "lean_rate")


def check_command(task: Task) -> None:
    if len(task.stop) != 2:
        raise BagpilotError(
            "actions: a bicycle takes two values, the handlebar's torque and the rider's shift"
        )


class TextbookBicycleWorld(World):
    """The command is the handlebar's torque and the rider's shift. Left is positive throughout.

    `x` and `y` are where the rear tyre touches the ground.
    """

    start_names = STATE_NAMES
    # With NumPy's functions in their place, the equations move many bicycles at once.
    maths: Any = math

    def __init__(self, task: Task, settings: TextbookBicycleSettings, gui: bool = False) -> None:
        super().__init__(task, settings, gui)
        self._state = dict.fromkeys((*STATE_NAMES, "lean_acceleration"), 0.0)
        for name in task.sensed:
            if name not in self._state:
                raise BagpilotError(f"the bicycle: {unknown('signal', name, self._state)}")
        check_command(task)
        self._gravity, self._speed = settings.gravity, settings.speed
        self._model: Any = None

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        self._state = {name: start.get(name, 0.0) for name in self._state}

    def advance(self, command: Sequence[float], seconds: float) -> None:
        steps = max(1, math.ceil(seconds / _TIME_STEP - 1e-6))
        for _ in range(steps):
            self._step(command[0], command[1], seconds / steps)

    def _step(self, torque: float, shift: float, seconds: float) -> None:
        """Semi-implicit Euler: the angles advance with the new rates."""
        x, y, heading, steer, steer_rate, lean, lean_rate, _ = self._state.values()
        maths, speed, spin = self.maths, self._speed, self._speed / WHEEL_RADIUS
        # Signed curvatures of the paths of the front tyre, the rear tyre and the centre of mass.
        front, rear = maths.sin(steer) / WHEELBASE, maths.tan(steer) / WHEELBASE
        centre = rear / maths.hypot(1, _CENTRE_AHEAD * rear)
        turning = speed**2 * (_WHEEL_MASS * WHEEL_RADIUS * (front + rear) + _MOMENT * centre)
        tilt = lean + maths.atan(shift / _HEIGHT)
        lean_acceleration = (
            _MOMENT * self._gravity * maths.sin(tilt)
            - maths.cos(tilt) * (_SPIN_INERTIA * spin * steer_rate + turning)
        ) / _ROLL_INERTIA
        steer_acceleration = (torque - 1.5 * _SPIN_INERTIA * spin * lean_rate) / (_SPIN_INERTIA / 2)
        lean_rate += seconds * lean_acceleration
        steer_rate += seconds * steer_acceleration
        steer += seconds * steer_rate
        steer -= (abs(steer) > _STEER_LIMIT) * (steer - maths.copysign(_STEER_LIMIT, steer))
        travel = speed * seconds
        self._state = {
            "x": x + travel * maths.cos(heading),
            "y": y + travel * maths.sin(heading),
            "heading": heading + travel * maths.tan(steer) / WHEELBASE,
            "steer": steer,
            "steer_rate": steer_rate,
            "lean": lean + seconds * lean_rate,
            "lean_rate": lean_rate,
            "lean_acceleration": lean_acceleration,
        }

    def signals(self) -> dict[str, float]:
        return {name: self._state[name] for name in self.task.sensed}

    def joints(self) -> Joints:
        return Joints(["steering"], [self._state["steer"]], [self._state["steer_rate"]])

    def odometry(self) -> Odometry:
        x, y, heading, steer, _, lean, lean_rate, _ = self._state.values()
        sin_roll, cos_roll = math.sin(-lean / 2), math.cos(lean / 2)
        sin_yaw, cos_yaw = math.sin(heading / 2), math.cos(heading / 2)
        yaw_rate = self._speed * math.tan(steer) / WHEELBASE
        return Odometry(
            (x, y, 0.0),
            (sin_roll * cos_yaw, sin_roll * sin_yaw, cos_roll * sin_yaw, cos_roll * cos_yaw),
            (self._speed, 0.0, 0.0),
            (-lean_rate, -yaw_rate * math.sin(lean), yaw_rate * math.cos(lean)),
        )

    def markers(self) -> list[Marker]:
        return [goal.marker() for goal in goals_of(self.task)]

    def render(self, width: int, height: int) -> Picture:
        """The rigid bicycle stands as the equations say, for the picture alone."""
        if self._model is None:
            rigid = load_task("bicycle")
            assert rigid.spec.world is not None
            self._model = rigid.spec.world.load()(rigid, rigid.spec.world)
            self._model.goals = goals_of(self.task)
        self._model.reset(self._state, np.random.default_rng(0))
        picture: Picture = self._model.render(width, height)
        return picture

    def close(self) -> None:
        if self._model is not None:
            self._model.close()
