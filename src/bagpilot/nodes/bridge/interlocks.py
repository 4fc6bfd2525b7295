"""What the bridge knows of its surroundings, and whether that lets a robot move. No ROS."""

import math
from collections.abc import Callable
from typing import Any

from bagpilot.nodes.bridge.clocks import RobotClock
from bagpilot.nodes.bridge.frozen import FrozenReadings
from bagpilot.nodes.bridge.heartbeat import WatchdogLink
from bagpilot.nodes.bridge.listeners import Listeners
from bagpilot.nodes.runtime.parameters import BridgeParameters
from bagpilot.task.messages.sensing import Sensors
from bagpilot.task.safety import Bounds
from bagpilot.task.task import Task

_RIVAL_SECONDS = 2.0  # for which another publisher of the command must have been silent


class Interlocks:
    """The node keeps the attributes up to date; the machine asks `problems` and `fault`."""

    def __init__(
        self,
        task: Task,
        given: BridgeParameters,
        now: float,
        sim_clock: Callable[[], float] | None,
    ) -> None:
        self._given, self._started = given, now
        self._limits, self._lead = Bounds(task, task.spec.limits), next(iter(task.sensed))
        self.sensors, self.frozen = Sensors(task), FrozenReadings(task)
        self.clock, self.watchdog = RobotClock(task, sim_clock), WatchdogLink(task)
        self.listeners = Listeners(given.viewers)
        self.pressed: set[str] = set()  # the topics of the e-stops
        self.miswired: dict[str, str] = {}  # what the graph shows of a signal's topic
        self.missing: list[str] = []  # what the graph lacks
        self.rivals: list[str] = []  # other publishers of `state` or `action`
        # The learner: too many states behind; yet to confirm the last episode; training.
        self.learner_behind = self.unconfirmed = self.training = False
        self.bad_action = ""  # why the last one was ignored
        self.heard_command = list(task.stop)  # from whoever drives the robot, for a shadow
        self._rival, self._rival_at = "", -math.inf
        self._handed_over = False

    @property
    def guarded(self) -> bool:
        return self._given.shadow or self.watchdog.guarded

    @property
    def learner_busy(self) -> bool:
        return self.learner_behind or self.unconfirmed or self.training

    def read(self, topic: str, message: Any, now: float) -> bool:
        """Take a message, and say whether it renewed the first signal."""
        renewed = self.sensors.update(topic, message, now)
        if renewed:
            self.frozen.read(renewed, self.sensors.values, self.clock.time(now))
        if leading := self._lead in renewed:
            self.clock.stamped(self.sensors.stamps[self._lead], now)
        return leading

    def rival_spoke(self, who: str, now: float) -> None:
        """Another node has published the command."""
        self._rival, self._rival_at, self._handed_over = who, now, True

    def engage(self) -> None:
        """On arming."""
        self._handed_over, self.bad_action = False, ""
        self.listeners.pin()
        self.watchdog.engage()
        self.clock.jumped_back = False

    def problems(self, now: float) -> list[str]:
        """Why the bridge cannot be armed as things are connected."""
        by_topic: dict[str, str] = {}
        for fault in self.sensors.faults(now):
            by_topic.setdefault(fault.topic, self.miswired.get(fault.topic) or fault.text)
        found = [*by_topic.values(), *self.missing, *self.clock.problems(now)]
        # A robot that has not yet found a new watchdog would not hear its `stop`.
        if min(now - self._started, self.watchdog.age(now)) < self._given.settle:
            found.append("still looking for other nodes")
        if self._given.shadow:
            return found
        if now < self._rival_at + _RIVAL_SECONDS:
            found.append(f"{self._rival}: end it, or let it fall silent")
        wiring = self.listeners.problems() or self.watchdog.problems(now, self.listeners.matched)
        return wiring + found + self.rivals

    def hazards(self) -> list[str]:
        return [
            f"the e-stop on {topic} is pressed: publish false there to release it"
            for topic in sorted(self.pressed)
        ]

    def bad_value(self, now: float) -> str:
        values = self.sensors.values
        if not all(map(math.isfinite, values.values())):
            return self.sensors.faults(now)[0].text
        passed = self._limits.passed(values)
        return f"limit: {'; '.join(passed.values())}" if passed else ""

    def fault(self, now: float, moving: bool) -> str:
        """Why an armed bridge must stop, if it must."""
        if self.pressed:
            return f"e-stop on {min(self.pressed)}"
        if not self._given.shadow and (fault := self._fault_of_nodes(now, moving)):
            return fault
        if fault := self.clock.fault(now):
            return fault
        if now > self.sensors.stale_at():
            return next((fault.text for fault in self.sensors.faults(now)), "a signal is stale")
        return self.frozen.fault() if moving and not self._given.shadow else ""

    def why_unanswered(self, first: bool) -> str:
        if first and self.learner_busy:
            return "the learner is not recording"
        return f"no action has come{f' but this: {self.bad_action}' * bool(self.bad_action)}"

    def _fault_of_nodes(self, now: float, moving: bool) -> str:
        if fault := self.watchdog.fault(now) or self.listeners.fault(now):
            return fault
        if self._handed_over:
            return f"handed over: {self._rival}"
        if moving and self.learner_behind:
            return "the learner is not recording"
        return self.rivals[0] if self.rivals else ""
