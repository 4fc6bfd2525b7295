"""What a URDF says of its joints, and what a task file changes of that."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.settings.worlds import BulletSettings
from bagpilot.worlds.descriptions import movable_joints, number


class Joint(NamedTuple):
    """SI units; a limit that is absent or 0 is infinite. Position = ratio * leader's + offset."""

    damping: float
    friction: float
    effort: float
    velocity: float
    stops: tuple[float, float]
    leader: str  # the joint at the end of its chain of <mimic>; or itself
    ratio: float
    offset: float


def read_joints(robot: Element) -> dict[str, Joint]:
    """Each joint that has one position."""
    movable = movable_joints(robot)
    elements = {name: j for j in robot.findall("joint") if (name := j.get("name", "")) in movable}
    joints = {}
    for name, element in elements.items():
        dynamics, limit = element.find("dynamics"), element.find("limit")
        low, high = number(limit, "lower", 0), number(limit, "upper", -1)
        endless = movable[name] == "continuous" or low > high
        joints[name] = Joint(
            number(dynamics, "damping", 0),
            number(dynamics, "friction", 0),
            max(number(limit, "effort", 0), 0) or math.inf,
            max(number(limit, "velocity", 0), 0) or math.inf,
            (-math.inf, math.inf) if endless else (low, high),
            *_leader(name, elements),
        )
    return joints


def change_joints(robot: Element, settings: BulletSettings) -> None:
    """Write `world.mechanics` and `world.locked` into the description."""
    movable = movable_joints(robot)
    for key, names in (("mechanics", settings.mechanics), ("locked", settings.locked)):
        for name in names:
            if name not in movable:
                raise BagpilotError(f"world.{key}: {unknown('joint', name, movable)}")
    for joint in robot.findall("joint"):
        if (name := joint.get("name", "")) in settings.locked:
            joint.set("type", "fixed")
        if (given := settings.mechanics.get(name)) is None:
            continue
        _set(joint, "dynamics", damping=given.damping, friction=given.friction)
        _set(joint, "limit", effort=given.effort, velocity=given.velocity)
        slides = movable[name] == "prismatic"
        if given.stops is not None and name not in settings.locked:
            low, high = given.stops or (-1e9, 1e9)
            _set(joint, "limit", lower=low, upper=high)
            joint.set(
                "type", "prismatic" if slides else "revolute" if given.stops else "continuous"
            )


def _set(joint: Element, tag: str, **values: float | None) -> None:
    for key, value in values.items():
        if value is not None:
            if (element := joint.find(tag)) is None:
                needed = {"effort": "0", "velocity": "0"} if tag == "limit" else {}
                element = SubElement(joint, tag, needed)
            element.set(key, repr(value))


def _leader(name: str, elements: dict[str, Element]) -> tuple[str, float, float]:
    leader, ratio, offset = name, 1.0, 0.0
    for _ in elements:
        if (mimic := elements[leader].find("mimic")) is None:
            return leader, ratio, offset
        if (leader := mimic.get("joint", "")) not in elements:
            raise BagpilotError(f"<mimic> of joint '{name}': {unknown('joint', leader, elements)}")
        offset += ratio * number(mimic, "offset", 0)
        ratio *= number(mimic, "multiplier", 1)
    raise BagpilotError(f"<mimic> of joint '{name}' runs in a circle")
