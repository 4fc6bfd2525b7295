"""A policy from a TurtleBot's bag, on one sector of its lidar, drives a stand-in in the office.

Give the folder of the bag of tarunreddyy/roomba-walker. The stand-in's scans hold inf and NaN.
"""

from pathlib import Path

import numpy as np
from geometry_msgs.msg import Twist
from robot_bench import bagpilot, load, parser, probe_in, rig
from sensor_msgs.msg import LaserScan

TASK = """
name: walker
period: 0.2
observation:
  ahead: {topic: scan, sector: [-0.5, 0.5], max_age: 0.6}
command: {topic: cmd_vel, type: Twist, fields: [linear.x, angular.z], columns: [v, w], timeout: 0.6}
actions: {go: [0.2, 0], turn: [0, -0.5]}
reward: v - 2 * (ahead < 0.6)
max_steps: 300
learner:
  algorithm: lspi
  gamma: 0.9
  basis: {kind: rbf, centres: {ahead: [0.45, 0.8, 1.5]}, sigma: 0.25}
world: {kind: office, map: office_floor.yaml, time_step: 0.025, solver_iterations: 20}
"""


def main() -> None:
    options = parser(__doc__, domain=38)
    options.add_argument("bag", type=Path)
    options.add_argument("--seeds", type=int, nargs="+", default=[5000, 5001, 5002])
    given = options.parse_args()
    with probe_in(given.domain, 600) as probe:
        (task := probe.folder / "walker.yaml").write_text(TASK)
        done = bagpilot(probe, "train", task, given.bag.resolve(), "-o", "walker.npz")
        print(f"trained on {done['transitions']} transitions: verdict {done.get('verdict')}")
        for seed in given.seeds:
            with rig.Rig(probe, task, namespace="walker") as robot:
                scans, commands = robot.tap(LaserScan, "scan"), robot.tap(Twist, "cmd_vel")
                robot.stand_in(seed=seed, rate=5, invalid_beams=0.05)
                done = bagpilot(
                    probe, "deploy", task, "walker.npz", "--arm", "--steps=300", "--anyway"
                )
                beams = np.array([heard.message.ranges for heard in scans.all()])
                metres = 0.2 * sum(heard.message.linear.x for heard in commands.all())
            print(
                f"seed {seed}: {done['steps']} steps, stops {done['stops']}, "
                f"{metres:.1f} m commanded, {np.isinf(beams).mean():.0%} of beams inf and "
                f"{np.isnan(beams).mean():.0%} NaN, "
                f"nearest wall {np.nanmin(beams):.2f} m; {load()}",
                flush=True,
            )


if __name__ == "__main__":
    main()
