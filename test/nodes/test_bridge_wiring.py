"""What the bridge reads from a robot's topics, and what it says when they are not as told."""

import math
import os

import pytest
import yaml
from geometry_msgs.msg import TransformStamped, Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from robot_rig import EVERY_QOS, Rig
from ros_probe import named
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Float32, Float64, Int16MultiArray

from bagpilot.nodes.runtime.endpoints import TransformPublisher
from bagpilot.nodes.runtime.transport import dds_settings

TASK = {
    "period": 0.05,
    "max_age": 2,
    "frozen_after": 1000,
    "observation": {
        "angle": {"topic": "joint_states", "joint": "hinge", "field": "position"},
        "speed": {"topic": "joint_states", "joint": "slider", "field": "velocity"},
        "heat": {"topic": "heat", "field": "data"},
    },
    "command": {"topic": "push", "type": "Float64", "stop": 0, "timeout": 2},
    "actions": {"left": -2, "right": 2},
}


@pytest.fixture
def task(tmp_path):
    (path := tmp_path / "arm.yaml").write_text(yaml.safe_dump(TASK, sort_keys=False))
    return path


def stream(ros, topic, message):
    publisher = ros.node.create_publisher(type(message), topic, qos_profile_sensor_data)
    ros.node.create_timer(0.05, lambda: publisher.publish(message))


def test_joints_are_read_by_name_from_several_best_effort_publishers_with_no_world(ros, task):
    stream(ros, "joint_states", JointState(name=["other", "hinge"], position=[math.nan, 0.25]))
    stream(ros, "joint_states", JointState(name=["slider"], position=[9.0], velocity=[-0.5]))
    stream(ros, "heat", Float32(data=40.0))  # of a type that the task does not give
    states, commands = ros.listen(JointState, "state"), ros.listen(Float64, "push")
    with Rig(ros, task).start("bridge", "watchdog", "controller") as robot:
        robot.arm()
        ros.until(lambda: len(commands) > 3 and states)
        values = {item.key: item.value for item in robot.says("running").values}
    assert [named(states[-1])[name] for name in TASK["observation"]] == [0.25, -0.5, 40]
    assert abs(commands[0].data) == 2
    assert float(values["latency median ms"]) > 0


def link(parent, child, x):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.transform.translation.x = parent, x
    return message


