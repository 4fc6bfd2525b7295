"""How bridge and watchdog watch each other: `heartbeat` one way, `guard` the other."""

import math
import time
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime.program import Program
from bagpilot.samples.vectors import VectorReader, VectorWriter
from bagpilot.task.safety import command_timeout

# `arming` counts the times that a bridge has been armed, and is 0 while it is disarmed.
HEARTBEAT_FIELDS = ("run", "arming")
GUARD_FIELDS = ("run", "arming", "stopped", "listeners", "age", "fingerprint")
# A lost beat must not hold up the next.
BEATS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
SLOWEST_BEAT_SECONDS = 0.1
_GUARD_SECONDS = 0.5  # at least, before a silent watchdog counts as gone


def read_vector(reader: VectorReader, message: bytes, names: tuple[str, ...]) -> tuple[float, ...]:
    """The values; or none, if something else is published on the topic."""
    try:
        values = reader.values(message)
    except BagpilotError:
        return ()
    return values if reader.names == names else ()


class Heartbeat:
    """The bridge's side."""

    def __init__(self, program: Program[Any], run: int, fingerprint: int) -> None:
        node, self._run, self._fingerprint = program.node, run, fingerprint
        self._timeout = command_timeout(program.task)
        self._interval = min(program.task.period / 2, SLOWEST_BEAT_SECONDS)
        self._writer, self._reader = VectorWriter(HEARTBEAT_FIELDS), VectorReader()
        self._arming = self._armings = 0
        self._sent_at = self._heard_at = -math.inf
        self._guard = dict.fromkeys(GUARD_FIELDS, 0.0)
        self._publisher = node.create_publisher(JointState, "heartbeat", BEATS)
        program.urgent.append(
            node.create_subscription(JointState, "guard", self._take, BEATS, raw=True)
        )

    @property
    def guarded(self) -> bool:
        """Whether the watchdog knows that we are armed. No command may leave before."""
        return self._guard["arming"] == self._arming > 0

    def announce(self, armed: bool) -> None:
        self._armings += armed
        self._arming = self._armings * armed
        self._send(time.monotonic())

    def poll(self, now: float) -> float:
        if now >= self._sent_at + self._interval:
            self._send(now)
        return self._sent_at + self._interval

    def fault(self, now: float) -> str:
        """Why an armed bridge must stop, if it must."""
        if (stall := now - self._sent_at) > self._timeout:
            return f"the bridge stalled for {stall:.3f} s; command.timeout is {self._timeout:g} s"
        if self.guarded and self._guard["stopped"]:
            return "the watchdog has stopped the robot"
        return "the watchdog is silent" if self._silent(now) else ""

    def watchdog_age(self, now: float) -> float:
        """For how many seconds it has run; infinite if there is none to wait for."""
        return math.inf if self._silent(now) else self._guard["age"]

    def problems(self, now: float, listeners: int) -> list[str]:
        """Whoever hears our commands must hear the watchdog: any of them may be the robot."""
        if self._silent(now):
            return ["no watchdog answers: run the watchdog node with the same task and namespace"]
        if self._guard["fingerprint"] != self._fingerprint:
            return ["the watchdog has another command or time-out: give it the same task and set"]
        if (reached := int(self._guard["listeners"])) < listeners:
            return [f"the watchdog reaches only {reached} of the command's {listeners} subscribers"]
        return []

    def _silent(self, now: float) -> bool:
        return now - self._heard_at > max(self._timeout, _GUARD_SECONDS)

    def _send(self, now: float) -> None:
        self._publisher.publish(self._writer.pack(0, (self._run, self._arming)))
        self._sent_at = now

    def _take(self, message: bytes) -> None:
        values = read_vector(self._reader, message, GUARD_FIELDS)
        if values and values[0] == self._run:
            self._guard = dict(zip(GUARD_FIELDS, values, strict=True))
            self._heard_at = time.monotonic()
