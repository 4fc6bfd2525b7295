"""A task and a policy for tests that only need a robot to move."""

import bagpilot
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.bases.features import Polynomial
from bagpilot.policy.greedy import GreedyPolicy

# A cart that is never commanded zero, so that a zero is a stop; its episodes do not end.
NUDGED = [
    "actions={left: [-1], none: null, right: [1]}",
    "terminated=null",
    "reward=0",
    "ready=null",
    "max_steps=1000000",
]


def nudging_policy(path, **provenance):
    """Nudges the cart to where the pole leans. In its data the pole is nearly upright."""
    task = bagpilot.load_task("cartpole_rail", [*NUDGED, "max_steps=4"])
    info = PolicyInfo.of(task, bagpilot.collect(task, 50), "lspi")
    policy = GreedyPolicy(info, Polynomial([0], 1), [[0, -1], [0, 1]])
    policy.note(**provenance)
    return policy.save(path)
