"""The stop rules, against the stand-in. benchmarks/robot_stops.py measures how soon they act."""

import re
import signal
import time
from pathlib import Path

import pytest
from geometry_msgs.msg import TwistStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy import get_rmw_implementation_identifier
from robot_rig import EVERY_QOS, NUDGED, PATIENT, Rig
from ros_probe import named
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray

from bagpilot.nodes.runtime.parameters import BridgeParameters

TURTLEBOT = Path(__file__).parents[2] / "examples" / "turtlebot_rooms.yaml"
DRIVERS = ("bridge", "watchdog", "controller")


@pytest.fixture
def robot(ros):
    """All nodes follow a clock that stands still or runs backwards."""
    clock, now = ros.node.create_publisher(Clock, "/clock", 1), Clock()
    now.clock.sec = 10**9

    def tick():
        now.clock.sec -= int(time.monotonic()) % 2
        clock.publish(now)

    ros.node.create_timer(0.2, tick)
    overrides = [*NUDGED, *PATIENT, "limits.x=[-100, 100]", "signals.fast=abs(speed)"]
    with Rig(ros, overrides=[*overrides, "limits.fast=[0, 100]"], use_sim_time=True) as rig:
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


def test_a_bad_signal_stops_the_robot_until_it_is_armed_again(robot):
    second_driver = robot.node.create_publisher(JointState, "joint_states", 1)
    robot.start(*DRIVERS).says("disarmed")
    assert not robot.call("reset").success
    assert not robot.commands.all(), "not even stop may be sent before arming"
    assert_stops(robot, lambda: robot.call("stand_in/silence"), "s old, and max_age is 1 s")
    assert "s old" in robot.call("arm").message
    robot.call("stand_in/repair")
    assert robot.rests(0.5)
    # One bad message among good ones is enough.
    assert_stops(
        robot, lambda: second_driver.publish(cart(float("nan"))), "'x' on joint_states is nan"
    )
    assert_stops(robot, lambda: second_driver.publish(cart(101.0)), "limit: 'x' is 101")
    assert robot.rests(0.3)
    robot.arm()
    robot.moves()
    began = time.time_ns()
    robot.call("stand_in/silence")
    second_driver.publish(cart(velocity=-101.0))
    robot.stops(began)
    robot.says("stopped: limit: 'fast' is 101")


def test_an_estop_of_any_qos_stops_the_robot_and_releasing_it_does_not_arm(robot):
    robot.start(*DRIVERS)
    for topic, qos in zip(["estop", "/estop"] * 2, EVERY_QOS.values(), strict=True):
        button = robot.estop(topic, qos)
        assert_stops(robot, lambda b=button: b.publish(Bool(data=True)), "e-stop on /")
        assert "is pressed" in robot.call("arm").message
        button.publish(Bool(data=False))
        assert robot.rests(0.3)
        robot.node.destroy_publisher(button)
    assert "incompatible" not in robot.nodes["bridge"].output()


def test_an_estop_pressed_before_the_start_cancels_arming_for_good(robot):
    button = robot.node.create_publisher(Bool, "/estop", EVERY_QOS["reliable transient-local"])
    button.publish(Bool(data=True))
    robot.settle = BridgeParameters().settle
    robot.start("watchdog", "controller").start("bridge", arm=True).says("is pressed")
    button.publish(Bool(data=False))
    robot.probe.spin(1)
    assert not robot.commands.all()


def test_active_means_armed_and_a_rival_publisher_is_not_tolerated(robot):
    def state():
        return robot.call("bridge/get_state", GetState).current_state.label

    robot.start("bridge", "controller").says("no watchdog answers")
    assert not change(robot, "activate")
    robot.start("watchdog")
    robot.probe.until(lambda: change(robot, "activate"))
    assert_stops(robot, lambda: change(robot, "deactivate"), "deactivated")
    topic = "effort_controller/commands"
    assert_stops(
        robot, lambda: robot.node.create_publisher(Float64MultiArray, topic, 1), "/robot/taps"
    )
    assert state() == "inactive"
    assert "has another publisher, /robot/taps" in robot.call("arm").message
    assert change(robot, "cleanup")
    assert "unconfigured" in robot.call("arm").message
    assert change(robot, "shutdown")
    assert robot.nodes["bridge"].wait(30) == 0


