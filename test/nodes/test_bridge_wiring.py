"""What the bridge reads from a robot's topics, and what it says when they are not as told."""

import math

import pytest
import yaml
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from robot_rig import EVERY_QOS, Rig
from ros_probe import named
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32, Float64

TASK = {
    "period": 0.05,
    "max_age": 2,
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
    with Rig(ros, task, ["command.type=TwistStamped"]).start("bridge") as robot:
        assert "transient local" in robot.says("/robot/probe asks for a QoS on /robot/push").message


def test_a_watchdog_with_another_stop_is_not_trusted(ros, task):
    ros.listen(Float64, "push")
    with Rig(ros, task).start("bridge").start("watchdog", set=["command.stop=1"]) as robot:
        robot.says("the watchdog has another command")


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("observation.heat.type=no_msgs/msg/Heat", "no_msgs/msg/Heat is not installed"),
        ("command.topic=my push", "'my push' cannot name a topic"),
    ],
)
def test_a_wrong_type_or_topic_ends_the_bridge_with_the_cause(ros, task, override, cause):
    bridge = ros.start("bridge", task=str(task), set=[override])
    assert bridge.wait(60) == 2
    assert cause in bridge.output()
    assert "Traceback" not in bridge.output()
