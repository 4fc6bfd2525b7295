"""Which of the command's subscribers is the robot, and whether it is still the same. No ROS."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# The names of the nodes that record or show a topic.
_VIEWER = re.compile(r"^_ros2cli|^rviz|^rqt|rosbag|recorder|viewer|plotjuggler|foxglove", re.I)
_NAMING_SECONDS = 2.0  # DDS finds a subscriber some time before its node's name


class Listener(NamedTuple):
    """A subscriber that can hear the command."""

    gid: bytes
    topic: str
    node: str  # its full name; empty while that is unknown
    senses: bool  # whether its process publishes one of the robot's signals


class Listeners:
    """Any subscriber that is no viewer may be the robot. One that also senses surely is."""

    def __init__(self, viewers: Sequence[str]) -> None:
        self._viewers = {name.rpartition("/")[2] for name in viewers}
        self._found: list[Listener] = []
        self._absent: Mapping[str, str] = {}
        self._pinned: dict[bytes, Listener] = {}
        self._change, self._unsure_since = "", math.inf
        self.matched = 0  # subscribers of any kind

    @property
    def unsure(self) -> bool:
        """Whether a newcomer without a name may be the robot, started anew."""
        return self._unsure_since < math.inf

    def update(self, found: Sequence[Listener], absent: Mapping[str, str], now: float) -> None:
        """`absent` has each of the command's topics, with what to say if nobody hears it."""
        self._found, self._absent = list(found), absent
        present = {listener.gid for listener in found}
        for gid, listener in self._pinned.items():
            if gid not in present:
                self._change = f"{_name(listener)} no longer subscribes to {listener.topic}"
        newcomers = [
            listener
            for listener in self._robots()
            if listener.gid not in self._pinned and self._may_replace(listener)
        ]
        for listener in newcomers:
            if listener.node or listener.senses:
                self._change = self._change or (
                    f"{_name(listener)} has begun to subscribe to {listener.topic}; if it only "
                    "watches, name it in 'viewers'"
                )
        self._unsure_since = min(self._unsure_since, now) if newcomers else math.inf

    def pin(self) -> None:
        """On arming: these are the robot."""
        self._pinned = {listener.gid: listener for listener in self._robots()}
        self._change, self._unsure_since = "", math.inf

    def problems(self) -> list[str]:
        found = []
        for topic, text in self._absent.items():
            if all(listener.topic != topic for listener in self._robots()):
                viewers = sorted({other.node for other in self._found if other.topic == topic})
                only = f"no robot subscribes to {topic}, only {', '.join(viewers)}"
                found.append(only if viewers and text.startswith("nobody") else text)
        return found

    def fault(self, now: float) -> str:
        if now > self._unsure_since + _NAMING_SECONDS:
            return "a subscriber of the command without a name has appeared"
        return self._change

    def _robots(self) -> list[Listener]:
        return [listener for listener in self._found if not self._watches(listener)]

    def _watches(self, listener: Listener) -> bool:
        name = listener.node.rpartition("/")[2]
        return name in self._viewers or bool(_VIEWER.search(name))

    def _may_replace(self, newcomer: Listener) -> bool:
        """DDS remembers a killed node for 20 s, so only its successor shows that it has gone."""
        known = [other for other in self._pinned.values() if other.topic == newcomer.topic]
        return bool(known) and (
            newcomer.senses
            or not any(other.senses for other in known)
            or any(other.node == newcomer.node != "" for other in known)
        )


def _name(listener: Listener) -> str:
    return listener.node or "a node without a name"