def test_a_signalled_bridge_sends_stop_itself(robot):
    robot.start("watchdog", "controller")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGTSTP):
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


def test_bridge_and_watchdog_share_no_memory_with_anyone_and_start_quietly(robot):
    """Its locks would let a frozen process hold up `stop`."""
    robot.start(*DRIVERS).arm()
    robot.moves()
    for name in DRIVERS:
        process = robot.nodes[name]
        shares = "/dev/shm/fast" in Path(f"/proc/{process.pid}/maps").read_text()
        assert shares == (
            name == "controller" and "fastrtps" in get_rmw_implementation_identifier()
        )
        assert "SHM" not in process.output()


def test_a_watchdog_that_starts_late_must_settle_too(robot):
    robot.settle = 3.0
    robot.start("bridge", "controller").says("no watchdog answers")
    robot.probe.spin(robot.settle)
    started = time.monotonic()
    robot.start("watchdog").arm()
    assert time.monotonic() - started > robot.settle


def test_no_arming_while_the_watchdog_misses_a_subscriber_of_the_command(robot):
    """A recorder that hears the watchdog is no proof that the robot does."""
    robot.start("bridge", "controller").says("disarmed; cannot arm: no watchdog answers")
    robot.nodes["simulator"].send_signal(signal.SIGSTOP)  # so it cannot find the watchdog
    robot.start("watchdog").says("the watchdog reaches only 1 of the command's 2 subscribers")
    robot.nodes["simulator"].send_signal(signal.SIGCONT)
    robot.arm()
    robot.moves()


@pytest.mark.parametrize(
    ("victim", "reason"), [("controller", "no action has come"), ("watchdog", "watchdog is silent")]
)
def test_the_bridge_stops_when_another_node_is_killed(robot, victim, reason):
    assert_stops(robot, robot.start(*DRIVERS).nodes[victim].kill, reason)


def test_a_late_action_is_discarded_and_its_step_is_marked_as_having_none(robot):
    ros, answers = robot.probe, robot.probe.node.create_publisher(JointState, "action", 10)
    states = []

    def answer(message):
        states.append(state := named(message))
        late = state["step"] == 3
        numbers = [state["run"], state["episode"], state["step"] - late, 0.0 if late else 1.0]
        answers.publish(JointState(name=["run", "episode", "step", "action"], position=numbers))

    ros.node.create_subscription(JointState, "state", answer, 10)
    robot.start("bridge", "watchdog").arm()
    ros.until(lambda: states and states[-1]["step"] > 6)
    assert next(state["action"] for state in states if state["step"] == 4) == -1
    assert {heard.message.data[0] for heard in robot.commands.all()} == {0, 1}


def test_a_compass_move_is_stamped_by_the_robots_clock_and_ends_with_the_controller(ros):
    clock = ros.node.create_publisher(Clock, "/clock", 1)
    ros.node.create_timer(0.1, lambda: clock.publish(robot_time))
    robot_time = Clock()
    robot_time.clock.sec = 500
    slow = [*PATIENT, "behaviour.speed=0.01", "behaviour.patience=100", "behaviour.timeout=100"]
    with Rig(ros, TURTLEBOT, slow) as robot:
        commands = robot.tap(TwistStamped, "/cmd_vel")
        robot.stand_in(use_sim_time=True).start(*DRIVERS).arm()
        ros.until(lambda: len(commands.all()) > 30)  # longer than the time-out, in one move
        assert commands.all()[-1].message.header.stamp.sec in (499, 500)
        robot.says("running")
        robot.nodes["controller"].kill()
        robot.says("stopped: no action has come")
        assert commands.all()[-1].message.twist == TwistStamped().twist
