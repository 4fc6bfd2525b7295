"""The stop rules over DDS, against the stand-in. benchmarks/robot_stops.py times them."""

import os
import re
import shlex
import signal
import time
from itertools import pairwise
from pathlib import Path

import pytest
from geometry_msgs.msg import TwistStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy import get_rmw_implementation_identifier
from robot_rig import COMMAND, EVERY_QOS, NUDGED, PATIENT, Rig, nodes_of
from ros_probe import named
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray

from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.launching.supervisor import node_command
from bagpilot.nodes.runtime.parameters import BridgeParameters

TURTLEBOT = Path(__file__).parents[2] / "examples" / "turtlebot_rooms.yaml"
DRIVERS = ("bridge", "watchdog", "controller")


@pytest.fixture
def robot(ros):
    with Rig(ros, overrides=[*NUDGED, *PATIENT, "limits.x=[-100, 100]"]) as rig:
        yield rig.cart()


def assert_stops(robot, cause, reason):
    robot.arm()
    robot.moves()
    began, log = time.time_ns(), robot.nodes["bridge"].output
    before = len(log())
    cause()
    robot.stops(began)
    robot.probe.until(lambda: re.search(f"stopped: .*{reason}", log()[before:]))


def cart(position=0.0, velocity=0.0):
    return JointState(name=["cart_slider"], position=[position], velocity=[velocity])


def change(robot, transition):
    request = ChangeState.Request(transition=Transition(label=transition))
    return robot.call("bridge/change_state", ChangeState, request).success


def test_a_faulty_driver_stops_the_robot_until_it_is_armed_again(robot):
    second_driver = robot.node.create_publisher(JointState, "joint_states", 1)
    robot.start(*DRIVERS).says("disarmed")
    assert not robot.call("reset").success
    assert not robot.commands.all(), "not even stop may be sent before arming"
    for fault, reason, refusal in [
        ("silence", "s old, and max_age is 1 s", "s old"),
        ("freeze", "stamp stands still", "stamp stands still"),
        ("leave", "simulator no longer subscribes", "no robot subscribes"),
        ("freeze_values", "frozen readings", None),
    ]:
        assert_stops(robot, lambda fault=fault: robot.call(f"stand_in/{fault}"), reason)
        assert refusal is None or refusal in robot.call("arm").message
        robot.call("stand_in/repair")
        assert robot.rests(0.3)
    # One bad message among good ones is enough.
    assert_stops(
        robot, lambda: second_driver.publish(cart(float("nan"))), "'x' on joint_states is nan"
    )
    assert_stops(robot, lambda: second_driver.publish(cart(101.0)), "limit: 'x' is 101")


def test_an_estop_of_any_qos_or_a_joystick_that_speaks_takes_the_robot(robot):
    joystick = robot.node.create_publisher(Float64MultiArray, COMMAND, 1)
    buttons = [
        (robot.node.create_publisher(Bool, topic, qos), count)
        for topic, qos, count in zip(
            ["estop", "/estop"] * 2, EVERY_QOS.values(), [2, 4, 1, 2], strict=True
        )
    ]
    robot.start(*DRIVERS)
    for button, subscriptions in buttons:
        robot.probe.until(lambda b=button, n=subscriptions: b.get_subscription_count() == n)
        assert_stops(robot, lambda b=button: b.publish(Bool(data=True)), "e-stop on /")
        assert "is pressed" in robot.call("arm").message
        button.publish(Bool(data=False))
        assert robot.rests(0.2)
    assert_stops(
        robot,
        lambda: joystick.publish(Float64MultiArray(data=[2.0])),
        "handed over: /robot/viewer publishes",
    )
    assert not re.search(
        "incompatible|QoS", robot.says("").message + robot.nodes["bridge"].output()
    )


def test_an_estop_pressed_before_the_start_cancels_arming_for_good(robot):
    button = robot.node.create_publisher(Bool, "/estop", EVERY_QOS["reliable transient-local"])
    button.publish(Bool(data=True))
    robot.settle = BridgeParameters().settle
    robot.start("watchdog", "controller").start("bridge", arm=True).says("is pressed")
    button.publish(Bool(data=False))
    robot.probe.spin(1)
    assert not robot.commands.all()


def test_active_means_armed_once_the_watchdog_has_settled_and_reaches_everyone(robot):
    def state():
        return robot.call("bridge/get_state", GetState).current_state.label

    robot.settle = 1.5
    robot.start("bridge", "controller").says("disarmed; cannot arm: no watchdog answers")
    assert not change(robot, "activate")
    robot.nodes["simulator"].send_signal(signal.SIGSTOP)  # so it cannot find the watchdog
    started = time.monotonic()
    # A recorder that hears the watchdog is no proof that the robot does.
    robot.start("watchdog").says("the watchdog reaches only 2 of the command's 3 subscribers")
    robot.nodes["simulator"].send_signal(signal.SIGCONT)
    robot.probe.until(lambda: change(robot, "activate"))
    assert time.monotonic() - started > robot.settle
    assert_stops(robot, lambda: change(robot, "deactivate"), "deactivated")
    assert_stops(robot, lambda: robot.node.create_publisher(JointState, "action", 1), "/viewer")
    assert state() == "inactive"
    assert "has another publisher, /robot/viewer" in robot.call("arm").message
    assert change(robot, "cleanup")
    assert "unconfigured" in robot.call("arm").message
    assert change(robot, "shutdown")
    assert robot.nodes["bridge"].wait(30) == 0


