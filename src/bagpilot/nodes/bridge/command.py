"""The publisher of a robot's command. Bridge and watchdog each have one."""

import math
import time
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible

from bagpilot.nodes.runtime.wiring import message_class, namesake, node_names, resolved
from bagpilot.task.messages.fields import CommandFields
from bagpilot.task.safety import command_timeout
from bagpilot.task.task import Task

# Reliable reaches every volatile subscriber; with a depth of one no old command is sent again.
_COMMAND_QOS = QoSProfile(depth=1)
_REPEATS = 3
_FLUSH_SECONDS = 0.2


class RobotCommand:
    """Publishes nothing until it is told to, not even `stop`, which may itself be a motion."""

    def __init__(
        self, node: Any, task: Task, robot_time_ns: Callable[[], int], topic: str | None = None
    ) -> None:
        self._node, self._task, self._robot_time_ns = node, task, robot_time_ns
        self._fields, self._type = CommandFields(task), task.spec.command.type
        topic = topic or str(task.spec.command.topic)
        self.topic = resolved(node, topic)
        kind = message_class(self._type)
        self._publisher, self._message = node.create_publisher(kind, topic, _COMMAND_QOS), kind()
        # The repeats end well within half a period, so that a bag shows one decision.
        self._gap = min(task.period / 10, 0.01)
        self._stops_owed, self._stop_due = 0, math.inf
        meaning = (self.topic, self._type, self._fields.names, task.stop, command_timeout(task))
        self.fingerprint = zlib.crc32(repr(meaning).encode())

    def send(self, values: Sequence[float]) -> None:
        self._stops_owed = 0
        self._publish(values)

    def stop(self) -> None:
        """Send `stop` now, and again from `poll`, since a robot may listen best-effort."""
        self._publish(self._task.stop)
        self._stops_owed, self._stop_due = _REPEATS, time.monotonic() + self._gap

    def poll(self, now: float) -> float:
        if self._stops_owed and now >= self._stop_due:
            self._publish(self._task.stop)
            self._stops_owed, self._stop_due = self._stops_owed - 1, now + self._gap
        return self._stop_due if self._stops_owed else math.inf

    def flush(self) -> None:
        """Before the process ends: finish the repeats, and let them arrive."""
        while self._stops_owed:
            time.sleep(self._gap)
            self.poll(time.monotonic())
        self._publisher.wait_for_all_acked(Duration(seconds=_FLUSH_SECONDS))

    def listeners(self) -> int:
        return int(self._publisher.get_subscription_count())

    def mismatches(self) -> list[str]:
        """The subscribers that cannot hear us, and why."""
        found = []
        ends = self._node.get_subscriptions_info_by_topic(self.topic)
        for end, name in zip(ends, node_names(ends), strict=True):
            verdict, why = qos_check_compatible(_COMMAND_QOS, end.qos_profile)
            if end.topic_type != self._type:
                found.append(
                    f"{name} takes {end.topic_type} on {self.topic}, but command.type is "
                    f"{self._type}"
                )
            elif verdict == QoSCompatibility.ERROR:
                why = "; ".join(
                    part.removeprefix("ERROR: ") for part in why.split(";") if "ERROR" in part
                )
                found.append(f"{name} asks for a QoS on {self.topic} that we do not offer: {why}")
        return found

    def problems(self) -> list[str]:
        if self.listeners():
            return []
        return self.mismatches() or [
            f"nobody subscribes to {self.topic}{namesake(self._node, self.topic)}"
        ]

    def _publish(self, values: Sequence[float]) -> None:
        message = self._fields.write(self._message, values)
        if self._type.endswith("Stamped"):
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(self._robot_time_ns(), 10**9)
        self._publisher.publish(message)
