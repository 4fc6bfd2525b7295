"""Ten minutes each of what must not be taken for a frozen driver, side by side, against stand-ins.

The carts have encoders of 1 mm and 2,048 counts, rates made from those, and no noise, so that
their readings do repeat bit for bit. The controllers are fixed laws.
"""

import math
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from robot_bench import load, parser, probe_in, rig, ros_probe
from sensor_msgs.msg import JointState

from bagpilot.nodes.runtime.priority import real_time_priority

ENCODERS = (
    "world.sensors={x: {resolution: 0.001}, angle: {counts: 2048}, "
    "speed: {resolution: 0.001, filter: 0.01}, rate: {counts: 2048, filter: 0.01}}"
)
COMMON = [ENCODERS, "world.noise=null", "ready=null"]
DAMPED = "world.mechanics.pole={friction: 0.02}"
CASES = {
    "balancing": (
        "cartpole_rail",
        ["actions=null", "command.range=[-50, 50]"],
        lambda s: 300 * s["angle"] + 70 * s["rate"] + 15 * s["x"] + 30 * s["speed"],
    ),
    "at_rest": (
        "cartpole_swing",
        ["world.mechanics.cart={friction: 1.5}", DAMPED],
        lambda s: 5 if s["step"] < 5 else math.sin(s["step"] / 7),
    ),
    "wall": (
        "cartpole_swing",
        ["world.mechanics.cart={stops: [-0.3, 0.3]}", DAMPED],
        lambda s: min(2 + s["step"] / 100, 10),
    ),
}


def answer(publisher: Any, law: Any, counts: dict[str, Any], message: Any) -> None:
    state = ros_probe.named(message)
    numbers = [state["run"], state["episode"], state["step"], float(law(state))]
    publisher.publish(JointState(name=["run", "episode", "step", "command[0]"], position=numbers))
    reading = [state[name] for name in ("x", "angle", "speed", "rate")]
    counts["steps"] += state["step"] > 0
    counts["repeated"] += reading == counts["last"]
    counts["last"], counts["at"] = reading, time.monotonic()


def ended(counts: dict[str, dict[str, Any]], deadline: float) -> bool:
    """At the deadline, or once a robot's states have ceased."""
    return time.monotonic() > min(deadline, *(count["at"] + 5 for count in counts.values()))


def main() -> None:
    options = parser(__doc__, domain=36)
    options.add_argument("--seconds", type=float, default=600)
    options.add_argument("--set", action="append", default=[], help="such as longer time-outs")
    given = options.parse_args()
    with probe_in(given.domain, given.seconds + 200) as probe, ExitStack() as stack:
        robots, counts = {}, {}
        for name, (task, overrides, law) in CASES.items():
            robot = rig.Rig(probe, task, COMMON + overrides + given.set, name)
            robots[name] = stack.enter_context(robot)
            robots[name].stand_in(rate=20, seed=5000).start("bridge", "watchdog")
            counts[name] = {"steps": 0, "repeated": 0, "last": None, "at": math.inf}
            actions = probe.node.create_publisher(JointState, f"/{name}/action", 10)
            take = partial(answer, actions, law, counts[name])
            probe.node.create_subscription(JointState, f"/{name}/state", take, 10)
        stack.enter_context(real_time_priority())  # this process is the controller
        for robot in robots.values():
            robot.arm()
        began = time.monotonic()
        probe.until(lambda: ended(counts, began + given.seconds), given.seconds + 1)
        # Nobody answers from here on, which soon stops the robots with good cause.
        ended_at = time.monotonic()
        for name, robot in robots.items():
            count = counts[name]
            print(
                f"{name}: {count['steps']} steps in {count['at'] - began:.0f} s, "
                f"{count['repeated']} with the readings of the step before; "
                f"{'running' if count['at'] > ended_at - 0.5 else robot.status().message}; {load()}"
            )


if __name__ == "__main__":
    main()
