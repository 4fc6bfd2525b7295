"""The bridge's own states against a bag of the same messages, for each kind of signal, over DDS."""

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from robot_bench import load, parser, probe_in, rig
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import LaserScan

import bagpilot
from bagpilot.nodes.runtime import tf_message
from bagpilot.nodes.runtime.topics import LATCHED

STORE = get_typestore(Stores.ROS2_HUMBLE)
ROVER = [
    "observation.speed={difference: x}",
    "observation.roll={tf: [map, base_link], field: roll}",
    "explore=null",
    "ready=null",
    "max_age=2",
    "command.timeout=2",
]


def main() -> None:
    given = parser(__doc__, domain=39).parse_args()
    task = bagpilot.load_task("office", ROVER)
    kinds = {
        "/tf": ("tf2_msgs/msg/TFMessage", tf_message.endpoint(lambda kind: kind)),
        "scan": ("sensor_msgs/msg/LaserScan", LaserScan),
        "goal_pose": ("geometry_msgs/msg/PoseStamped", PoseStamped),
        "cmd_vel": ("geometry_msgs/msg/Twist", Twist),
    }
    with probe_in(given.domain, 200) as probe, rig.Rig(probe, "office", ROVER, "office") as robot:
        taps = {topic: robot.tap(kind, topic, raw=True) for topic, (_, kind) in kinds.items()}
        robot.stand_in(rate=5, seed=5000)
        goals, goal = robot.node.create_publisher(PoseStamped, "goal_pose", LATCHED), PoseStamped()
        goal.header.frame_id, goal.pose.position.x = "map", 42.0
        recording = probe.run(
            *rig.command_line(
                "record", "office", "-o", "states", "--arm", "--steps=150", sets=ROVER
            )
        )
        probe.until(lambda: len(taps["cmd_vel"].all()) > 50, 150)
        goals.publish(goal)
        rig.printed(recording)
        heard = sorted(
            (h.received, topic, h.message) for topic, tap in taps.items() for h in tap.all()
        )
        with Writer(probe.folder / "topics", version=9) as bag:
            ends = {
                t: bag.add_connection("/" + t.lstrip("/"), kind, typestore=STORE)
                for t, (kind, _) in kinds.items()
            }
            for time, topic, data in heard:
                bag.write(ends[topic], time, data)
        live, read = (
            bagpilot.load_samples(task, probe.folder / name) for name in ("states", "topics")
        )
    gaps = np.abs(read.observations[:, None] - live.observations[None]).max(axis=2).min(axis=1)
    print(
        f"{len(live)} steps by the bridge, {len(read)} from the bag {read.dropped}; "
        f"{(gaps < 1e-9).sum()} equal in all {len(task.observation_names)} signals; "
        f"goals {np.unique(read.observations[:, 3])}; {load()}"
    )


if __name__ == "__main__":
    main()
