"""A body's degrees of freedom, with the damping, friction and <mimic> that its URDF gives them."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.worlds.engine import Body, bullet
from bagpilot.worlds.joints import Joint

_USUAL_STEP, _SHORTEST_STEP = 1e-3, 1e-5  # seconds
_DECAY_ERROR = 0.004  # of a damped speed after one period, as a share


class Axis(NamedTuple):
    """A joint and those that mimic it, in that joint's own units.

    All forces act on the member with the most inertia, since a leader is often a massless frame.
    That one has the engine's index `joint`, and lies at `ratio` * position + `offset`.
    """

    joint: int
    ratio: float
    offset: float
    damping: float
    friction: float


class Mechanism:
    """Make it before anything can touch the body, since it measures inertia by pushing."""

    def __init__(self, body: Body, joints: Mapping[str, Joint], indices: Mapping[str, int]) -> None:
        self._body, self.joints, self._indices = body, joints, indices
        self._order = {name: at for at, name in enumerate(joints)}
        self.axes: dict[str, Axis] = {}
        self._carriers: dict[str, str] = {}
        groups: dict[str, list[str]] = {}
        for name, joint in joints.items():
            groups.setdefault(joint.leader, []).append(name)
            body.set_motor(indices[name], 0, 0)  # by default a motor holds each joint still
            self._set_damping(name, 0)
        self._mobility = self._measure_mobility()
        for leader, members in groups.items():
            self.axes[leader] = self._make_axis(leader, members)

    def inertia(self, name: str) -> float:
        """The least that an axis opposes to an effort, with every other joint free."""
        return self._inertia(self._carriers[name])

    def set_state(self, states: Mapping[str, tuple[float, float]]) -> None:
        """Give axes a position and a velocity. The others rest at 0, or at their nearest stop."""
        for name, joint in self.joints.items():
            low, high = self.joints[joint.leader].stops
            position, velocity = states.get(joint.leader, (min(max(0.0, low), high), 0.0))
            self._body.set_joint(
                self._indices[name], joint.ratio * position + joint.offset, joint.ratio * velocity
            )

    def longest_step(
        self, period: float, chosen: float | None, added: Mapping[str, float], held: Collection[str]
    ) -> float:
        """A step under which damping is stable and, unless one was `chosen`, accurate.

        The engine damps by the speed before each step. `added` is further damping, by axis.
        Axes that a motor has `held` do not count.
        """
        damping = {n: a.damping + added.get(n, 0) for n, a in self.axes.items() if n not in held}
        if not any(damping.values()):
            return chosen or _USUAL_STEP
        rows = [self._order[self._carriers[name]] for name in damping]
        roots = np.array([math.sqrt(d) / abs(self.axes[n].ratio) for n, d in damping.items()])
        rates = np.linalg.eigvalsh(roots * self._mobility[np.ix_(rows, rows)] * roots[:, None])
        if (stable := float(1 / rates.max())) < _SHORTEST_STEP:
            name = max(damping, key=lambda name: damping[name] / self.inertia(name))
            raise BagpilotError(
                f"joint '{name}' has too much damping for the little inertia that it moves: "
                "give its links their inertia, or list it under world.locked"
            )
        # In n steps, Euler's method misses a decay by exp(-x) by the share x^2 / (e^x - 1) / 2n.
        decays = np.clip(rates * period, 1e-9, 100)
        steps = float((decays**2 / np.expm1(decays)).max() / (2 * _DECAY_ERROR))
        return min(stable, chosen or min(_USUAL_STEP, period / steps))

    def _inertia(self, name: str) -> float:
        at = self._order[name]
        return float(self.joints[name].ratio ** 2 / max(self._mobility[at, at], 1e-12))

    def _make_axis(self, leader: str, members: list[str]) -> Axis:
        carrier = self._carriers[leader] = max(members, key=self._inertia)
        index, (*_, ratio, offset) = self._indices[carrier], self.joints[carrier]
        joints = [self.joints[name] for name in members]
        axis = Axis(
            index,
            ratio,
            offset,
            sum(joint.damping * joint.ratio**2 for joint in joints),
            sum(joint.friction * abs(joint.ratio) for joint in joints),
        )
        self._set_damping(carrier, axis.damping / ratio**2)
        self._body.set_motor(index, 0, axis.friction / abs(ratio))  # the engine has no friction
        for name, joint in zip(members, joints, strict=True):
            if name != carrier:
                gearing = joint.ratio / ratio
                self._gear(self._indices[name], index, gearing, joint.offset - gearing * offset)
        return axis

    def _gear(self, follower: int, leader: int, ratio: float, offset: float) -> None:
        client, body = self._body.client, self._body.number
        unused = (1, 0, 0), (0, 0, 0), (0, 0, 0)  # an axis and two anchors
        gear = bullet.createConstraint(
            body, follower, body, leader, bullet.JOINT_GEAR, *unused, physicsClientId=client
        )
        bullet.changeConstraint(
            gear,
            gearRatio=-ratio,
            relativePositionTarget=offset,
            erp=0.1,  # the share of any drift that each step undoes
            maxForce=1e9,
            physicsClientId=client,
        )

    def _set_damping(self, name: str, damping: float) -> None:
        client, body = self._body.client, self._body.number
        bullet.changeDynamics(
            body, self._indices[name], jointDamping=damping, physicsClientId=client
        )

    def _measure_mobility(self) -> Floats:
        """(joints, joints): the inverse of the mass matrix, with each joint amid its stops."""
        body, client, number = self._body, self._body.client, self._body.number
        indices, step, effort = [self._indices[name] for name in self.joints], 1e-6, 1e-3
        pose = bullet.getBasePositionAndOrientation(number, client)
        body.set_step(step)
        columns = []
        for pushed in indices:
            for index, joint in zip(indices, self.joints.values(), strict=True):
                body.set_joint(index, sum(joint.stops) / 2 if joint.stops[1] < math.inf else 0, 0)
            body.push(pushed, effort)
            bullet.stepSimulation(client)
            columns.append([body.joint_state(index)[1] / (step * effort) for index in indices])
            bullet.resetBasePositionAndOrientation(number, *pose, client)
        self.set_state({})
        return np.array(columns).reshape(len(indices), len(indices))
