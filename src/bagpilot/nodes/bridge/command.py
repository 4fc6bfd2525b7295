"""The publishers of a robot's command. Bridge and watchdog each have one set."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message

from bagpilot.nodes.bridge.heartbeat import fingerprint
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.wiring import message_class, resolved, subscribe_quietly
from bagpilot.task.messages.commands import Commands, Output
from bagpilot.task.task import Task

# Reliable reaches every volatile subscriber; with a depth of one no old command is sent again.
_COMMAND_QOS = QoSProfile(depth=1)
_REPEATS = 3
_FLUSH_SECONDS = 0.2


class CommandTopic:
    """One topic's share of the command."""

    def __init__(self, node: Any, output: Output, topic: str, stop: Sequence[float]) -> None:
        self.output, self.name, self._node = output, resolved(node, topic), node
        self._kind = message_class(output.type)
        self._message = output.write(self._kind(), stop)  # a wrong field is refused now
        self.publisher = node.create_publisher(self._kind, topic, _COMMAND_QOS)
        self._topic, self._unheard = topic, deque[bytes](maxlen=topics.ANY_PUBLISHER.depth)

    def publish(self, command: Sequence[float], time_ns: Callable[[], int]) -> None:
        message = self.output.write(self._message, command)
        if header := getattr(message, "header", None):
            header.stamp.sec, header.stamp.nanosec = divmod(time_ns(), 10**9)
        self._unheard.append(data := serialize_message(message))
        self.publisher.publish(data)

    def watch(self, on_rival: Callable[[str], None]) -> None:
        """Call that for each message that is not ours. rclpy does not say who has sent one."""
        take = partial(self._take, on_rival)
        subscribe_quietly(self._node, self._kind, self._topic, take, topics.ANY_PUBLISHER, raw=True)

    def _take(self, on_rival: Callable[[str], None], data: bytes) -> None:
        for sent in self._unheard:
            if data.startswith(sent):  # DDS may pad it
                self._unheard.remove(sent)
                return
        on_rival(self.name)


class RobotCommand:
    """Publishes nothing until it is told to, not even `stop`, which may itself be a motion."""

    def __init__(
        self, node: Any, task: Task, robot_time_ns: Callable[[], int], shadow: bool = False
    ) -> None:
        self._stop, self._robot_time_ns = task.stop, robot_time_ns
        self.topics = []
        for index, output in enumerate(Commands(task).outputs):
            topic = f"shadow_command{index or ''}" if shadow else output.topic
            self.topics.append(CommandTopic(node, output, topic, task.stop))
        # The repeats end well within half a period, so that a bag shows one decision.
        self._gap = min(task.period / 10, 0.01)
        self._stops_owed, self._stop_due = 0, math.inf
        meanings = [(t.name, t.output.type, t.output.names, t.output.joints) for t in self.topics]
        self.fingerprint = fingerprint(task, meanings)

    def send(self, values: Sequence[float]) -> None:
        self._stops_owed = 0
        self._publish(values)

    def stop(self) -> None:
        """Send `stop` now, and again from `poll`, since a robot may listen best-effort."""
        self._publish(self._stop)
        self._stops_owed, self._stop_due = _REPEATS, time.monotonic() + self._gap

    def poll(self, now: float) -> float:
        if self._stops_owed and now >= self._stop_due:
            self._publish(self._stop)
            self._stops_owed, self._stop_due = self._stops_owed - 1, now + self._gap
        return self._stop_due if self._stops_owed else math.inf

    def flush(self) -> None:
        """Before the process ends: finish the repeats, and let them arrive."""
        while self._stops_owed:
            time.sleep(self._gap)
            self.poll(time.monotonic())
        for topic in self.topics:
            topic.publisher.wait_for_all_acked(Duration(seconds=_FLUSH_SECONDS))

    def listeners(self) -> int:
        return sum(topic.publisher.get_subscription_count() for topic in self.topics)

    def _publish(self, values: Sequence[float]) -> None:
        for topic in self.topics:
            topic.publish(values, self._robot_time_ns)
