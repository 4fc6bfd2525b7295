"""The bridge node: takes the simulator's place for a real robot, and stops it when in doubt."""

import math
import re
import time
from collections import Counter
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.nodes.bridge.arming import Arming, ArmingNode
from bagpilot.nodes.bridge.command import RobotCommand
from bagpilot.nodes.bridge.episodes import RobotEpisodes
from bagpilot.nodes.bridge.estop import EmergencyStop
from bagpilot.nodes.bridge.heartbeat import Heartbeat
from bagpilot.nodes.bridge.pacing import Pacer
from bagpilot.nodes.bridge.sensors import RobotSensors
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.parameters import BridgeParameters
from bagpilot.nodes.runtime.program import ERROR, OK, WARN, Program, Status
from bagpilot.nodes.runtime.wiring import node_names, resolved
from bagpilot.task.safety import Bounds, check_for_robot

_SURVEY_SECONDS = 0.1
_QUIET_SECONDS = 6.0  # while the other nodes start, their absence is no news
_ARM_SECONDS = 30.0  # `arm:=true` waits this long, and so cannot start a robot much later
_RECORDING_SECONDS = 3.0  # for the learner to confirm the last state


class Bridge(Program[BridgeParameters]):
    """Its lifecycle state `active` means armed. A shadow runs unarmed, and publishes no command."""

    name = "bridge"
    parameter_model = BridgeParameters
    node_class = ArmingNode
    sends_stop = True

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        check_for_robot(self.task)
        self._shadow = self.parameters.shadow
        self._limits, self._pacer = (
            Bounds(self.task, self.task.spec.limits),
            Pacer(self.task.period),
        )
        # Subscriptions are served in this order: the e-stop before any action.
        self._estop = EmergencyStop(self, self._press)
        self._sensors = RobotSensors(self, self._sensed)
        topic = "shadow_command" if self._shadow else None
        self._command = RobotCommand(node, self.task, self._sensors.robot_time_ns, topic)
        self._episodes = RobotEpisodes(self, self._command, self._may_move, self._disarm)
        self._heartbeat = Heartbeat(self, self._episodes.channel.run, self._command.fingerprint)
        self._live = False  # armed, or shadowing
        self._reason = self._said = ""  # why it last stopped, and the last status told
        self._started = time.monotonic()
        self._survey_due, self._leave_by = 0.0, math.inf
        self._arm_wanted = self.parameters.arm and not self._shadow
        self._arming = Arming(node, self._activate, self._deactivate)
        self.serve("arm", self._arm)
        self.serve("reset", self._reset)

    def poll(self, now: float) -> float:
        # Every rule is applied before the heartbeat, which vouches for them.
        may_move, due = self._may_move(now), math.inf
        deciding = self._pacer.tick(now, at_rest=not self._episodes.running)
        if deciding and may_move and not self._episodes.budget_spent:
            self._episodes.tick(now, self._sensors.signals.values)
        if self._live:
            due = min(self._episodes.poll(now), self._sensors.stale_at())
        due = min(due, self._heartbeat.poll(now), self._command.poll(now), self._pacer.deadline)
        if now >= self._survey_due:
            self._survey_due = now + _SURVEY_SECONDS
            self._survey(now)
        return due

    def status(self) -> Status:
        summary = self._summary()
        values = {
            key.replace("_", " "): value for key, value in summary.items() if value is not None
        }
        level, message = self._headline(time.monotonic())
        notes = [self._episodes.outside, *self._sensors.signals.warnings]
        if notes := [note for note in notes + self._command.mismatches() if note not in message]:
            level, message = max(level, WARN), "; ".join([message, *notes])
        return Status(
            level, message, {"armed": self._arming.armed, **values, **self._sensors.lags()}
        )

    def close(self) -> None:
        self._deactivate("")
        self._command.flush()
        self.reporter.send("summary", **self._summary())

    def _summary(self) -> dict[str, Any]:
        return {**self._episodes.tally.summary(), "late_actions": self._episodes.channel.late}

    def _may_move(self, now: float) -> bool:
        """Apply the rules that time decides."""
        if self._live and not self._shadow and (fault := self._heartbeat.fault(now)):
            self._disarm(fault)
        if self._live and now > self._sensors.stale_at():
            self._disarm(next((f.text for f in self._sensors.signals.faults(now)), "stale signal"))
        return self._live and (self._shadow or self._heartbeat.guarded)

    def _sensed(self, leading: bool, now: float) -> None:
        """Each message is checked, so that one bad value between two decisions counts."""
        if leading:
            self._pacer.sensed(now)
        if not self._live:
            return
        signals = self._sensors.signals
        if not all(map(math.isfinite, signals.values.values())):
            self._disarm(signals.faults(now)[0].text)
        elif passed := self._limits.passed(signals.values):
            self._disarm(f"limit: {'; '.join(passed.values())}")

    def _press(self, reason: str) -> None:
        self._arm_wanted = False
        self._disarm(reason)

    def _disarm(self, reason: str) -> None:
        if self._live:
            self._deactivate(reason)
            self._arming.follow()

    def _deactivate(self, reason: str) -> None:
        if not self._live:
            return
        self._command.stop()
        self._live, self._reason = False, reason
        self._episodes.halt()
        self._heartbeat.announce(armed=False)
        if reason:
            self._episodes.tally.stops.append(reason)
            self._tell(time.monotonic())

    def _arm(self) -> str:
        self._arming.arm()
        return "armed"

    def _activate(self) -> None:
        if self._shadow:
            raise BagpilotError("a shadow commands nothing, and cannot be armed")
        if problems := self._wiring_problems(time.monotonic()) or self._hazards():
            raise BagpilotError(f"cannot arm: {'; '.join(problems)}")
        self._live, self._reason, self._arm_wanted = True, "", False
        self._episodes.allow()
        self._heartbeat.announce(armed=True)

    def _reset(self) -> str:
        if not self._live:
            raise BagpilotError("the bridge is not armed")
        self._episodes.request(self._sensors.signals.values)
        return "an episode begins"

    def _wiring_problems(self, now: float) -> list[str]:
        found = self._sensors.problems(now)
        if not self._shadow:
            listeners = self._command.listeners()
            found += self._command.problems() or self._heartbeat.problems(now, listeners)
        if not self.node.count_publishers(resolved(self.node, "action")):
            found.append("no controller publishes 'action'")
        if self._episodes.gate and not self.node.count_publishers(resolved(self.node, "recorded")):
            found.append("no learner is recording")
        # A robot that has not yet found a new watchdog would not hear its `stop`.
        if min(now - self._started, self._heartbeat.watchdog_age(now)) < self.parameters.settle:
            found.append("still looking for other nodes")
        return found + self._rivals()

    def _rivals(self) -> list[str]:
        """Others that would drive the robot, or choose its actions."""
        here, found = self.node.get_namespace().rstrip("/"), []
        ours = [self.node.get_fully_qualified_name(), f"{here}/watchdog"]
        for topic, expected in [
            (self._command.topic, ours),
            (resolved(self.node, "state"), ours[:1]),
            (resolved(self.node, "action"), [f"{here}/controller"]),
        ]:
            if not self._shadow and self.node.count_publishers(topic) > len(expected):
                names = Counter(node_names(self.node.get_publishers_info_by_topic(topic)))
                found.append(
                    f"{topic} has another publisher, {', '.join(names - Counter(expected))}: end "
                    "it (DDS remembers a killed node for up to 20 s)"
                )
        return found

    def _hazards(self) -> list[str]:
        if self._episodes.budget_spent:
            return ["the budget of episodes or steps is spent"]
        hazard = self._episodes.hazard_at_rest(self._sensors.signals.values)
        return self._estop.problems() + [hazard] * bool(hazard)

    def _survey(self, now: float) -> None:
        """What need not happen each period."""
        self._sensors.discover()
        if self._episodes.budget_spent:
            self._leave(now)
        elif self._live:
            if rivals := self._rivals():
                self._disarm(rivals[0])
        elif self._shadow:
            self._live = not (self._wiring_problems(now) or self._hazards())
        elif self._arm_wanted:
            self._arm_once(now)
        self.finished |= self._arming.finalized
        self._tell(now)

    def _arm_once(self, now: float) -> None:
        if problems := self._wiring_problems(now):
            if now > self._started + self.parameters.settle + _ARM_SECONDS:
                raise BagpilotError(f"could not arm in {_ARM_SECONDS:g} s: {'; '.join(problems)}")
            return
        self._arm_wanted = False
        if not self._hazards():  # else whoever puts that right must arm it
            self.attempt(self._arm)

    def _leave(self, now: float) -> None:
        self._disarm("")
        self._leave_by = min(self._leave_by, now + _RECORDING_SECONDS)
        if self._episodes.gate is None or self._episodes.gate.settled() or now > self._leave_by:
            self.reporter.send("done")
            self.finished = True

    def _phase(self) -> str:
        if self._episodes.budget_spent:
            return "done"
        if self._shadow:
            return "shadow"
        if not self._live:
            return "disarmed"
        return "waiting" if self._episodes.waiting else "running"

    def _headline(self, now: float) -> tuple[bytes, str]:
        phase = self._phase()
        if phase == "waiting":
            ready = f"for ready ({self.task.ready.text}) or " if self.task.ready else ""
            return OK, f"armed, waiting {ready}for reset"
        if self._live or phase == "done":
            return OK, "shadow: commanding nothing" if phase == "shadow" else phase
        problems = self._wiring_problems(now) or self._hazards()
        problems = [text for text in problems if _wording(text) != _wording(self._reason)]
        stopped = f"{'would have ' * self._shadow}stopped: {self._reason}" if self._reason else ""
        blocked = f"cannot {'run' if self._shadow else 'arm'}: {'; '.join(problems)}"
        parts = [phase, stopped, blocked if problems else ""]
        return ERROR if stopped or problems else WARN, "; ".join(filter(None, parts))

    def _tell(self, now: float) -> None:
        """Say the status when it changes, other than in its numbers."""
        if not (self._live or self._reason) and now < self._started + _QUIET_SECONDS:
            return
        level, message = self._headline(now)
        if (wording := _wording(message)) != self._said:
            self._said = wording
            self.reporter.send("status", phase=self._phase(), message=message)
            if level == OK:
                self.log.info(message)
            elif not self.reporter.supervised:
                self.log.warning(message)


def _wording(message: str) -> str:
    """A message without its numbers."""
    return re.sub(r"-?\d[-\d.e+]*", "", message)
