import pytest
from buildings import write_map
from robot_rig import command_line, printed

pytest.importorskip("rclpy")
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import OccupancyGrid, Path
from sensor_msgs.msg import LaserScan
from visualization_msgs.msg import MarkerArray

from bagpilot.nodes.runtime import topics

# Two small rooms. The robot is quick and patient, so that the test is short on any machine.
FLOOR = {"size": (4.1, 2), "boxes": [(2, 0, 2.1, 0.2), (2, 1, 2.1, 2)]}
QUICK = [
    "command.range=[[-0.5, 0.5], [-2.84, 2.84]]",
    "world.start={x: 1.2, y: 0.6, yaw: 0}",
    "command.timeout=5",
    "max_age=5",
]


def test_record_train_deploy_and_reach_a_goal_that_is_published_once(ros, cli, tmp_path):
    sets = [f"world.map={write_map(tmp_path, **FLOOR)}", *QUICK]
    ros.start("simulator", task="office", set=sets, mode="standin", put_back=False)
    place = ("--arm", "--namespace", ros.namespace)
    recorded = printed(ros.run(*command_line("record", "office", "-o", "run", *place, sets=sets)))
    assert (recorded["episodes"], recorded["stops"]) == (1, [])
    settings = [word for setting in sets for word in ("--set", setting)]
    assert cli.json("train", "office", "run", "-o", "p.npz", *settings)["regions"] == 2

    commands, subgoals = ros.listen(Twist, "cmd_vel"), ros.listen(PoseStamped, "subgoal_pose")
    rooms = ros.listen(MarkerArray, "rooms", topics.LATCHED)
    routes = ros.listen(Path, "route", topics.LATCHED)
    goals = ros.node.create_publisher(PoseStamped, "goal_pose", 1)
    sets.append("learner.subgoal_topic=subgoal_pose")
    deploy = ros.run(*command_line("deploy", "office", "p.npz", "--episodes=1", *place, sets=sets))
    ros.until(lambda: len(commands) > 10 and rooms and goals.get_subscription_count())
    assert not any(command.linear.x or command.angular.z for command in commands)
    goal = PoseStamped()
    goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "map", 0.5, 1.5
    goals.publish(goal)
    ros.until(lambda: deploy.poll() is not None, 120)
    done = printed(deploy)
    assert (done["episodes"], done["success_rate"], done["stops"]) == (1, 1, [])
    assert [marker.ns for marker in rooms[0].markers] == ["", "rooms", "rooms", "doorways"]
    for last in (routes[-1].poses[-1], subgoals[-1]):
        assert (last.header.frame_id, last.pose.position.x, last.pose.position.y) == (
            "map",
            0.5,
            1.5,
        )


def test_the_simulator_publishes_scan_and_map(ros, tmp_path):
    sets = [
        f"world.map={write_map(tmp_path, **FLOOR, origin=(-1, 0, 0))}",
        "world.start={x: 0, y: 1.5, yaw: 0}",
    ]
    scans, maps = ros.listen(LaserScan, "scan"), ros.listen(OccupancyGrid, "map", topics.LATCHED)
    ros.start("simulator", task="office", set=sets, mode="realtime")
    ros.until(lambda: scans and maps)
    assert [scans[0].ranges[beam] for beam in (0, 90, 270)] == pytest.approx(
        [1, 0.5, 1.5], abs=0.05
    )
    info, cells = maps[0].info, maps[0].data
    assert (info.width, info.height, info.origin.position.x) == (82, 40, -1)
    assert (cells[40], cells[82 * 10 + 40]) == (100, 0)
