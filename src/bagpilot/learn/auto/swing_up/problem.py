"""A swing-up in a mechanism's own terms: its goal, sizes, limits and starts."""

from __future__ import annotations

import itertools
import math
from functools import cached_property

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto.swing_up import constants
from bagpilot.learn.auto.swing_up.balance import Equilibrium
from bagpilot.learn.auto.swing_up.probe import (
    Probe,
    at_rest,
    best_pose,
    limits_around,
    tracking_slopes,
)
from bagpilot.model import HARSH, Model
from bagpilot.model.rigid_body.structure import RigidBody
from bagpilot.model.starts import draw_starts
from bagpilot.task.expressions import wrap

_STARTS = 2048
_AS_MUCH = 0.3  # of the spread of the rewards
_HANGING = 0.3  # radians from where the mechanism comes to rest


class NoSwingUp(Exception):
    """The task is of another kind, which other proposers serve."""


class Problem:
    """Arrays are (n,), by joint, unless they say otherwise."""

    def __init__(self, model: Model, structure: RigidBody, rng: np.random.Generator) -> None:
        self.task, self.structure, self.fit = model.task, structure, structure.fitted
        self.probe = Probe(model, structure.simulator)
        self.n, self.angle = len(self.fit.joints), self.fit.library.angles
        self.placed = np.array([joint.position is not None for joint in self.fit.joints])
        self._likeliest = self.fit.library.mechanisms(self.fit.weights[None])
        recorded = structure.simulator.states_of(model.series.outputs)[:, : self.n]
        self._travel = np.ptp(recorded, axis=0)
        # (many, 3 n)
        self.starts = structure.simulator.states_of(draw_starts(model, _STARTS, rng, HARSH.blur))
        first = self.starts[0, : self.n]
        self.start = first + np.median(self.apart(self.starts[:, : self.n], first), axis=0)
        self._find_goal(rng)
        far = np.abs(self.apart(recorded, self.goal))[:, self.angle].max(axis=1) > constants.FAR
        if far.mean() < 0.25:
            raise NoSwingUp("the robot stays near its goal")
        self._find_sizes()
        self._follow_set_points(rng)

    def apart(self, positions: Floats, origin: Floats) -> Floats:
        """Their difference, the short way round for angles."""
        return np.where(self.angle, wrap(positions - origin), positions - origin)

    def regulator(self, vigour: float) -> tuple[Floats, Floats]:
        """An LQR's gain and cost to go. `vigour` multiplies the commands that it finds cheap."""
        place = np.where(self.angle, 0.85, 0.5 * self.width) * np.where(self.placed, 1, 1e3)
        return self.balance.regulator(np.r_[place, 3 * self.rate], vigour * self.reach)

    @cached_property
    def basin(self) -> Floats:
        """(2 n, 2 n): errors that it maps into the unit ball keep the LQR within the range."""
        size = 2 * self.n
        gain, value = self.regulator(1.0)
        gain, value = gain[:, :size] / self.reach[:, None], value[:size, :size]
        greatest = np.diag(gain @ np.linalg.solve(value, gain.T)).max()
        return np.asarray(np.linalg.cholesky(value * greatest).T * np.r_[self.placed, [1] * self.n])

    @cached_property
    def hangs(self) -> bool:
        """Whether episodes begin where the mechanism comes to rest."""
        rest = self._equilibrium(self.start, steered=False).pose
        offsets = self.apart(self.starts[:, : self.n], rest)[:, self.angle]
        return bool(np.quantile(np.abs(offsets).max(axis=1), 0.8) < _HANGING)

    def _equilibrium(self, pose: Floats, steered: bool) -> Equilibrium:
        space = self.task.actions
        scale = np.r_[
            np.where(self.angle, 0.01, 1e-3 * self._travel), steered * (space.high - space.low)
        ]
        return Equilibrium.near(self._likeliest, pose, np.array(self.task.rest, float), scale)

    def _find_goal(self, rng: np.random.Generator) -> None:
        """The equilibrium nearest to the pose that pays most, or else another that pays as much.

        A learned reward may be flat beyond the recording, so that its best pose says little.
        """
        reach = np.where(self.angle, math.pi, 2 * self._travel)
        pose = best_pose(self.probe, self.start, reach, rng)
        self.balance, space = self._equilibrium(pose, steered=True), self.task.actions
        within = (space.low <= self.balance.command) & (self.balance.command <= space.high)
        near = np.abs(self.balance.pose - pose)[self.angle].max() < constants.FAR
        if not (within.all() and near):
            resting = self._equilibrium(pose, steered=False).pose
            turns = itertools.product(*[(0, math.pi) if angle else (0,) for angle in self.angle])
            others = [self._equilibrium(resting + turn, steered=False) for turn in turns]
            paid = self.probe.steady(at_rest(np.array([*(e.pose for e in others), pose])))[0]
            if not paid[:-1].max() > paid[-1] - _AS_MUCH * np.ptp(paid):
                raise NoSwingUp("the goal cannot be held")
            self.balance = others[int(paid[:-1].argmax())]
        self.goal = self.balance.pose

    def _find_sizes(self) -> None:
        space, held = self.task.actions, self.balance.command
        # rad/s, of the fastest fall from the goal: the inverse of the time unit.
        self.frequency = math.sqrt(np.abs(np.linalg.eigvals(self.balance.stiffness)).max())
        # (m,): the middle and the half range of the commands that are used.
        self.centre = (space.low + space.high) / 2
        self.reach = np.maximum((space.high - space.low) / 2, 1e-12)
        push = np.abs(self.balance.authority) @ self.reach
        if not (self.frequency > 0 and push[self.angle].max() > 0):
            raise NoSwingUp("no command swings it")
        used = constants.MOST_STRENGTH * self.frequency**2 / push[self.angle].max()
        if used < 1 and not space.discrete:
            self.centre = held + used * (self.centre - held)
            self.reach, push = used * self.reach, used * push
        self.unit = 1 / (self.frequency * self.task.period)  # in periods
        # A typical rate, and how far a swing moves each joint.
        self.rate = np.where(self.angle, self.frequency, 0.7 * push / self.frequency + 1e-9)
        width = np.where(self.angle, 3.0, 3.5 * self.rate / self.frequency)
        farthest = constants.FARTHEST_LIMIT * np.r_[width * ~self.angle, self.rate]
        # (2, 2 n): the least and the greatest positions and rates.
        self.limits = limits_around(self.probe, self.goal, farthest)
        # A joint that has struck one stop most likely has another, as far on the other side.
        stops = self.fit.stops
        stops = np.where(np.isfinite(stops), stops, 2 * self.start - stops[::-1])
        stops = np.where(np.sign(stops - self.goal) == [[-1], [1]], stops, [[-np.inf], [np.inf]])
        self.limits[:, : self.n] = np.clip(self.limits[:, : self.n], *stops)
        self.width = np.minimum(width, np.diff(self.limits, axis=0)[0, : self.n])

    def _follow_set_points(self, rng: np.random.Generator) -> None:
        """Find the tolerances; and for each start some set points, and the goal that they give."""
        by_pose, by_set_point = tracking_slopes(self.probe, self.goal)
        follows = -by_set_point @ np.linalg.pinv(by_pose * ~self.angle[:, None], rcond=1e-6)
        missed = np.abs(follows @ by_pose + by_set_point).max(initial=0)
        if missed > 1e-2 * np.abs(by_set_point).max(initial=0):
            raise NoSwingUp("a set point moves the goal of an angle")
        ranges = np.reshape([s.set_point for s in self.task.set_points.values()], (-1, 2))
        self.set_points = rng.uniform(ranges[:, 0], ranges[:, 1], (_STARTS, len(ranges)))
        self.targets = self.goal + (self.set_points - self.probe.defaults) @ follows
        stated = 1 / np.maximum(np.linalg.norm(by_pose, axis=1), 1e-300)
        usual = np.where(self.angle, constants.TOLERANCE[0], constants.TOLERANCE[1] * self.width)
        self.tolerance = np.where(
            self.placed, np.where(stated < 1e3 * usual, stated, usual), np.inf
        )
