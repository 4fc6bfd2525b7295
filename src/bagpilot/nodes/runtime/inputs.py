"""Subscriptions to the topics that a task reads."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.endpoints import subscribe
from bagpilot.nodes.runtime.wiring import namesake, resolved
from bagpilot.task.messages.sensing import Sensors

# A message that comes once must not be lost, even if it came before we listened.
_DURABLE = (
    QoSProfile(depth=100),
    QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
)


class Inputs:
    """Call `discover` now and then: where the task gives no type, a topic's publishers do."""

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
        for topic in self.names:
            if kind := sensors.topics[topic]:
                self._subscribe(topic, kind)

    def discover(self) -> None:
        for topic, name in self.names.items():
            if topic not in self._types and (found := self._published_types(name)):
                self._subscribe(topic, found[0])

    def miswired(self, topic: str) -> str:
        """What the graph shows to be wrong with a topic, if anything."""
        name = self.names[topic]
        if not (found := self._published_types(name)):
            optional = topic in self._sensors.optional
            return "" if optional else f"nobody publishes {name}{namesake(self._node, name)}"
        if topic in self._types and self._types[topic] not in found:
            return f"{name} carries {found[0]}, but the task reads it as {self._types[topic]}"
        return ""

    def _subscribe(self, topic: str, kind: str) -> None:
        self._types[topic] = f"{kind.partition('/')[0]}/msg/{kind.rpartition('/')[2]}"
        for qos in (topics.ANY_PUBLISHER, *_DURABLE * (topic in self._sensors.latched)):
            subscribe(self._node, self._types[topic], topic, partial(self._on_message, topic), qos)

    def _published_types(self, name: str) -> list[str]:
        return [end.topic_type for end in self._node.get_publishers_info_by_topic(name)]