def test_a_signalled_bridge_sends_stop_itself(robot):
    robot.start("watchdog", "controller")
    for number in (signal.SIGINT, signal.SIGTSTP):
        robot.start("bridge", arm=True).moves()
        began = time.time_ns()
        assert robot.nodes["bridge"].end(number) == 0
        robot.stops(began)
        assert "Traceback" not in robot.nodes["bridge"].output()
    assert "sent stop" not in robot.nodes["watchdog"].output()


def test_the_watchdog_stops_for_a_bridge_that_hangs_or_is_killed(robot):
    bridge = robot.start(*DRIVERS).nodes["bridge"]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        robot.arm()
        robot.moves()
        began = time.time_ns()
        bridge.send_signal(number)
        robot.stops(began)
        bridge.send_signal(signal.SIGCONT)
        if number == signal.SIGSTOP:
            robot.says("stopped: the bridge stalled")
    robot.says("stopped the robot", "watchdog")


def test_killing_the_process_group_of_bridge_and_watchdog_leaves_no_force_on(robot):
    given = robot.parameters | {"settle": robot.settle}
    nodes = [NodeSpec("bridge", given), NodeSpec("watchdog", robot.parameters)]
    script = " & ".join(shlex.join(node_command(spec, "robot")) for spec in nodes)
    group = robot.probe.run("setsid", "sh", "-c", f"{script} & wait")
    try:
        robot.start("controller").probe.until(lambda: robot.commands.publishers() == 2)
        robot.arm()
        robot.moves()
    finally:
        began = time.time_ns()
        os.killpg(group.pid, signal.SIGKILL)
    robot.stops(began)
    robot.probe.until(lambda: "watchdog" not in robot.probe.node.get_node_names())


def test_the_bridge_stops_when_another_node_is_killed_and_shares_no_memory(robot):
    """The locks of shared memory would let a frozen process hold up `stop`."""
    robot.start(*DRIVERS).arm()
    ids = {name: process.pid for name, process in robot.nodes.items()}
    ids |= nodes_of(robot.nodes["watchdog"])
    for name in DRIVERS:
        shares = "/dev/shm/fast" in Path(f"/proc/{ids[name]}/maps").read_text()
        fast_dds = "fastrtps" in get_rmw_implementation_identifier()
        assert shares == (name == "controller" and fast_dds)
        assert not re.search("SHM|XML|deprecated", robot.nodes[name].output())
    assert_stops(robot, lambda: os.kill(ids["controller"], signal.SIGSTOP), "no action has come")
    os.kill(ids["controller"], signal.SIGCONT)
    assert_stops(robot, lambda: os.kill(ids["watchdog"], signal.SIGKILL), "watchdog is silent")


def test_nothing_late_not_finite_too_large_or_too_sudden_gets_past_the_bridge(ros):
    answers, states = ros.node.create_publisher(JointState, "action", 10), []
    wishes = [1e9, 1e9, 1e9, 1e9, -1e300, float("nan"), 1e9, "late", float("inf"), -3.0]

    def answer(message):
        states.append(state := named(message))
        wish = wishes[int(state["step"]) % len(wishes)]
        step, wish = (state["step"] - 1, -0.5) if wish == "late" else (state["step"], wish)
        names = ["run", "episode", "step", "command[0]"]
        answers.publish(
            JointState(name=names, position=[state["run"], state["episode"], step, wish])
        )

    ros.node.create_subscription(JointState, "state", answer, 10)
    limited = ["actions=null", "command.range=[-3, 3]", "command.slew=20"]
    with Rig(ros, overrides=[*NUDGED[1:], *PATIENT, *limited]).cart() as robot:
        robot.start("bridge", "watchdog").arm()
        ros.until(lambda: states and states[-1]["step"] > 40)
        sent = [heard.message.data[0] for heard in robot.commands.all()]
    assert set(sent) <= {-1, 0, 1, 2, 3} and max(sent) >= 2
    assert all(after == 0 or abs(after - before) <= 1 for before, after in pairwise(sent))
    assert {state["action"] for state in states if state["step"] % 10 in (6, 8, 9)} == {-1}
    assert {state["command[0]"] for state in states} <= set(sent)


def test_a_compass_move_on_a_slow_simulator_keeps_its_clock_and_ends_with_the_controller(ros):
    slow = [*PATIENT, "behaviour.speed=0.01", "behaviour.patience=100", "behaviour.timeout=100"]
    with Rig(ros, TURTLEBOT, [*slow, "period=0.05"]) as robot:
        commands = robot.tap(TwistStamped, "/cmd_vel")
        robot.stand_in(speed=0.5).start(*DRIVERS, use_sim_time=True).arm()
        ros.until(lambda: len(commands.all()) > 20)  # longer than the time-out, in one move
        stamps = [heard.message.header.stamp for heard in commands.all()]
        gaps = sorted(b.sec - a.sec + (b.nanosec - a.nanosec) / 1e9 for a, b in pairwise(stamps))
        assert gaps[len(gaps) // 2] == pytest.approx(0.05, rel=0.3)
        robot.nodes["controller"].kill()
        robot.says("stopped: no action has come")
        assert commands.all()[-1].message.twist == TwistStamped().twist
