import numpy as np
import pytest
from robot_bags import (
    clock,
    dynamic_joints,
    header,
    imu,
    in_order,
    joints,
    message,
    number,
    scan,
    transforms,
    twist,
    write_bag,
)

import bagpilot
from bagpilot.drafts.writing import write_draft
from bagpilot.task.messages.poses import quaternion_of

TIMES = np.arange(60) / 20
LEVELS = np.random.default_rng(0).choice([-1.0, 0, 1], 60)
SMOOTH = np.sin(TIMES * 2)


def topic(name, make, values=SMOOTH, late=0.0):
    return [(time + late, name, make(value)) for time, value in zip(TIMES, values, strict=True)]


def hinge(value):
    return joints(["hinge"], [value], [0])


@pytest.fixture
def draft(tmp_path):
    def draft(*topics):
        bag = write_bag(tmp_path / "bag", in_order([event for each in topics for event in each]))
        draft.made = write_draft("new", bag, tmp_path / "new.yaml")
        return bagpilot.load_task(tmp_path / "new.yaml")

    return draft


def test_a_command_of_any_type_is_preferred_to_a_sensor(draft):
    task = draft(
        topic("/joint_states", hinge),
        topic("/volts", number, 12 - TIMES / 100),
        topic("/kart/command", lambda v: message("kart_msgs/Drive", v, 2.0, 0.0), late=0.02),
    )
    assert (task.spec.command.topic, task.spec.command.fields) == (
        "/kart/command",
        ["steering", "speed"],
    )
    assert (task.actions.discrete, draft.made.checked["transitions"]) == (False, 59)


@pytest.mark.parametrize("name", ["/temperature", "/battery_volts", "/measured_torque"])
def test_it_asks_rather_than_take_a_sensor_for_the_command(draft, name):
    assert (
        draft(topic("/joint_states", hinge), topic(name, number)).spec.command.topic == "commands"
    )
    assert any("fill in `command`" in step for step in draft.made.to_do)


def test_a_topic_for_each_motor_is_one_command(draft):
    sides = [topic(f"/{side}/cmd", number, LEVELS, 0.02) for side in ("left", "right")]
    task = draft(
        topic("/dynamic_joint_states", lambda v: dynamic_joints(a={"position": v})), *sides
    )
    assert (task.spec.command.topic, task.actions.width) == (["/left/cmd", "/right/cmd"], 2)
    assert (task.observation_names, draft.made.checked["transitions"]) == (
        ("a_position", "a_velocity"),
        59,
    )


def test_joint_commands_are_drafted_by_name(draft):
    def efforts(value):
        arrays = np.zeros(0), np.zeros(0), np.array([value, 0])
        return message("sensor_msgs/JointState", header(), ["hip", "knee"], *arrays)

    task = draft(topic("/joint_states", hinge), topic("/joint_commands", efforts, late=0.02))
    assert (task.spec.command.joints, task.spec.command.fields) == (["hip", "knee"], ["effort"] * 2)


def test_a_rover_gets_tf_and_sectors(draft):
    task = draft(
        topic("/tf", lambda v: transforms(("odom", "base_link", [v, 0, 0]))),
        topic("/scan", lambda v: scan([2 + v, *[np.inf] * 35])),
        topic("/cmd_vel", twist, LEVELS, 0.02),
    )
    assert task.observation_names == ("x", "y", "yaw", "ahead", "left", "right")
    assert (task.signals["x"].tf, draft.made.checked["transitions"]) == (("odom", "base_link"), 59)


def test_a_two_wheeler_gets_its_pitch_and_follows_cmd_vel(draft):
    task = draft(
        topic("/imu", lambda v: imu(quaternion_of(pitch=v / 10))),
        topic("/joint_states", lambda v: joints(["wheel"], [v], [v / 2])),
        topic("/cmd_vel", lambda v: twist(x=v / 2)),
        topic("/motor/commands", number, late=0.02),
    )
    assert task.spec.command.topic == "/motor/commands"
    assert task.observation_names == ("pitch", "pitch_rate", "wheel_velocity", "cmd_vel_linear_x")


def test_a_reference_is_tracked_and_a_counter_is_not_observed(draft):
    task = draft(
        topic("/level", number),
        topic("/level_setpoint", number, SMOOTH.round()),
        topic("/ticks", lambda v: message("std_msgs/UInt32", int(v)), range(60)),
        topic("/pump", number, LEVELS, 0.02),
    )
    assert (task.observation_names, task.spec.command.topic) == (
        ("level", "level_setpoint"),
        "/pump",
    )
    assert task.spec.track["level"].to == "level_setpoint"


def test_the_period_is_by_a_slow_simulators_clock(draft):
    topics = (
        topic("/joint_states", hinge),
        topic("/cmd", number, late=0.02),
        topic("/clock", clock, TIMES),
    )
    assert draft(*([(4 * time, *rest) for time, *rest in each] for each in topics)).period == 0.05
