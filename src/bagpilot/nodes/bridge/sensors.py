"""The bridge's subscriptions to a robot's topics."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from bagpilot.nodes.runtime.program import Program
from bagpilot.nodes.runtime.wiring import message_class, namesake, resolved, type_name
from bagpilot.task.messages.sensing import Sensors

# Best effort and volatile, since that hears every publisher.
_SENSOR_QOS = QoSProfile(depth=64, reliability=ReliabilityPolicy.BEST_EFFORT)


class RobotSensors:
    """Keeps `signals` up to date, on receive time: no stamp and no ROS clock decides an age."""

    def __init__(self, program: Program[Any], on_message: Callable[[bool, float], None]) -> None:
        """`on_message` gets whether it was of the first signal's topic, and the time."""
        self._program, self._node, self._on_message = program, program.node, on_message
        self.signals = Sensors(program.task)
        self._lead = next(iter(self.signals.topics))
        self._names = {topic: resolved(self._node, topic) for topic in self.signals.topics}
        self._types: dict[str, str] = {}
        self._stamps: dict[str, tuple[Any, float]] = {}
        for topic, kind in self.signals.topics.items():
            if kind:
                self._subscribe(topic, message_class(kind))

    def discover(self) -> None:
        """Subscribe to the topics whose type the task leaves to their publishers."""
        for topic, name in self._names.items():
            if topic not in self._types and (found := self._published_types(name)):
                self._subscribe(topic, message_class(found[0]))

    def stale_at(self) -> float:
        return min(self.signals.times.values()) + self._program.task.max_age

    def robot_time_ns(self) -> int:
        """Now on the robot's clock, going by its messages' stamps; failing those, on our own."""
        now = time.monotonic()
        times = [
            stamp.sec * 10**9 + stamp.nanosec + round((now - received) * 1e9)
            for stamp, received in self._stamps.values()
            if stamp.sec or stamp.nanosec
        ]
        return int(max(times) if times else self._node.get_clock().now().nanoseconds)

    def lags(self) -> dict[str, float]:
        """From each topic's latest stamp to its arrival: a latency, if the two clocks agree."""
        now, clock = time.monotonic(), self._node.get_clock().now().nanoseconds / 1e9
        return {
            f"{self._names[topic]} lag ms": round(
                1e3 * (clock - (now - received) - stamp.sec - stamp.nanosec / 1e9), 3
            )
            for topic, (stamp, received) in self._stamps.items()
            if stamp.sec or stamp.nanosec
        }

    def problems(self, now: float) -> list[str]:
        """Why there can be no decision now: one line a topic, with what the graph shows."""
        found: dict[str, str] = {}
        for fault in self.signals.faults(now):
            topic = str(self._program.task.sensed[fault.signal].topic)
            if topic not in found:
                found[topic] = self._miswired(topic) or fault.text
        return list(found.values())

    def _miswired(self, topic: str) -> str:
        name = self._names[topic]
        if not (found := self._published_types(name)):
            return f"nobody publishes {name}{namesake(self._node, name)}"
        if topic in self._types and self._types[topic] not in found:
            return f"{name} carries {found[0]}, but the task reads it as {self._types[topic]}"
        return ""

    def _published_types(self, name: str) -> list[str]:
        return [end.topic_type for end in self._node.get_publishers_info_by_topic(name)]

    def _subscribe(self, topic: str, kind: Any) -> None:
        self._types[topic] = type_name(kind)
        self._program.urgent.append(
            self._node.create_subscription(kind, topic, partial(self._take, topic), _SENSOR_QOS)
        )

    def _take(self, topic: str, message: Any) -> None:
        now = time.monotonic()
        if self.signals.update(topic, message, now):
            if (stamp := getattr(getattr(message, "header", None), "stamp", None)) is not None:
                self._stamps[topic] = stamp, now
            self._on_message(topic == self._lead, now)
