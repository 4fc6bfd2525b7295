"""The qualities of service that the nodes agree on."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Lockstep runs at most this far ahead of a learner, and the queues hold several times as much.
WINDOW = 500
STATES = QoSProfile(depth=4000)
LATEST = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Best effort and volatile, since that hears every publisher.
ANY_PUBLISHER = QoSProfile(depth=64, reliability=ReliabilityPolicy.BEST_EFFORT)
# A lost heartbeat must not hold up the next.
BEATS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)

# `recorded`, a named vector from the learner: the last state that it has, and whether it trains.
RECORDED_FIELDS = ("run", "episode", "step", "training")
