"""Set points that are parts of a pose. Its frame counts: it is brought into the robot's."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from bagpilot.errors import BagpilotError
from bagpilot.task.messages.fields import FieldPath, frame_of
from bagpilot.task.messages.frames import FrameTree
from bagpilot.task.messages.poses import Pose
from bagpilot.task.settings.signals import SignalSpec

# Seconds that a goal waits for a transform. Any later, it would move the robot by surprise.
GOAL_PATIENCE = 5.0
_POSE_FIELD = re.compile(r"(pose(?:\.pose)?)\.(?:position\.[xyz]|orientation)|(point)\.[xyz]")


class Goal(NamedTuple):
    frame: str
    pose: Pose


def pose_path(signal: SignalSpec) -> str | None:
    """Where the stamped pose or point lies that a signal is a part of."""
    found = _POSE_FIELD.fullmatch(signal.field or "")
    if not found or bool(signal.angle) != found[0].endswith("orientation"):
        return None
    return found[1] or found[2]


class GoalReader:
    """The set points that one topic's poses give."""

    def __init__(self, signals: Mapping[str, SignalSpec]) -> None:
        self.signals = signals
        self._path = FieldPath(str(pose_path(next(iter(signals.values())))))
        self.frame = next((signal.frame for signal in signals.values() if signal.frame), None)

    def goal(self, message: Any) -> Goal:
        body = self._path.get(message)
        if self._path.text == "point":
            return Goal(frame_of(message), Pose.of(body))
        FieldPath(f"{self._path.text}.position").get(message)  # raises, with the cause
        return Goal(frame_of(message), Pose.of(body.position, body.orientation))

    def can_place(self, goal: Goal, frame: str, tree: FrameTree) -> bool:
        try:
            tree.chain(frame or goal.frame, goal.frame or frame)
        except BagpilotError:
            return False
        return True

    def place(self, goal: Goal, frame: str, tree: FrameTree) -> dict[str, float]:
        """Each set point's value in `frame`. Raises if the goal cannot be used."""
        if not self.can_place(goal, frame, tree):
            raise BagpilotError(
                f"it is in the frame '{goal.frame}', the robot's pose is in '{frame}', and tf "
                "does not join the two"
            )
        pose = tree.lookup(frame or goal.frame, goal.frame or frame).pose.then(goal.pose)
        values = {}
        for name, signal in self.signals.items():
            assert signal.set_point is not None
            values[name] = value = float(pose.part(signal.angle or str(signal.field)[-1]))
            # Clipped, it would be another place. An angle's range is seldom given to the digit.
            if not (signal.set_point[0] <= value <= signal.set_point[1] or signal.angle):
                raise BagpilotError(f"'{name}' would be outside {list(signal.set_point)}")
        return values
