"""The three nodes in lockstep against two bare rclpy processes: lockstep.py [STEPS].

It also checks that no step is lost or paired wrongly: the bag must give the samples of `collect`.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from sensor_msgs.msg import JointState
from table import row

import bagpilot
from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.launching.supervisor import Supervisor, local_environment

TRIPS = 10_000


def bare(role: str) -> None:
    """Answer each ten-value JointState with another; `ping` prints the round trips a second."""
    rclpy.init()
    node = rclpy.create_node(role)
    publisher = node.create_publisher(JointState, role, 10)
    message = JointState(name=[f"value{index}" for index in range(10)], position=[0.0] * 10)
    times: list[float] = []

    def answer(_: JointState) -> None:
        times.append(time.perf_counter())
        publisher.publish(message)

    node.create_subscription(JointState, "pong" if role == "ping" else "ping", answer, 10)
    while role == "ping" and not times:
        publisher.publish(message)
        if publisher.get_subscription_count():
            deadline = time.monotonic() + 3
            while not times and time.monotonic() < deadline:
                rclpy.spin_once(node, timeout_sec=0.1)
        else:
            time.sleep(0.5)
    executor = rclpy.get_global_executor()
    executor.add_node(node)
    while len(times) < TRIPS:
        executor.spin_once()
    if role == "ping":
        print((TRIPS - 1) / (times[-1] - times[0]))


def bare_rate() -> float:
    with subprocess.Popen([sys.executable, __file__, "pong"]) as pong:
        try:
            return float(subprocess.check_output([sys.executable, __file__, "ping"], timeout=120))
        finally:
            pong.kill()


def main(steps: int) -> None:
    os.environ.update(local_environment(), ROS_DOMAIN_ID=os.environ.get("ROS_DOMAIN_ID", "47"))
    task, episodes, ends = bagpilot.load_task("cartpole"), steps * 2 // 17, []
    with TemporaryDirectory() as folder:
        bag = str(Path(folder, "bag"))
        graph = [
            NodeSpec("simulator", {"episodes": episodes, "seed": 9}),
            NodeSpec("learner", {"bag": bag, "episodes": 0}),
            NodeSpec("controller", {"seed": 9}),
        ]
        with Supervisor(graph, "bench") as nodes:
            for event in nodes.events(timeout=60):
                if event["event"] == "done":
                    break
                ends.append((time.perf_counter(), event["steps"]))
        recorded = bagpilot.load_samples(task, bag)
    expected = bagpilot.collect(task, episodes, seed=9)
    for name in ("observations", "actions", "rewards", "next_observations", "terminated"):
        np.testing.assert_array_equal(getattr(recorded, name), getattr(expected, name))
    ours, peer = sum(count for _, count in ends[1:]) / (ends[-1][0] - ends[0][0]), bare_rate()
    case = f"three nodes in lockstep, {len(recorded):,} steps, none lost"
    row(case, f"{ours:.0f} steps/s", f"bare rclpy {peer:.0f} trips/s", ours / peer, ">= 0.5")


if __name__ == "__main__":
    argument = sys.argv[1] if len(sys.argv) > 1 else "100000"
    bare(argument) if argument in ("ping", "pong") else main(int(argument))
