"""Following a path with smooth commands of speed and turn rate, clear of what the lidar sees."""

import cmath
import math

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.policy.hierarchy.graph import Points
from bagpilot.policy.hierarchy.mapping import CELL
from bagpilot.policy.hierarchy.robot import Robot, View

STOP = (0.0, 0.0)

# Gaps between the robot's side and an obstacle, in metres:
_PASSABLE = 0.015  # the least that a route may have
_STOPPING = 0.025  # the robot does not drive on towards anything nearer
_TIGHT = 0.06  # a route costs far more where it has less, since the robot may not get through
_STEERING = 0.11  # it steers away from anything nearer
_PREFERRED = 0.2  # and somewhat more below this

_NEAREST_AIM = 0.25  # metres
_TURN_GAIN = 1.8  # 1/s; low enough for 0.3 s of latency
_FASTEST_TURN = 1.3  # rad/s; a faster one would smear the scans
_ON_THE_SPOT = 0.8  # radians off course, from which the robot only turns
_BRAKING = 0.8  # seconds in which the present speed may cover the free way ahead
_PATIENCE, _PROGRESS = 8.0, 0.2  # to go fewer metres than that in those seconds is to be stuck
_SWERVES = np.linspace(-1.4, 1.4, 57)
_PROBES = np.array([0.25, 0.6, 1.0])


def cell_costs(clearance: Floats, radius: float, driven: Bools | bool = False) -> Floats:
    """The cost of driving across each cell: its width, more near a wall, infinite if too near.

    Where the robot has `driven`, it takes more than a blurred wall to bar the way.
    """
    gap = clearance - radius
    near, tight = (np.clip(1 - gap / width, 0, 1) ** 2 for width in (_PREFERRED, _TIGHT))
    passable = gap >= _PASSABLE - CELL / 2 * driven
    return np.where(passable, CELL * (1 + 4 * near + 20 * tight), np.inf)


class Driver:
    """Heads for the farthest point of the path ahead that it has a clear line to."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._gain = min(_TURN_GAIN, 0.4 / robot.period)
        self._turn_rate = min(robot.turn_rate, _FASTEST_TURN)
        self._braking = max(_BRAKING, 3 * robot.period)
        self._patience = _PATIENCE + math.pi / self._turn_rate + _PROGRESS / robot.speed
        self.path: Points = np.zeros(0, complex)  # what is left of it
        self._anchor, self._waited = 0j, 0.0

    def advance(self, position: complex) -> float:
        """Drop the part of the path that lies behind; give the distance to the rest."""
        if not len(self.path):
            return math.inf
        gaps = np.abs(self.path[:8] - position)
        self.path = self.path[gaps.argmin() :]
        return float(gaps.min())

    def is_stuck(self, position: complex) -> bool:
        """Ask once in each period of driving. After a yes, the wait begins anew."""
        self._waited += self._robot.period
        stuck = self._waited > self._patience
        if stuck or abs(position - self._anchor) > _PROGRESS:
            self._anchor, self._waited = position, 0.0
        return stuck

    def is_obstructed(self, view: View) -> bool:
        """Whether the lidar sees something on the next metres of the path."""
        ahead = view.from_map(self.path[:16])
        ahead = ahead[np.abs(ahead) < 2]
        gap = np.abs(ahead[:, None] - view.points).min(initial=math.inf)
        return bool(gap < self._robot.radius - CELL / 2)

    def is_as_near_as_it_gets(self, view: View) -> bool:
        """Whether only the last stretch is left, and something is in its way."""
        ahead = view.from_map(self.path[-2:])
        if len(self.path) > 5 or abs(ahead[0]) > _NEAREST_AIM:
            return False
        gaps = self._gaps(ahead, view.points)
        return bool(gaps[-1] < min(_STOPPING, gaps[0] - _STOPPING))

    def command(self, view: View, look_ahead: float = 1.2) -> tuple[float, float]:
        robot = self._robot
        if not robot.sectors:
            look_ahead = 0.2  # only the path itself is known to be free
        points = view.points[np.abs(view.points) < look_ahead + robot.radius + 0.3]
        error = self._course(view.from_map(self.path[:14]), points, look_ahead)
        way = min(self._free_way(points), abs(self.path[:14][-1] - view.position) + 0.03)
        speed = min(robot.speed * (1 - (error / _ON_THE_SPOT) ** 2), way / self._braking)
        turn = max(-self._turn_rate, min(self._turn_rate, self._gain * error))
        return max(speed, 0.0), turn

    def _course(self, ahead: Points, points: Points, look_ahead: float) -> float:
        """The bearing to drive in. All points are in the robot's frame."""
        distances = np.abs(ahead) + 1e-9
        nearest = _first(distances > min(_NEAREST_AIM, look_ahead))
        ahead = ahead[nearest : max(_first(distances > look_ahead), nearest) + 1]
        if not len(points):
            return cmath.phase(ahead[-1])
        gaps = self._gaps(ahead, points)
        clear = np.flatnonzero(gaps >= min(0.75 * _STEERING, gaps[0]))
        aim = complex(ahead[clear[-1]])
        # A path that ends beside a wall is followed there.
        if gaps[clear[-1]] >= (_STEERING if len(self.path) > 6 else _STOPPING):
            return cmath.phase(aim)
        bearings = cmath.phase(aim) + _SWERVES
        probes = np.exp(1j * bearings)[:, None] * (_PROBES * min(abs(aim), 0.3))
        points = points[np.abs(points) < self._robot.radius + 0.4]
        room = np.abs(probes[..., None] - points).min(axis=2, initial=1) - self._robot.radius
        crowding = (np.maximum(1 - room / _STEERING, 0) ** 2).mean(axis=1)
        return math.remainder(bearings[(crowding - np.cos(_SWERVES)).argmin()], math.tau)

    def _gaps(self, ends: Points, points: Points) -> Floats:
        """How near the robot would come to an obstacle on its straight way to each end."""
        along = np.clip((points / (ends[:, None] + 1e-9)).real, 0, 1)
        return (
            np.abs(points - along * ends[:, None]).min(axis=1, initial=np.inf) - self._robot.radius
        )

    def _free_way(self, points: Points) -> float:
        """How far the robot can go straight on."""
        width = self._robot.radius + _STOPPING
        points = points[(points.real > 0) & (np.abs(points.imag) < width)]
        return float((points.real - np.sqrt(width**2 - points.imag**2)).min(initial=math.inf))


def _first(marks: Bools) -> int:
    """The index of the first that is set, or else the last."""
    return int(marks.argmax()) if marks.any() else len(marks) - 1
