"""What the bridge is doing, in a line for people. No ROS."""

import re
from typing import NamedTuple

from bagpilot.nodes.bridge.machine import Machine, Phase
from bagpilot.task.task import Task


class Headline(NamedTuple):
    phase: str
    message: str
    trouble: bool = False  # it has stopped the robot, or cannot be armed


def headline(task: Task, machine: Machine, shadow: bool, now: float) -> Headline:
    phase = machine.phase
    if shadow and machine.armed:
        return Headline("shadow", "shadow: commanding nothing")
    if phase in (Phase.ARMING, Phase.WAITING) and not machine.requested:
        ready = f"for ready ({task.ready.text}) or " if task.ready else ""
        if obstacle := machine.obstacle():
            return Headline("held", f"armed, but no episode begins: {obstacle}")
        return Headline("waiting", f"armed, waiting {ready}for reset")
    if phase is not Phase.DISARMED:
        name = phase.value if phase in (Phase.HOMING, Phase.DONE) else "running"
        return Headline(name, name)
    problems = machine.problems(now) or machine.hazards()
    problems = [text for text in problems if wording(text) != wording(machine.reason)]
    stopped = f"{'would have ' * shadow}stopped: {machine.reason}" * bool(machine.reason)
    blocked = f"cannot {'run' if shadow else 'arm'}: {'; '.join(problems)}" * bool(problems)
    name = "shadow" if shadow else "disarmed"
    return Headline(
        name, "; ".join(filter(None, [name, stopped, blocked])), bool(stopped or blocked)
    )


def wording(message: str) -> str:
    """A message without its numbers."""
    return re.sub(r"-?\d[-\d.e+]*", "", message)