def test_set_points_that_come_once_a_lidar_tf_and_commands_on_two_topics(ros, tmp_path):
    task = {
        "period": 0.05,
        "max_age": 2,
        "frozen_after": 1000,
        "observation": {
            "ahead": {"topic": "scan", "sector": [-0.3, 0.3]},
            "x": {"tf": ["map", "base_link"], "field": "x"},
            "latched": {"topic": "goal", "field": "data", "set_point": [0, 10]},
            "once": {"topic": "cmd_vel", "field": "linear.x", "set_point": [-1, 1]},
            "brief": {"topic": "cmd_vel", "field": "angular.z", "set_point": [-1, 1], "max_age": 1},
        },
        "command": {
            "topic": ["pwm", "drive"],
            "type": ["std_msgs/msg/Int16MultiArray", "geometry_msgs/msg/TwistStamped"],
            "fields": ["data[0]", "linear.x"],
            "range": [[100, 200], [1, 2]],
            "stop": [-1, 0],
            "timeout": 2,
        },
    }
    (path := tmp_path / "base.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
    beams = {"angle_min": -0.2, "angle_increment": 0.2, "range_min": 0.1, "range_max": 8.0}
    stream(ros, "scan", LaserScan(ranges=[math.inf, math.nan, math.inf], **beams))
    latched = EVERY_QOS["reliable transient-local"]
    TransformPublisher(ros.node, "/tf_static", latched).publish([link("map", "odom", 1.0)])
    moving = TransformPublisher(ros.node, "/tf", 10)
    ros.node.create_timer(0.05, lambda: moving.publish([link("odom", "base_link", 2.0)]))
    ros.node.create_publisher(Float64, "goal", latched).publish(Float64(data=7.0))
    states = ros.listen(JointState, "state")
    pwm, drive = ros.listen(Int16MultiArray, "pwm"), ros.listen(TwistStamped, "drive")

    def sees(**values):
        ros.until(lambda: states and values.items() <= named(states[-1]).items())

    with Rig(ros, path).start("bridge", "watchdog", "controller") as robot:
        robot.arm()  # although nobody publishes cmd_vel
        sees(ahead=8, x=3, latched=7, once=0, brief=0)
        joystick, wish = ros.node.create_publisher(Twist, "cmd_vel", 1), Twist()
        wish.linear.x, wish.angular.z = 0.5, 0.25
        ros.until(lambda: joystick.get_subscription_count() == 2)
        joystick.publish(wish)
        sees(once=0.5, brief=0.25)
        sees(once=0.5, brief=0)
        assert 100 <= pwm[-1].data[0] <= 200 and 1 <= drive[-1].twist.linear.x <= 2
        robot.nodes["bridge"].kill()
        ros.until(lambda: (pwm[-1].data[0], drive[-1].twist.linear.x) == (-1, 0))


def test_under_a_discovery_server_a_node_asks_to_see_the_whole_graph(monkeypatch):
    monkeypatch.setenv("ROS_DISCOVERY_SERVER", "127.0.0.1:11811")
    monkeypatch.setenv("ROS_SUPER_CLIENT", "False")  # as a TurtleBot 4's scripts have it
    with dds_settings(shared_memory=True):
        assert os.environ["ROS_SUPER_CLIENT"] == "TRUE"


def test_diagnostics_name_each_thing_that_is_miswired(ros, task):
    stream(ros, "joint_states", JointState(name=["hinges"], position=[0.0]))
    stream(ros, "/heat", Float32())
    stream(ros, "light", Float32())
    ros.listen(Twist, "push")
    overrides = [
        "command.type=TwistStamped",
        "signals.light={topic: light, type: std_msgs/Float64, field: data}",
    ]
    with Rig(ros, task, overrides).start("bridge") as robot:
        for cause in [
            "unknown joint 'hinge'. Did you mean 'hinges'?",
            "nobody publishes /robot/heat. Did you mean /heat?",
            "/robot/light carries std_msgs/msg/Float32, but the task reads it as std_msgs/",
            "/robot/probe takes geometry_msgs/msg/Twist on /robot/push, but command.type is",
            "no controller publishes 'action'",
        ]:
            ros.until(lambda cause=cause: cause in robot.call("arm").message)
            assert "Traceback" not in robot.nodes["bridge"].output()
        robot.says(cause)


def test_a_qos_that_cannot_hear_the_command_is_named(ros, task):
    ros.listen(TwistStamped, "push", EVERY_QOS["reliable transient-local"])
    ros.listen(TwistStamped, "push", 10)
    with Rig(ros, task, ["command.type=TwistStamped"]).start("bridge") as robot:
        message = robot.says("/robot/probe asks for a QoS on /robot/push").message
    assert "transient local" in message
    assert message.count("asks for a QoS") == 1, "an ordinary subscriber is no mismatch"


def test_a_watchdog_with_another_stop_is_not_trusted(ros, task):
    ros.listen(Float64, "push")
    with Rig(ros, task).start("bridge").start("watchdog", set=["command.stop=1"]) as robot:
        robot.says("the watchdog has another command")


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("observation.heat.type=no_msgs/msg/Heat", "no_msgs/msg/Heat is not installed"),
        ("command.fields=[linear.x]", "unknown field 'linear'"),
        ("command.topic=my push", "'my push' cannot name a topic"),
    ],
)
def test_a_wrong_type_or_topic_ends_the_bridge_with_the_cause(ros, task, override, cause):
    bridge = ros.start("bridge", task=str(task), set=[override])
    assert bridge.wait(60) == 2
    assert cause in bridge.output()
    assert "Traceback" not in bridge.output()
