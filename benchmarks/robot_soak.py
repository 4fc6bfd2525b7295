"""Ten minutes of `deploy` at 100 Hz against the stand-in: memory, missed deadlines and latency.

A bare rclpy node echoes the same `state` messages in the same run. Both latencies are from DDS's
time of sending the state to its time of sending the answer. If the robot is stopped, it is armed
again, and the stop is listed.
"""

import json
import statistics
import sys
import time

import psutil
from robot_bench import BAGPILOT, bagpilot, load, parser, probe_in, rig, sets
from sensor_msgs.msg import JointState

from bagpilot.samples.vectors import VectorReader

ECHO = """
import rclpy
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node("echo", namespace="robot")
echoes = node.create_publisher(JointState, "echo", 10)
node.create_subscription(JointState, "state", echoes.publish, 10)
rclpy.spin(node)
"""


def soak(domain: int, seconds: float, overrides: list[str]) -> dict[str, float]:
    """Print what the run showed, and give the median latencies in microseconds."""
    task, overrides = "cartpole_rail", ["period=0.01", "max_steps=1000000", *overrides]
    with probe_in(domain, seconds + 300) as probe:
        bagpilot(probe, "collect", task, "-o", "bag", *sets(overrides))
        trained = bagpilot(probe, "train", task, "bag", "-o", "p.npz", *sets(overrides))
        with rig.Rig(probe, task, overrides) as robot:
            robot.stand_in(rate=200).nodes["echo"] = probe.run("setsid", sys.executable, "-c", ECHO)
            taps = {
                name: robot.tap(JointState, name, raw=True) for name in ("state", "action", "echo")
            }
            command = [*BAGPILOT, "deploy", task, "p.npz", "--namespace=robot", "--json"]
            deploy = probe.run(*command, *sets(overrides))
            robot.arm()
            nodes = {c.cmdline()[3]: c for c in psutil.Process(deploy.pid).children()}
            nodes["deploy"] = psutil.Process(deploy.pid)
            memory = {name: [] for name in nodes}
            latencies = {"action": [], "echo": []}
            began, reader, armings = time.monotonic(), VectorReader(), 0
            while time.monotonic() < began + seconds:
                time.sleep(1)
                for name, process in nodes.items():
                    memory[name].append(process.memory_info().rss / 2**20)
                sent = {reader.values(h.message)[:3]: h.sent for h in taps["state"].all()}
                for name, found in latencies.items():
                    for heard in taps[name].all():
                        if state_sent := sent.get(reader.values(heard.message)[:3]):
                            found.append((heard.sent - state_sent) / 1e3)
                for tap in taps.values():
                    tap.all().clear()
                if not sent and robot.status().message.startswith("disarmed"):
                    armings += robot.call("arm").success
            cpu = {name: sum(process.cpu_times()[:2]) for name, process in nodes.items()}
            deploy.end()
    summary = next(line for line in deploy.output().splitlines() if line.startswith("{"))
    print(f"policy: {trained['algorithm']}; armed again {armings} times; {load()}")
    print(json.dumps(json.loads(summary), indent=1))
    for name, sizes in memory.items():
        print(
            f"{name:10} {sizes[len(sizes) // 10]:.1f} MiB a tenth of the way in, {sizes[-1]:.1f} "
            f"at its end; {100 * cpu[name] / seconds:.1f}% of a core"
        )
    medians = {name: statistics.median(found) for name, found in latencies.items()}
    for name, found in latencies.items():
        slow = statistics.quantiles(found, n=100)[-1]
        print(f"state to {name}: median {medians[name]:.0f} us, 99% {slow:.0f} us, of {len(found)}")
    print(f"ratio of the medians: {medians['action'] / medians['echo']:.2f}")
    return medians


def main() -> None:
    options = parser(__doc__, domain=33)
    options.add_argument("--seconds", type=float, default=600)
    options.add_argument("--set", action="append", default=[], help="as for bagpilot")
    given = options.parse_args()
    soak(given.domain, given.seconds, given.set)


if __name__ == "__main__":
    main()
