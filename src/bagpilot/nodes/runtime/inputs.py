"""Subscriptions to the topics that a task reads."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.endpoints import subscribe
from bagpilot.nodes.runtime.wiring import namesake, resolved
from bagpilot.task.messages.sensing import Sensors

# A message that comes once must not be lost, and /tf_static has many publishers.
_RELIABLE = QoSProfile(depth=100)
_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Inputs:
    """Call `discover` now and then: a topic's publishers tell its type and how to hear it."""

    def __init__(
        self,
        node: Any,
        sensors: Sensors,
        wanted: Iterable[str],
        on_message: Callable[[str, Any], None],
    ) -> None:
        self._node, self._sensors, self._on_message = node, sensors, on_message
        self.names = {topic: resolved(node, topic) for topic in wanted}
        self._types: dict[str, str] = {}
        self._durable: set[tuple[str, bool]] = set()
        for topic in self.names:
            if kind := sensors.topics[topic]:
                self._subscribe(topic, kind)

    def discover(self) -> None:
        for topic, name in self.names.items():
            if topic in self._types and topic not in self._sensors.latched:
                continue
            for end in self._node.get_publishers_info_by_topic(name):
                if topic not in self._types:
                    self._subscribe(topic, end.topic_type)
                if topic in self._sensors.latched:
                    self._match(topic, end.qos_profile)

    def miswired(self, topic: str) -> str:
        """What the graph shows to be wrong with a topic, if anything."""
        name = self.names[topic]
        found = [end.topic_type for end in self._node.get_publishers_info_by_topic(name)]
        if not found:
            hint = namesake(self._node, name)
            return f"nobody publishes {name}{hint}" * (topic not in self._sensors.optional)
        if topic in self._types and self._types[topic] not in found:
            return f"{name} carries {found[0]}, but the task reads it as {self._types[topic]}"
        return ""

    def _subscribe(self, topic: str, kind: str) -> None:
        self._types[topic] = f"{kind.partition('/')[0]}/msg/{kind.rpartition('/')[2]}"
        self._add(topic, topics.ANY_PUBLISHER)

    def _match(self, topic: str, offered: Any) -> None:
        """Also listen as a publisher offers, so as to get its one message whenever that was."""
        latched = offered.durability == DurabilityPolicy.TRANSIENT_LOCAL
        if offered.reliability == _RELIABLE.reliability and (topic, latched) not in self._durable:
            self._durable.add((topic, latched))
            self._add(topic, _LATCHED if latched else _RELIABLE)

    def _add(self, topic: str, qos: QoSProfile) -> None:
        subscribe(self._node, self._types[topic], topic, partial(self._on_message, topic), qos)
