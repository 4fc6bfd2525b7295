"""What the ROS graph shows of the robot and of the other nodes, told to the interlocks."""

from collections import Counter
from typing import Any

from rclpy.qos import QoSCompatibility, qos_check_compatible

from bagpilot.nodes.bridge.command import CommandTopic, RobotCommand
from bagpilot.nodes.bridge.interlocks import Interlocks
from bagpilot.nodes.bridge.listeners import Listener
from bagpilot.nodes.runtime.parameters import BridgeParameters
from bagpilot.nodes.runtime.wiring import namesake, node_names, resolved

# What the middleware puts for a name that has not arrived, or never will.
_NAMELESS = ("_NODE_NAME_UNKNOWN_", "_CREATED_BY_BARE_DDS_APP_")


def process_of(endpoint: Any) -> bytes:
    """An endpoint's id begins with that of its DDS participant, of which a process has one."""
    return bytes(endpoint.endpoint_gid[:12])


class Survey:
    def __init__(
        self, node: Any, given: BridgeParameters, command: RobotCommand, interlocks: Interlocks
    ) -> None:
        self._node, self._given, self._command, self._locks = node, given, command, interlocks
        self._here = node.get_namespace().rstrip("/")
        self._ours = [node.get_fully_qualified_name(), f"{self._here}/watchdog"]
        sensors = interlocks.sensors
        self._sensed = {t: resolved(node, t) for t in sensors.topics if t not in sensors.optional}
        self._state, self._action = resolved(node, "state"), resolved(node, "action")
        self.mismatches: list[str] = []  # the subscribers that cannot hear us, and why
        self.robot_topics: set[str] = set()  # those of the process that takes the command

    def of_listeners(self, now: float) -> None:
        if self._given.shadow:
            return
        publishers = {
            topic: set(map(process_of, self._node.get_publishers_info_by_topic(name)))
            for topic, name in self._sensed.items()
        }
        sensing, takers = set().union(*publishers.values()), set()
        found, absent, self.mismatches = [], {}, []
        self._locks.listeners.matched = self._command.listeners()
        for topic in self._command.topics:
            ends, mismatches = self._subscribers(topic)
            for end, name in zip(ends, node_names(ends), strict=True):
                known = "" if end.node_name in _NAMELESS else name
                senses = process_of(end) in sensing
                found.append(Listener(bytes(end.endpoint_gid), topic.name, known, senses))
                takers.add(process_of(end))
            absent[topic.name] = "; ".join(mismatches) or f"nobody subscribes to {topic.name}"
            if not (ends or mismatches):
                absent[topic.name] += namesake(self._node, topic.name)
            self.mismatches += mismatches
        self.robot_topics = {topic for topic in publishers if publishers[topic] & takers}
        self._locks.listeners.update(found, absent, now)

    def of_nodes(self) -> None:
        node, missing, rivals = self._node, [], []
        if not node.count_publishers(self._action):
            missing.append("no controller publishes 'action'")
        if self._given.learner and not node.count_publishers(resolved(node, "recorded")):
            missing.append("no learner is recording")
        for topic, expected in [
            (self._state, self._ours[0]),
            (self._action, f"{self._here}/controller"),
        ]:
            if node.count_publishers(topic) > 1:
                rivals.append(
                    f"{topic} has another publisher, {self.others(topic, [expected])}: end it "
                    "(DDS remembers a killed node for up to 20 s)"
                )
        self._locks.missing, self._locks.rivals = missing, rivals

    def others(self, topic: str, expected: list[str] | None = None) -> str:
        """The names of a topic's publishers, other than bridge and watchdog or those expected."""
        names = Counter(node_names(self._node.get_publishers_info_by_topic(topic)))
        return " or ".join(names - Counter(expected or self._ours))

    def _subscribers(self, topic: CommandTopic) -> tuple[list[Any], list[str]]:
        """Those that can hear the command, bridges apart; and why the others cannot."""
        offers = self._node.get_publishers_info_by_topic(topic.name)
        # As the graph has it: the profile that we asked for leaves some policies open.
        offered = dict(zip(node_names(offers), offers, strict=True)).get(self._ours[0])
        ends, hearing, mismatches = self._node.get_subscriptions_info_by_topic(topic.name), [], []
        for end, name in zip(ends, node_names(ends), strict=True):
            if self._is_bridge(name):
                continue
            verdict, why = QoSCompatibility.OK, ""
            if offered is not None:
                verdict, why = qos_check_compatible(offered.qos_profile, end.qos_profile)
            if end.topic_type != topic.output.type:
                mismatches.append(
                    f"{name} takes {end.topic_type} on {topic.name}, but command.type is "
                    f"{topic.output.type}"
                )
            elif verdict == QoSCompatibility.ERROR:
                why = "; ".join(
                    part.removeprefix("ERROR: ") for part in why.split(";") if "ERROR" in part
                )
                mismatches.append(
                    f"{name} asks for a QoS on {topic.name} that we do not offer: {why}"
                )
            else:
                hearing.append(end)
        return hearing, mismatches

    def _is_bridge(self, name: str) -> bool:
        """Bridges subscribe to the command too, to hear who else sends it."""
        place, _, last = name.rpartition("/")
        return name == self._ours[0] or (
            last == "bridge" and bool(self._node.count_publishers(f"{place}/heartbeat"))
        )
