import math
import time
from functools import partial

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from hypothesis import given
from hypothesis import strategies as st
from rclpy.qos import qos_profile_sensor_data
from robot_rig import Rig
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, LaserScan
from std_msgs.msg import Float32, Float64MultiArray

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime.endpoints import subscribe
from bagpilot.nodes.stand_in.messages import SensorMessages
from bagpilot.task.messages.sensing import Sensors
from bagpilot.worlds.plant import Plant

EXTRA = [
    "signals.far={topic: scan, type: sensor_msgs/LaserScan, field: 'ranges[3]'}",
    "signals.wheel={topic: joint_states, joint: left, field: velocity}",
    "signals.tilt={topic: imu, field: orientation, pitch: true}",
    "signals.lean={topic: imu, field: orientation, roll: true}",
    "signals.lift={topic: joint_states, joint: arm, field: position}",
]
TASK = bagpilot.load_task("four_rooms", EXTRA)


@given(st.lists(st.floats(-1.5, 1.5, width=32), min_size=13, max_size=13), st.booleans())
def test_the_stand_ins_messages_are_read_back_as_the_signals(numbers, pressed):
    values = dict(zip(TASK.sensed, numbers, strict=True)) | {"bumper": float(pressed)}
    sensors = Sensors(TASK)
    for topic, kind in sensors.topics.items():
        sensors.update(topic, SensorMessages(TASK, topic, kind).make(values, Time()), 0)
    assert sensors.values == pytest.approx(values, abs=1e-9)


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


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def test_a_rover_sends_tf_and_a_scan_with_inf_and_nan_but_no_set_point(ros):
    task = bagpilot.load_task("office")
    plant, sensors = Plant(task), Sensors(task)
    plant.reset(0, 0, exploring=False)
    true = plant.sense()
    plant.world.close()
    with Rig(ros, "office").stand_in(invalid_beams=0.05):
        for topic, kind in sensors.topics.items():
            take = partial(sensors.update, topic, received=0.0)
            subscribe(ros.node, kind, topic, take, qos_profile_sensor_data)
        scans = ros.listen(LaserScan, "scan", qos_profile_sensor_data)
        ros.until(lambda: len(scans) > 2 and not sensors.faults(0))
        published = ros.node.get_publisher_names_and_types_by_node("simulator", "/robot")
    assert {"/tf", "/robot/scan"} <= dict(published).keys()
    assert "/robot/goal_pose" not in dict(published)
    assert np.isnan(scans[0].ranges).any()
    assert np.isinf(scans[0].ranges).any()
    misses = {name: abs(sensors.values[name] - true[name]) for name in task.sensed}
    assert max(misses["x"], misses["y"], misses["yaw"]) < 0.01
    assert np.median(list(misses.values())) < 0.02


def test_a_balancer_that_is_not_held_falls_by_the_simulators_own_clock(ros):
    with Rig(ros, "balancer").stand_in(put_back=False, speed=0.5) as robot:
        imu, clock = robot.tap(Imu, "imu"), robot.tap(Clock, "/clock")
        ros.until(
            lambda: (
                len(clock.all()) > 100
                and imu.all()
                and abs(imu.all()[-1].message.orientation.y) > 0.2
            )
        )
        first, last = clock.all()[0], clock.all()[-1]
        assert seconds(imu.all()[-1].message.header.stamp) < 100
    pace = (seconds(last.message.clock) - seconds(first.message.clock)) / (last.sent - first.sent)
    assert pace * 1e9 == pytest.approx(0.5, rel=0.25)


def test_it_takes_a_command_of_another_type_and_breaks_on_request(ros):
    with Rig(ros, overrides=["command={topic: push, type: Float32, fields: null}"]).cart() as robot:
        driver = robot.node.create_publisher(Float32, "push", 1)
        ros.until(driver.get_subscription_count)

        def moving(fault):
            """Whether stamps and values change from one reading to the next."""
            robot.call(f"stand_in/{fault}")
            driver.publish(Float32(data=0.5))
            since = time.time_ns()
            ros.until(lambda: sum(h.sent > since for h in robot.readings.all()) > 8)
            before, after = (heard.message for heard in robot.readings.all()[-2:])
            return before.header.stamp != after.header.stamp, before.position != after.position

        ros.until(lambda: moving("repair") == (True, True))
        assert moving("freeze") == (False, False)
        assert moving("freeze_values") == (True, False)
        assert moving("freeze_stamps") == (False, True)
        robot.call("stand_in/leave")
        ros.until(lambda: not driver.get_subscription_count())
        robot.call("stand_in/repair")
        ros.until(driver.get_subscription_count)
