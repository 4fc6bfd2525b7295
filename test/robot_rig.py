"""The stand-in as a robot, with the nodes that drive it, seen from outside over DDS."""

import json
import math
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from robot_bags import joints, message, write_bag
from robot_policies import NUDGED, nudging_policy  # noqa: F401 - the tests take them from here
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray

from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.launching.supervisor import node_command

COMMAND = "effort_controller/commands"
# On a busy machine, only what a test breaks may stop the robot.
PATIENT = ["max_age=1.0", "command.timeout=1.0"]
EVERY_QOS = {
    f"{reliability.name} {durability.name}".lower().replace("_", "-"): QoSProfile(
        depth=1, reliability=reliability, durability=durability
    )
    for reliability in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT)
    for durability in (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL)
}


class Heard(NamedTuple):
    """A message, with DDS's own times for it, in nanoseconds of the system's clock."""

    message: object
    sent: int
    received: int


class Tap:
    """Every message of a topic. The times do not depend on when the test looks."""

    def __init__(self, node, kind, topic, raw=False, reliable=False):
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=4000, reliability=reliability)
        self._subscription = node.create_subscription(kind, topic, lambda _: None, qos, raw=raw)
        self._heard = []

    def all(self):
        subscription = self._subscription
        while taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
            content, info = taken
            self._heard.append(Heard(content, info["source_timestamp"], info["received_timestamp"]))
        return self._heard

    def publishers(self):
        return self._subscription.get_publisher_count()

    def since(self, time_ns):
        return [heard for heard in self.all() if heard.received >= time_ns]


class Rig:
    settle = 0.5  # seconds; most tests have nothing for the bridge to discover late

    def __init__(self, probe, task="cartpole_rail", overrides=(), namespace=None, **parameters):
        self.probe, self.namespace = probe, namespace or probe.namespace
        self.parameters = {"task": str(task), **parameters}
        if overrides:
            self.parameters["set"] = list(overrides)
        self.nodes = {}
        # No executor spins this node, so its messages wait for the taps.
        self.node = rclpy.create_node(
            "viewer", namespace=self.namespace, context=probe.node.context
        )
        self._diagnostics = self.tap(DiagnosticArray, "/diagnostics")
        self.commands = self.readings = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.nodes.values():
            process.terminate()
            process.send_signal(signal.SIGCONT)  # a failed test may have left it frozen
        for process in self.nodes.values():
            process.end()
            self.probe.processes.remove(process)
        self.probe.let_nodes_leave()
        self.probe.forget_clients()
        self.node.destroy_node()

    def tap(self, kind, topic, **options):
        return Tap(self.node, kind, topic, **options)

    def start(self, *executables, **parameters):
        self.probe.forget_clients()  # their servers may be about to change
        for name in executables:
            own = {"settle": self.settle} if name == "bridge" else {}
            spec = NodeSpec(name, self.parameters | own | parameters)
            # Linux shares the processor out by session, and the commands give each node its own.
            self.nodes[name] = self.probe.run("setsid", *node_command(spec, self.namespace))
        return self

    def stand_in(self, **parameters):
        return self.start("simulator", mode="standin", **parameters)

    def cart(self, **parameters):
        """A stand-in cart-pole, with taps on its topics."""
        self.commands = self.tap(Float64MultiArray, COMMAND)
        self.readings = self.tap(JointState, "joint_states")
        return self.stand_in(**parameters)

    def call(self, service, *arguments):
        return self.probe.call(f"/{self.namespace}/{service}", *arguments)

    def arm(self):
        """With so short a `settle`, our own tap may not have found bridge and watchdog yet."""
        senders = len(self.nodes.keys() & {"bridge", "watchdog"})
        self.probe.until(lambda: not self.commands or self.commands.publishers() >= senders)
        self.probe.until(lambda: self.call("arm").success)

    def status(self, node="bridge"):
        """The node's latest line on /diagnostics."""
        name = f"/{self.namespace}/{node}"
        lines = (
            line for heard in reversed(self._diagnostics.all()) for line in heard.message.status
        )
        return next((line for line in lines if line.name == name), None)

    def says(self, text, node="bridge"):
        """Wait for new diagnostics that have this text."""
        self._diagnostics.all().clear()
        self.probe.until(lambda: (line := self.status(node)) and text in line.message)
        return self.status(node)

    def pushes(self, since=0):
        return [heard for heard in self.commands.since(since) if heard.message.data[0]]

    def moves(self):
        now = time.time_ns()
        self.probe.until(lambda: self.pushes(now))

    def stops(self, since):
        """Wait for the stop that no push follows; give the time at which it arrived."""

        def stopped():
            new = self.commands.since(since)
            return new and not new[-1].message.data[0] and time.time_ns() > new[-1].received + 2e8

        self.probe.until(stopped)
        last_push = max((heard.received for heard in self.pushes(since)), default=since)
        return self.commands.since(last_push + 1)[0].received

    def rests(self, seconds):
        now = time.time_ns()
        self.probe.spin(seconds)
        return not self.pushes(now)

    def first_reading(self, since, condition):
        """When the first reading was sent in which the pole's angle met the condition."""
        return self.probe.until(
            lambda: next(
                (h.sent for h in self.readings.since(since) if condition(pole_angle(h.message))),
                None,
            )
        )

    def estop(self, topic, qos):
        """A publisher that the bridge has found."""
        publisher = self.node.create_publisher(Bool, topic, qos)
        self.probe.until(publisher.get_subscription_count)
        self.probe.spin(0.2)
        return publisher


def pole_angle(sensed):
    angle = sensed.position[sensed.name.index("pole_hinge")]
    return math.remainder(angle, math.tau) if math.isfinite(angle) else angle


def command_line(*arguments, sets=()):
    overrides = [f"--set={override}" for override in sets]
    return [sys.executable, "-m", "bagpilot", *map(str, arguments), *overrides, "--json"]


def printed(process, seconds=120):
    """Wait for a command to succeed, and give its result."""
    try:
        assert process.wait(seconds) == 0, process.output()
    except subprocess.TimeoutExpired:
        raise AssertionError(process.output()) from None
    return json.loads(next(line for line in process.output().splitlines() if line[:1] == "{"))


def nodes_of(process):
    """The process ids of the nodes that a command or a launch has started, by name."""
    listing = ["ps", "-ww", "-o", "pid=,args=", "--ppid", str(process.pid)]
    lines = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    commands = [line.partition(" --ros-args")[0].split() for line in lines]
    return {Path(words[-1]).name: int(words[0]) for words in commands}


def own_topics_bag(robot, path, time="received"):
    """What a recorder of the cart's own topics would have written; with `sent`, one never late."""
    layout = message("std_msgs/MultiArrayLayout", [], 0)

    def reading(sensed):
        return "/robot/joint_states", joints(sensed.name, sensed.position, sensed.velocity)

    def command(sent):
        return f"/robot/{COMMAND}", message(
            "std_msgs/Float64MultiArray", layout, np.array(sent.data)
        )

    origin = getattr(robot.readings.all()[0], time)
    events = [
        ((getattr(heard, time) - origin) / 1e9, *convert(heard.message))
        for tap, convert in [(robot.readings, reading), (robot.commands, command)]
        for heard in tap.all()
    ]
    return write_bag(path, sorted(events, key=lambda event: event[0]))
