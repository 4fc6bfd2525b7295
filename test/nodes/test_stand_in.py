import math
import time

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from hypothesis import given
from hypothesis import strategies as st
from robot_rig import Rig
from std_msgs.msg import Float64MultiArray

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.nodes.stand_in.messages import SensorMessages
from bagpilot.task.messages.sensing import Sensors

EXTRA = [
    "signals.far={topic: scan, type: sensor_msgs/LaserScan, field: 'ranges[3]'}",
    "signals.wheel={topic: joint_states, joint: left, field: velocity}",
    "signals.lift={topic: joint_states, joint: arm, field: position}",
]
TASK = bagpilot.load_task("four_rooms", EXTRA)


@given(st.lists(st.floats(-3, 3, width=32), min_size=11, max_size=11), st.booleans())
def test_the_stand_ins_messages_are_read_back_as_the_signals(numbers, pressed):
    values = dict(zip(TASK.sensed, numbers, strict=True)) | {"bumper": float(pressed)}
    sensors = Sensors(TASK)
    for topic, kind in sensors.topics.items():
        sensors.update(topic, SensorMessages(TASK, topic, kind).make(values, Time()), 0)
    assert sensors.values == pytest.approx(values)


def test_a_topic_of_unknown_type_is_refused():
    task = bagpilot.load_task("cartpole", ["signals.heat={topic: heat, field: data}"])
    with pytest.raises(BagpilotError, match="needs a 'type' for the signals on heat"):
        SensorMessages(task, "heat", None)


def test_it_has_only_a_robots_topics_with_the_noise_and_loss_ordered(ros):
    with Rig(ros).cart(noise=0.1, drop=0.5, jitter=0.004, rate=100) as robot:
        ros.until(lambda: len(robot.readings.all()) > 150)
        published = ros.node.get_publisher_names_and_types_by_node("simulator", "/robot")
        messages = [heard.message for heard in robot.readings.all()]
    usual = {"/diagnostics", "/parameter_events", "/rosout"}
    assert {name for name, _ in published} - usual == {"/robot/joint_states"}
    assert np.std([message.position[0] for message in messages]) == pytest.approx(0.1, rel=0.25)
    gaps = np.diff([m.header.stamp.sec + m.header.stamp.nanosec / 1e9 for m in messages])
    assert gaps.min() > 0
    assert gaps.mean() > 0.016  # every second one is lost


def test_a_command_takes_hold_after_the_delay_and_stays_until_a_stop(ros):
    with Rig(ros, overrides=["world.noise.command=0"]).cart(delay=1) as robot:  # 1, not 1.0
        driver = robot.node.create_publisher(Float64MultiArray, "effort_controller/commands", 1)
        ros.until(lambda: driver.get_subscription_count() == 2 and robot.readings.all())
        ros.spin(0.3)
        start = robot.readings.all()[-1].message

        def speed():
            return robot.readings.all()[-1].message.velocity[start.name.index("cart_slider")]

        sent = time.time_ns()
        driver.publish(Float64MultiArray(data=[50.0]))
        ros.until(lambda: speed() > 5)  # a second's push, from one message
        moved = next(h for h in robot.readings.all() if h.message.position != start.position)
        assert moved.sent - sent > 1e9
        driver.publish(Float64MultiArray(data=[0.0]))
        ros.until(lambda: math.fabs(speed()) < 0.06)
