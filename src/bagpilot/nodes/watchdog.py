"""The watchdog node: sends `stop` when an armed bridge falls silent, and nothing else, ever."""

import math
import time
from dataclasses import dataclass
from typing import Any

from sensor_msgs.msg import JointState

from bagpilot.nodes.bridge.command import RobotCommand
from bagpilot.nodes.bridge.heartbeat import GUARD_FIELDS, HEARTBEAT_FIELDS, read_vector
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.parameters import TaskParameters
from bagpilot.nodes.runtime.program import ERROR, OK, Program, Status
from bagpilot.nodes.runtime.topics import BEATS
from bagpilot.samples.vectors import VectorReader, VectorWriter
from bagpilot.task.safety import check_for_robot, command_timeout

_ANSWER_SECONDS = 0.05
_REPEAT_SECONDS = 0.02
_STOPPING_SECONDS = 1.0  # for which `stop` is repeated, unless the bridge says that it has stopped


@dataclass
class _Armed:
    """The bridge that is being watched."""

    run: float
    arming: float
    heard_at: float
    stopped_at: float = math.inf


class Watchdog(Program[TaskParameters]):
    """ros2_control's forward controller has no time-out: it keeps a dead bridge's last effort."""

    name = "watchdog"
    parameter_model = TaskParameters
    sends_stop = True
    real_time = True
    chore_seconds = 0.1

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        check_for_robot(self.task)
        # A base takes a stamp of zero for its own present time.
        self._command = RobotCommand(node, self.task, lambda: 0)
        self._timeout = command_timeout(self.task)
        self._reader, self._writer = VectorReader(), VectorWriter(GUARD_FIELDS)
        self._bridge: _Armed | None = None
        self._started = time.monotonic()
        self._answer_due, self._stops, self._leaving = 0.0, 0, False
        self._answers = node.create_publisher(JointState, "guard", BEATS)
        node.create_subscription(JointState, "heartbeat", self._take, BEATS, raw=True)

    def poll(self, now: float) -> float:
        if (bridge := self._bridge) is None:
            return math.inf
        if bridge.stopped_at == math.inf:
            if now < bridge.heard_at + self._timeout:
                return bridge.heard_at + self._timeout
            self._stop(bridge, f"the bridge has been silent for {now - bridge.heard_at:.3f} s")
        elif now < bridge.stopped_at + _STOPPING_SECONDS:
            self._command.send(self.task.stop)
        return now + _REPEAT_SECONDS if now < bridge.stopped_at + _STOPPING_SECONDS else math.inf

    def status(self) -> Status:
        values = {"stops": self._stops}
        if self._bridge is None:
            return Status(OK, "the bridge is not armed", values)
        if self._bridge.stopped_at < math.inf:
            return Status(ERROR, "stopped the robot, since the bridge fell silent", values)
        return Status(OK, "watching", values)

    def close(self) -> None:
        """When a launch ends because the bridge was killed, this comes before the time-out."""
        self._leaving = True
        self.take_waiting()
        if self._bridge is not None and self._bridge.stopped_at == math.inf:
            self._stop(self._bridge, "")
        while self._bridge and time.monotonic() < self._bridge.stopped_at + _STOPPING_SECONDS:
            time.sleep(min(self.task.period / 2, _REPEAT_SECONDS))
            self.take_waiting()
            self.poll(time.monotonic())
        self._command.flush()

    def _stop(self, bridge: _Armed, reason: str) -> None:
        self._command.send(self.task.stop)
        bridge.stopped_at = time.monotonic()
        self._stops += 1
        self._answer(bridge.run, bridge.arming, stopped=True)
        if reason:
            self.log.error(f"sent stop: {reason}")

    def _take(self, message: bytes) -> None:
        if not (values := read_vector(self._reader, message, HEARTBEAT_FIELDS)):
            return
        (run, arming), now, bridge = values, time.monotonic(), self._bridge
        if bridge and (bridge.run, bridge.arming) == (run, arming):
            bridge.heard_at = now
        elif arming and not self._leaving:
            self._bridge, self._answer_due = _Armed(run, arming, now), now
        elif bridge and bridge.run == run:  # another bridge that is disarmed changes nothing
            self._bridge = None
        if now >= self._answer_due:
            stopped = self._bridge is not None and self._bridge.stopped_at < math.inf
            self._answer(run, arming, stopped or self._leaving)

    def _answer(self, run: float, arming: float, stopped: bool) -> None:
        now, command = time.monotonic(), self._command
        readiness = (command.listeners(), now - self._started, command.fingerprint)
        self._answers.publish(self._writer.pack(0, (run, arming, stopped, *readiness)))
        self._answer_due = now + _ANSWER_SECONDS
