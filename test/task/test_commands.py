import pytest
from geometry_msgs.msg import Twist, TwistStamped, WrenchStamped
from rclpy.serialization import deserialize_message, serialize_message
from robot_bags import robot_task
from sensor_msgs.msg import JointState, Joy, MultiDOFJointState
from std_msgs.msg import Bool, Float32, Float64MultiArray, Int16MultiArray, UInt8

from bagpilot import BagpilotError
from bagpilot.task.messages.commands import Commands


def outputs(width, **command):
    task = robot_task(command={"topic": "out", "range": [[-9, 9]] * width, **command}, actions=None)
    return Commands(task).outputs


def sent(kind, values, **command):
    (output,) = outputs(len(values), type=kind.__name__, **command)
    message = deserialize_message(serialize_message(output.write(kind(), values)), kind)
    return message, output.read(message)


@pytest.mark.parametrize(
    ("kind", "fields", "values", "held"),
    [
        (TwistStamped, [], [1, 2], lambda m: [m.twist.linear.x, m.twist.angular.z]),
        (Twist, ["twist.linear.y"], [3], lambda m: [m.linear.y]),
        (Float32, [], [0.5], lambda m: [m.data]),
        (Float64MultiArray, ["data[2]", "data[0]"], [5, 6], lambda m: [m.data[2], m.data[0]]),
        (WrenchStamped, ["wrench.torque.z"], [4], lambda m: [m.wrench.torque.z]),
        (Joy, ["axes[1]", "buttons[0]"], [0.25, 1], lambda m: [m.axes[1], m.buttons[0]]),
        (Bool, [], [1], lambda m: [m.data]),
    ],
)
def test_a_command_is_any_numeric_fields(kind, fields, values, held):
    message, read = sent(kind, values, fields=fields)
    assert held(message) == read == values


def test_members_of_an_array_of_messages_are_made():
    (output,) = outputs(1, type="sensor_msgs/MultiDOFJointState", fields=["twist[1].linear.x"])
    assert [one.linear.x for one in output.write(MultiDOFJointState(), [2]).twist] == [0, 2]


def test_integers_are_rounded_and_never_wrap_around():
    assert sent(Int16MultiArray, [1.6, -4e4, 4e4])[1] == [2, -32768, 32767]
    assert [sent(UInt8, [value])[1] for value in (-1, 300)] == [[0], [255]]


def test_joints_are_written_and_read_by_name():
    message, _ = sent(JointState, [1, 2], joints=["left", "right"], fields=["effort", "effort"])
    assert (message.name, list(message.effort), list(message.position)) == (
        ["left", "right"],
        [1, 2],
        [],
    )
    (output,) = outputs(2, type="JointState", joints=["right", "left"], fields=["effort"] * 2)
    assert output.read(message) == [2, 1]


def test_each_topic_gets_its_share():
    wheels, horn = outputs(
        3,
        topic=["wheels", "horn", "wheels"],
        type=["Int16MultiArray", "Float32", "Int16MultiArray"],
    )
    assert list(wheels.write(Int16MultiArray(), [1, 2, 3]).data) == [1, 3]
    assert (horn.topic, horn.write(Float32(), [1, 2, 3]).data) == ("horn", 2)


@pytest.mark.parametrize(
    ("width", "command", "cause"),
    [
        (1, {"type": "Twist", "fields": ["lineal.x"]}, r"Did you mean 'linear\."),
        (2, {"type": "Float32"}, "name 2 different field"),
        (2, {"topic": ["a"]}, "lists 1, but the command has 2"),
        (2, {"type": ["Float32", "Int16"]}, "only one type"),
        (1, {"type": "Throttle"}, "give the package too"),
        (1, {"type": "JointState", "fields": ["efort[0]"]}, "Did you mean 'effort'"),
        (1, {"type": "JointState", "fields": ["name[0]"]}, "is not a number"),
        (
            2,
            {"type": "JointState", "joints": ["a", "b"], "fields": ["effort", "position"]},
            "the same fields",
        ),
    ],
)
def test_a_command_that_cannot_be_written_says_why(width, command, cause):
    with pytest.raises(BagpilotError, match=cause):
        outputs(width, **command)[0].write(JointState(), [0] * width)
