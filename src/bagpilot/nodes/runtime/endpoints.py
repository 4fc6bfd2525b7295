"""Publishers and subscriptions by a type's name, also for tf where tf2_msgs is not installed."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from bagpilot.nodes.runtime.wiring import message_class, subscribe_quietly
from bagpilot.task.settings.signals import TF_MESSAGE


def subscribe(node: Any, kind: str, topic: str, callback: Callable[[Any], object], qos: Any) -> Any:
    """Give rclpy's subscription. `callback` gets messages, whatever the subscription's `raw`."""
    if not _lacks_tf(kind):
        return subscribe_quietly(node, message_class(kind), topic, callback, qos)
    from bagpilot.nodes.runtime import tf_message

    def take(data: bytes) -> None:
        callback(tf_message.decode(data))

    return tf_message.endpoint(lambda own: subscribe_quietly(node, own, topic, take, qos, raw=True))


class TransformPublisher:
    """Publishes lists of geometry_msgs' TransformStamped, as on /tf and /tf_static."""

    def __init__(self, node: Any, topic: str, qos: Any) -> None:
        self._pack: Callable[..., Any]
        if _lacks_tf(TF_MESSAGE):
            from bagpilot.nodes.runtime import tf_message

            self._pack = tf_message.encode
            self.publisher = tf_message.endpoint(lambda own: node.create_publisher(own, topic, qos))
        else:
            self._pack = message_class(TF_MESSAGE)
            self.publisher = node.create_publisher(self._pack, topic, qos)

    def publish(self, transforms: list[Any]) -> None:
        self.publisher.publish(self._pack(transforms=transforms))


def _lacks_tf(kind: str) -> bool:
    return kind == TF_MESSAGE and find_spec("tf2_msgs") is None
