"""Questions to the ROS graph, and message types by name."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from rclpy.exceptions import NameValidationException

from bagpilot.errors import BagpilotError

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks


def message_class(name: str) -> Any:
    """The class for `package/msg/Type` or `package/Type`."""
    package, kind = name.partition("/")[0], name.rpartition("/")[2]
    try:
        return getattr(import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError, TypeError):
        raise BagpilotError(
            f"the message type {name} is not installed: source the workspace that defines it"
        ) from None


def subscribe_quietly(node: Any, *arguments: Any, **options: Any) -> Any:
    """As `create_subscription`, where a publisher of another QoS is not worth a warning."""
    events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(*arguments, event_callbacks=events, **options)


def resolved(node: Any, topic: str) -> str:
    """A topic's full name, after namespace and remapping."""
    try:
        return str(node.resolve_topic_name(topic))
    except (NameValidationException, RuntimeError, ValueError):
        raise BagpilotError(
            f"'{topic}' cannot name a topic: use letters, digits, _ and /"
        ) from None


def node_names(endpoints: Iterable[Any]) -> list[str]:
    return [f"{end.node_namespace.rstrip('/')}/{end.node_name}" for end in endpoints]


def namesake(node: Any, topic: str) -> str:
    """A hint, if the topic that nobody uses exists in another namespace."""
    last = topic.rpartition("/")[2]
    for name, _ in node.get_topic_names_and_types():
        if name != topic and name.endswith(f"/{last}"):
            return f". Did you mean {name}? Set the namespace, or name it in full in the task"
    return ""
