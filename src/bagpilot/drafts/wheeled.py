"""The draft of a robot on wheels: a rover, or a two-wheeler that must balance."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from bagpilot.drafts.draft import Draft
from bagpilot.drafts.weights import carried_by, mass_and_centre
from bagpilot.worlds.articulated import ArticulatedWorld
from bagpilot.worlds.descriptions import link_tree
from bagpilot.worlds.engine import BASE
from bagpilot.worlds.frames import rotated

_IMU = {"topic": "imu", "type": "sensor_msgs/msg/Imu"}
_CMD_VEL = {"topic": "cmd_vel", "type": "geometry_msgs/msg/Twist"}
_GRIP = 5.0  # m/s^2 that a tyre gives before it slips, at PyBullet's usual friction
_SKID_CLEARANCE = 0.2  # of a wheel's radius: a part that is nearer to the ground is a support


class Axle(NamedTuple):
    """A two-wheeler's. It lies along the base's x (0) or y (1)."""

    along: int
    radius: float
    signs: dict[str, float]  # whether each wheel's joint turns with that axis, or against it
    torque: float  # of one wheel, at which it would slip


def wheels_of(robot: Element, joints: list[str]) -> list[str]:
    """Two or more joints that are named as wheels, of a robot that is not fixed to the world."""
    tree = link_tree(robot)
    words = {joint: f"{joint} {tree[joint][1]}".lower() for joint in joints if joint in tree}
    wheels = [joint for joint, text in words.items() if "wheel" in text and "caster" not in text]
    return wheels if len(wheels) >= 2 and robot.find("link[@name='world']") is None else []


def balancing_axle(world: ArticulatedWorld, wheels: list[str]) -> Axle | None:
    """The axle, if the robot stands on two wheels alone with its weight above them."""
    if len(wheels) != 2 or any("caster" in link.lower() for link in world.link_indices):
        return None
    indices = [world.joint(wheel) for wheel in wheels]
    states = [world.call("getLinkState", world.body, index, False, True) for index in indices]
    # PyBullet gives an axis in the frame of its link's inertia.
    axes = np.array(
        [
            rotated(state[1], world.call("getJointInfo", world.body, index)[13])
            for index, state in zip(indices, states, strict=True)
        ]
    )
    along, (first, second) = int(np.abs(axes[0]).argmax()), (np.array(s[4]) for s in states)
    radius, apart = float(first[2]), np.abs(first - second)
    if along == 2 or np.abs(axes[:, along]).min() < 0.9 or apart[along] < 0.9 * apart.sum():
        return None
    rolling = {link for index in indices for link in carried_by(world, index)}
    supports = [h for link, h in world.clearances().items() if link not in rolling]
    mass, centre = mass_and_centre(world, [BASE, *world.link_indices.values()])
    if min(supports, default=np.inf) < _SKID_CLEARANCE * radius or not 0 < radius < centre[2]:
        return None
    signs = dict(zip(wheels, np.sign(axes[:, along]).tolist(), strict=True))
    return Axle(along, radius, signs, _GRIP * mass * radius / 2)


def observe_balancer(draft: Draft, axle: Axle) -> None:
    """Its tilt, by an IMU, and its speed and turn, which follow `cmd_vel`."""
    draft.period = 0.02
    terms = []
    for wheel, sign in axle.signs.items():
        name = draft.name_for(f"{wheel} velocity")
        draft.add("signals", name, {"topic": "joint_states", "joint": wheel, "field": "velocity"})
        terms.append(f"{'+' if sign > 0 else '-'} {name}")
    angle, axis = (("roll", "x"), ("pitch", "y"))[axle.along]
    tilt = draft.observe(angle, {**_IMU, "field": "orientation", angle: True}, "radians")
    draft.observe(f"{angle} rate", {**_IMU, "field": f"angular_velocity.{axis}"})
    rolled = f"{axle.radius / 2:.4g} * ({' '.join(terms).removeprefix('+ ')})"
    speed = draft.observe("speed", {"expr": rolled}, f"the wheels' radius is {axle.radius:.4g} m")
    turn = draft.observe("turn rate", {**_IMU, "field": "angular_velocity.z"})
    for name, field, most, within in ((speed, "linear.x", 0.5, 0.05), (turn, "angular.z", 1, 0.1)):
        source = {**_CMD_VEL, "field": field, "set_point": [-most, most]}
        draft.track(name, draft.observe(f"{name} ref", source), within)
    draft.watched, draft.terminated = tilt, f"abs({tilt}) > 0.5"
    draft.add("world", "start", {tilt: [-0.05, 0.05]})
    draft.to_do.append("check that the robot's IMU is mounted as its base is, or set world.imu")
