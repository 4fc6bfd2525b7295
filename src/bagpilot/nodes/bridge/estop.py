"""Hears `estop` and `/estop` from publishers of any QoS."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool

from bagpilot.nodes.runtime.program import Program
from bagpilot.nodes.runtime.wiring import resolved

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

# Best effort hears everyone, reliable loses nothing, and transient-local hears an earlier press.
_EVERY_QOS = [
    QoSProfile(depth=10, reliability=reliability, durability=durability)
    for reliability, durability in product(
        (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE),
        (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL),
    )
]


class EmergencyStop:
    """Pressed from a `true` until a `false`, or until the topic has no publisher left."""

    def __init__(self, program: Program[Any], on_press: Callable[[str], None]) -> None:
        self._node, self._on_press = program.node, on_press
        self._pressed: dict[str, bool] = {}
        for topic, name in {resolved(self._node, n): n for n in ("estop", "/estop")}.items():
            # Some of these are bound to mismatch each publisher, which is not worth a warning.
            program.urgent += [
                self._node.create_subscription(
                    Bool,
                    name,
                    partial(self._take, topic),
                    qos,
                    event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                )
                for qos in _EVERY_QOS
            ]

    def problems(self) -> list[str]:
        for topic in self._pressed:
            self._pressed[topic] &= bool(self._node.count_publishers(topic))
        return [
            f"the e-stop on {topic} is pressed: publish false there to release it"
            for topic, pressed in self._pressed.items()
            if pressed
        ]

    def _take(self, topic: str, message: Any) -> None:
        self._pressed[topic] = bool(message.data)
        if message.data:
            self._on_press(f"e-stop on {topic}")
