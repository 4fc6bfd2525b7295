"""A draft from a robot's description: its joints, which of them are driven, and a world."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from bagpilot.drafts.draft import Draft
from bagpilot.errors import BagpilotError
from bagpilot.task.loading import make_task
from bagpilot.worlds.articulated import ArticulatedWorld
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.descriptions import movable_joints, read_description
from bagpilot.worlds.plant import Plant

_MODES = ("effort", "velocity", "position")
_PUSH = 10.0  # m/s^2 that a guessed force gives all that moves; a torque acts at _LEVER
_LEVER = 0.1
_WHEEL_SPEED = 5.0  # rad/s
_START = 0.05
_LEAN = 0.2  # metres by which a pendulum's centre of oscillation may start off its pivot


def draft_from_urdf(path: Path, named_as: str) -> Draft:
    """`named_as` is the path as the task file is to give it."""
    robot, draft = read_description(path), Draft(path.name)
    kinds = movable_joints(robot)
    if not kinds:
        raise BagpilotError(f"{path} has no revolute, continuous or prismatic joint to drive")
    wheels = [name for name in kinds if "wheel" in name.lower() and "caster" not in name.lower()]
    rolls = len(wheels) >= 2 and robot.find("link[@name='world']") is None
    driven = _declared_drives(robot, list(kinds))
    if not driven:
        driven = dict.fromkeys(wheels, "velocity") if rolls else {next(iter(kinds)): "effort"}
        draft.to_do.append("check world.joints: the description does not say which are driven")
    draft.add("world", "urdf", named_as)
    draft.add(
        "world", "joints", driven, "driven by effort, velocity or position, in the command's order"
    )
    with _simulated(path, driven) as world:
        if rolls:
            _observe_base(draft, world)
        else:
            _observe_joints(draft, world, kinds, driven)
        sizes = [_action_size(world, name, mode) for name, mode in driven.items()]
    draft.add(
        "command",
        "topic",
        f"{next(iter(driven.values()))}_controller/commands",
        "topics without a leading / are in the task's namespace",
    )
    draft.add("command", "type", "std_msgs/msg/Float64MultiArray")
    draft.add_stop(len(driven), "position" not in driven.values())
    draft.add("actions", "none", [0] * len(driven))
    moves = {"": sizes} if rolls or len(driven) == 1 else {}
    if len(driven) > 1:
        moves |= {f"_{at}": (np.eye(len(sizes))[at] * sizes).tolist() for at in range(len(sizes))}
    for ending, values in moves.items():
        draft.add("actions", f"minus{ending}", [0.0 - value for value in values])
        draft.add("actions", f"plus{ending}", values)
    draft.to_do.append("check the actions, which are a guess")
    return draft


def _declared_drives(robot: Element, movable: list[str]) -> dict[str, str]:
    """The joints that ros2_control, or a ROS 1 transmission, commands."""
    driven = {}
    for joint in (*robot.findall("ros2_control/joint"), *robot.findall("transmission/joint")):
        said = [str(interface.get("name")) for interface in joint.findall("command_interface")]
        said += [str(interface.text).lower() for interface in joint.findall("hardwareInterface")]
        modes = [mode for text in said for mode in _MODES if mode in text]
        if modes and joint.get("name") in movable:
            driven[str(joint.get("name"))] = modes[0]
    return driven


@contextmanager
def _simulated(path: Path, driven: dict[str, str]) -> Iterator[ArticulatedWorld]:
    task = make_task(
        {
            "name": "draft",
            "period": 1,
            "observation": {"unused": 0},
            "actions": {"off": [0] * len(driven), "on": [1] * len(driven)},
            "world": {"urdf": str(path.resolve()), "joints": driven},
        }
    )
    with closing(Plant(task).world) as world:
        assert isinstance(world, ArticulatedWorld)
        yield world


def _observe_joints(
    draft: Draft, world: ArticulatedWorld, kinds: dict[str, str], driven: dict[str, str]
) -> None:
    start = {}
    for joint, kind in kinds.items():
        index, where = world.joint(joint), {"topic": "joint_states", "joint": joint}
        low, high = world.call("getJointInfo", world.body, index)[8:10]
        turns = kind == "continuous" or (kind == "revolute" and high - low >= math.tau)
        position: dict[str, object] = {**where, "field": "position"}
        swings = kind != "prismatic" and (joint not in driven or len(kinds) == 1)
        upright, length = _pendulum(world, index) if swings else (None, 0.0)
        if upright is not None and not (turns or low < upright < high):
            upright = None
        centre = upright or (0.0 if turns or low < 0 < high else round((low + high) / 2, 4))
        bullet.resetJointState(world.body, index, centre, 0, world.client)
        started = None
        if upright:
            started = draft.name_for(f"{joint} raw")
            draft.add("signals", started, position, f"upright at {upright:.4g}")
            position = {"expr": f"{started} - {'pi' if upright == math.pi else upright}"}
        unit = "metres" if kind == "prismatic" else "radians"
        name = draft.observe(
            f"{joint} position",
            {**position, **({"wrap": True} if turns else {})},
            unit if upright is None else "radians from upright",
        )
        draft.observe(f"{joint} velocity", {**where, "field": "velocity"})
        spread = _START
        if upright is not None:
            draft.watched = name
            # Catching a slow pendulum takes a long way, which a rail may not have.
            spread = min(_START, float(f"{_LEAN / length:.1g}"))
        start[started or f"{joint}_position"] = [round(centre + d, 6) for d in (-spread, spread)]
        start[f"{joint}_velocity"] = [-spread, spread]
    draft.add("world", "start", start)


def _pendulum(world: ArticulatedWorld, index: int) -> tuple[float | None, float]:
    """The angle at which a joint holds its load highest, if gravity turns it at all; and the
    length of a point mass's pendulum that swings alike.
    """

    def energy(angle: float) -> float:
        bullet.resetJointState(world.body, index, angle, 0, world.client)
        return float(
            sum(
                world.call("getDynamicsInfo", world.body, link)[0]
                * world.call("getLinkState", world.body, link, computeForwardKinematics=True)[0][2]
                for link in world.link_indices.values()
            )
        )

    # The energy is a constant plus a sinusoid of the angle.
    cosine, sine = energy(0) - energy(math.pi), energy(math.pi / 2) - energy(-math.pi / 2)
    if (moment := math.hypot(cosine, sine) / 2) < 1e-6:
        return None, 0.0
    joints = list(world.joint_indices.values())
    masses = world.call("calculateMassMatrix", world.body, [0.0] * len(joints))
    inertia = np.diag(masses)[joints.index(index)]
    angle = round(math.atan2(sine, cosine), 4)
    return math.pi if abs(angle) > 3.141 else angle + 0.0, float(inertia / moment)


def _observe_base(draft: Draft, world: ArticulatedWorld) -> None:
    draft.observe_odometry("odom")
    links = (-1, *world.link_indices.values())
    solid = [link for link in links if world.call("getCollisionShapeData", world.body, link)]
    lowest = min((world.call("getAABB", world.body, link)[0][2] for link in solid), default=0.0)
    draft.add("world", "fixed_base", False)
    draft.add("world", "base_height", round(0.0 - lowest, 3), "metres, to stand on the ground")


def _action_size(world: ArticulatedWorld, joint: str, mode: str) -> float:
    info = world.call("getJointInfo", world.body, world.joint(joint))
    if mode == "position":
        return 0.5
    if mode == "velocity":
        size, limit = 1.0 if info[2] == bullet.JOINT_PRISMATIC else _WHEEL_SPEED, info[11]
    else:
        # PyBullet numbers each link after its parent.
        moved = {info[0]}
        for link in world.link_indices.values():
            if world.call("getJointInfo", world.body, link)[16] in moved:
                moved.add(link)
        mass = sum(world.call("getDynamicsInfo", world.body, link)[0] for link in moved)
        size = _PUSH * mass * (1 if info[2] == bullet.JOINT_PRISMATIC else _LEVER)
        limit = info[10]
    return float(min(float(f"{size:.1g}"), limit or math.inf))
