"""A draft from a robot's description: its joints, which of them are driven, and a world."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from bagpilot.drafts.draft import Draft
from bagpilot.drafts.weights import carried_by, mass_and_centre
from bagpilot.drafts.wheeled import Axle, balancing_axle, observe_balancer, wheels_of
from bagpilot.errors import BagpilotError
from bagpilot.task.loading import make_task
from bagpilot.worlds.articulated import ArticulatedWorld
from bagpilot.worlds.descriptions import movable_joints, read_description
from bagpilot.worlds.joints import read_joints
from bagpilot.worlds.plant import Plant

_MODES = ("effort", "velocity", "position")
_PUSH = 10.0  # m/s^2 that a guessed force gives all that it moves
_SHORTEST_LEVER = 0.1  # metres
_WHEEL_SPEED = 5.0  # rad/s
_START = 0.05
_LEAN = 0.2  # metres by which a pendulum's centre of oscillation may start off its pivot
_WHOLE_TURN = 6.28


def draft_from_urdf(path: Path, named_as: str, arguments: Mapping[str, str]) -> Draft:
    """`named_as` is the path as the task file is to give it. `arguments` are a xacro's."""
    robot, draft = read_description(path, arguments), Draft(path.name)
    joints = read_joints(robot)
    kinds = {n: kind for n, kind in movable_joints(robot).items() if joints[n].leader == n}
    if not kinds:
        raise BagpilotError(f"{path} has no revolute, continuous or prismatic joint to drive")
    wheels, declared = wheels_of(robot, list(kinds)), _declared_drives(robot, list(kinds))
    if not declared:
        draft.to_do.append("check world.joints: the description does not say which are driven")
    driven = declared or dict.fromkeys(wheels, "velocity") or {next(iter(kinds)): "effort"}
    settings: dict[str, Any] = {"arguments": dict(arguments)} if arguments else {}
    settings |= {"fixed_base": False} if wheels else {}
    for key, value in {"urdf": named_as, **settings}.items():
        draft.add("world", key, value)
    with _simulated({"urdf": str(path.resolve()), "joints": driven, **settings}) as world:
        if axle := balancing_axle(world, wheels):
            driven = {wheel: declared.get(wheel, "effort") for wheel in wheels}
            observe_balancer(draft, axle)
            if legs := [name for name in kinds if name not in wheels]:
                draft.add("world", "locked", legs, "on the robot, hold these at 0")
        elif wheels:
            draft.observe_odometry("odom")
        else:
            _observe_joints(draft, world, kinds, driven)
        ranges = [_range(world, name, kinds[name], mode, axle) for name, mode in driven.items()]
    note = "driven by effort, volts, velocity or position, in the command's order"
    draft.add("world", "joints", driven, note)
    draft.add(
        "command",
        "topic",
        f"{next(iter(driven.values()))}_controller/commands",
        "topics without a leading / are in the task's namespace",
    )
    draft.add("command", "type", "std_msgs/msg/Float64MultiArray")
    draft.add_stop(len(driven), "position" not in driven.values())
    draft.add("command", "range", ranges)
    draft.to_do.append("check command.range, which is a guess: a policy may use all of it")
    return draft


def _declared_drives(robot: Element, movable: list[str]) -> dict[str, str]:
    """The joints that ros2_control, or a transmission, commands. Drake's name no mode."""
    driven = {}
    for joint in (*robot.findall("ros2_control/joint"), *robot.findall("transmission/joint")):
        said = [str(interface.get("name")) for interface in joint.findall("command_interface")]
        said += [str(interface.text).lower() for interface in joint.findall("hardwareInterface")]
        modes = [mode for text in said for mode in _MODES if mode in text]
        modes = modes if said or joint not in robot.findall("transmission/joint") else ["effort"]
        if modes and joint.get("name") in movable:
            driven[str(joint.get("name"))] = modes[0]
    return driven


@contextmanager
def _simulated(settings: dict[str, Any]) -> Iterator[ArticulatedWorld]:
    task = make_task(
        {
            "name": "draft",
            "period": 0.05,
            "observation": {"unused": 0},
            "command": {"range": [[-1, 1]] * len(settings["joints"])},
            "world": settings,
        }
    )
    with closing(Plant(task).world) as world:
        assert isinstance(world, ArticulatedWorld)
        yield world


def _observe_joints(
    draft: Draft, world: ArticulatedWorld, kinds: dict[str, str], driven: dict[str, str]
) -> None:
    start, endless = {}, {}
    for joint, kind in kinds.items():
        index, where = world.joint(joint), {"topic": "joint_states", "joint": joint}
        low, high = world.mechanism.joints[joint].stops
        turns = kind != "prismatic" and high - low >= _WHOLE_TURN
        if turns and high < math.inf:
            endless[joint] = {"stops": False}
        position: dict[str, object] = {**where, "field": "position"}
        swings = kind != "prismatic" and (joint not in driven or len(kinds) == 1)
        upright, length = _pendulum(world, index) if swings else (None, 0.0)
        if upright is not None and not (turns or low < upright < high):
            upright = None
        centre = upright or (0.0 if turns or low < 0 < high else round((low + high) / 2, 4))
        world.handle.set_joint(index, centre, 0)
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
    if endless:
        draft.add("world", "mechanics", endless, "the description's stops are a whole turn apart")
        draft.to_do.append("check world.mechanics: it takes those joints to turn without end")


def _pendulum(world: ArticulatedWorld, index: int) -> tuple[float | None, float]:
    """The angle at which a joint holds its load highest, if gravity turns it at all; and the
    length of a point mass's pendulum that swings alike.
    """

    def energy(angle: float) -> float:
        world.handle.set_joint(index, angle, 0)
        mass, centre = mass_and_centre(world, carried_by(world, index))
        return float(mass * centre[2])

    # The energy is a constant plus a sinusoid of the angle.
    cosine, sine = energy(0) - energy(math.pi), energy(math.pi / 2) - energy(-math.pi / 2)
    if (moment := math.hypot(cosine, sine) / 2) < 1e-6:
        return None, 0.0
    joints = list(world.joint_indices.values())
    masses = world.call("calculateMassMatrix", world.body, [0.0] * len(joints))
    inertia = np.diag(masses)[joints.index(index)]
    angle = round(math.atan2(sine, cosine), 4)
    return math.pi if abs(angle) > 3.141 else angle + 0.0, float(inertia / moment)


def _range(
    world: ArticulatedWorld, name: str, kind: str, mode: str, axle: Axle | None
) -> list[float]:
    joint, index = world.mechanism.joints[name], world.joint(name)
    if mode == "position":
        low, high = joint.stops
        return [low, high] if 0 < high - low < 2 * _WHOLE_TURN else [-0.5, 0.5]
    if mode == "velocity":
        size = 2 / axle.radius if axle else 1.0 if kind == "prismatic" else _WHEEL_SPEED
    elif axle:
        size = axle.torque
    else:
        mass, centre = mass_and_centre(world, carried_by(world, index))
        pivot = world.call("getLinkState", world.body, index, computeForwardKinematics=True)[4]
        lever = 1 if kind == "prismatic" else max(math.dist(centre, pivot), _SHORTEST_LEVER)
        size = _PUSH * mass * lever
    size = min(float(f"{size:.1g}"), joint.velocity if mode == "velocity" else joint.effort)
    return [-size, size]
