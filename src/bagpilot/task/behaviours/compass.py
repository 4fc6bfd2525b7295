"""Compass moves on a wheeled base, and a key carried to a lock, from sensed signals alone."""

import math
from typing import Literal

from bagpilot.errors import BagpilotError
from bagpilot.task.behaviours.base import Behaviour, Signals
from bagpilot.task.settings.rooms import CompassSettings
from bagpilot.task.task import Task

_OBJECTS = ("key_x", "key_y", "lock_x", "lock_y")
_AIMED = 0.1  # radians; the rest of a turn is made while driving
# In cells:
_ARRIVED = 0.05
_PROGRESS = 0.02
_LOOK_AHEAD = 0.5


def compass_of(task: Task, user: str) -> CompassSettings:
    """The settings of the task's compass moves, which `user` cannot do without."""
    if not isinstance(task.spec.behaviour, CompassSettings):
        raise BagpilotError(f"{user} needs `behaviour: compass`, as in the task four_rooms")
    return task.spec.behaviour


def given_numbers(task: Task) -> dict[str, float]:
    """The signals that the task file sets to a number."""
    return {name: s.value for name, s in task.signals.items() if s.value is not None}


class Compass(Behaviour):
    """Turn on the spot, drive to the next cell's centre, and back off after a bump.

    An action is a step in cells, [east, north]; the command is (forward speed, turn rate). Cell
    centres lie at whole multiples of `cell`, so errors do not add up from move to move.

    Reads `x`, `y`, `yaw`, and `bumper` if there is one. `key_x`, `key_y`, `lock_x` and `lock_y`
    may be sensed or be numbers in the task file.
    """

    def __init__(self, task: Task, settings: CompassSettings) -> None:
        super().__init__(task, settings)
        self._settings = settings
        self._given = given_numbers(task)
        for name in ("x", "y", *(() if settings.jump else ("yaw",))):
            if name not in task.sensed:
                raise BagpilotError(f"behaviour: a compass move needs the sensed signal '{name}'")
        for name in _OBJECTS:
            if name not in task.sensed and name not in self._given:
                raise BagpilotError(f"behaviour: '{name}' must be a sensed signal or a number")
        steps = task.actions.table.tolist()
        if not steps or any(sorted(map(abs, step)) != [0, 1] for step in steps):
            raise BagpilotError("actions: a compass move is [0, 1], [0, -1], [1, 0] or [-1, 0]")
        if len(task.stop) != 2:
            raise BagpilotError("command: a compass move has two fields, linear.x and angular.z")
        # A higher gain would overshoot between two ticks.
        self._gain = min(settings.gain, 0.5 / task.period)
        self._phase: Literal["turn", "drive", "retreat"] = "turn"
        self._home = self._direction = (0.0, 0.0)
        self._heading = self._farthest = self._progressed_at = 0.0
        self.reset({})

    def reset(self, signals: Signals) -> None:
        self.provided = {"has_key": 0.0, "opened": 0.0, "bumped": 0.0}

    def begin(self, action: int, signals: Signals) -> None:
        cell = self._settings.cell
        east, north = self._actions.checked(action)[1]
        self._direction = east, north
        self.provided["bumped"] = 0.0
        if self._settings.jump:
            self.command = (east * cell, north * cell)
            return
        self._home = (round(signals["x"] / cell) * cell, round(signals["y"] / cell) * cell)
        self._heading = math.atan2(north, east)
        self._phase, self._farthest = "turn", -math.inf
        self._steer(signals, 0.0)

    def tick(self, signals: Signals, elapsed: float) -> bool:
        if self._settings.jump:
            self.provided["bumped"] = float(_is_pressed(signals))
        elif not self._steer(signals, elapsed):
            if elapsed < self._settings.timeout:
                return False
            self.provided["truncated"] = 1.0  # the robot is stuck somewhere between two cells
        self.command = (0.0, 0.0)
        if self._is_at("key", signals):
            self.provided["has_key"] = 1.0
        if self.provided["has_key"] and self._is_at("lock", signals):
            self.provided["opened"] = 1.0
        return True

    def _steer(self, signals: Signals, elapsed: float) -> bool:
        """Set the command, unless the move is over; say whether it is."""
        settings, (east, north) = self._settings, self._direction
        x, y = signals["x"] - self._home[0], signals["y"] - self._home[1]
        ahead, aside = x * east + y * north, y * east - x * north
        error = math.remainder(self._heading - signals["yaw"], math.tau)
        if self._phase != "retreat":  # steering in reverse would, with latency, drift along a wall
            error -= math.atan(aside / (_LOOK_AHEAD * settings.cell))
        if self._phase == "turn" and abs(error) < _AIMED:
            self._phase = "drive"
        if self._phase == "drive":
            if ahead > self._farthest + _PROGRESS * settings.cell:
                self._farthest, self._progressed_at = ahead, elapsed
            stalled = elapsed - self._progressed_at > settings.patience
            if stalled or _is_pressed(signals):
                self._phase, self.provided["bumped"] = "retreat", 1.0
        speed = 0.0
        if self._phase != "turn":
            remaining = (settings.cell if self._phase == "drive" else 0.0) - ahead
            if abs(remaining) < _ARRIVED * settings.cell:
                return True
            speed = max(-settings.speed, min(settings.speed, self._gain * remaining))
        self.command = (
            speed,
            max(-settings.turn_rate, min(settings.turn_rate, self._gain * error)),
        )
        return False

    def _is_at(self, thing: str, signals: Signals) -> bool:
        known = {**signals, **self._given}
        gap = max(abs(known["x"] - known[f"{thing}_x"]), abs(known["y"] - known[f"{thing}_y"]))
        return gap < self._settings.cell / 2


def _is_pressed(signals: Signals) -> bool:
    return signals.get("bumper", 0.0) > 0.5
