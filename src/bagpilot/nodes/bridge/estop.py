"""Hears `estop` and `/estop` from publishers of any QoS."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool

from bagpilot.nodes.runtime.wiring import resolved, subscribe_quietly

# Best effort hears everyone, reliable loses nothing, and transient-local hears an earlier press.
_EVERY_QOS = [
    QoSProfile(depth=10, reliability=reliability, durability=durability)
    for reliability, durability in product(
        (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE),
        (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL),
    )
]


def listen_to_estops(node: Any, on_message: Callable[[str, Any], None]) -> None:
    """`on_message` gets the topic's full name too."""
    for topic, name in {resolved(node, name): name for name in ("estop", "/estop")}.items():
        for qos in _EVERY_QOS:
            subscribe_quietly(node, Bool, name, partial(on_message, topic), qos)
