"""The bridge node: takes the simulator's place for a real robot, and stops it when in doubt."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sensor_msgs.msg import JointState

from bagpilot.errors import BagpilotError
from bagpilot.nodes.bridge.arming import ArmingNode, Lifecycle
from bagpilot.nodes.bridge.clocks import command_stamp
from bagpilot.nodes.bridge.command import RobotCommand
from bagpilot.nodes.bridge.estop import listen_to_estops
from bagpilot.nodes.bridge.heartbeat import GUARD_FIELDS, HEARTBEAT_FIELDS, read_vector
from bagpilot.nodes.bridge.machine import Machine, Phase
from bagpilot.nodes.bridge.status import headline, wording
from bagpilot.nodes.bridge.survey import Survey
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.answers import Answer
from bagpilot.nodes.runtime.endpoints import subscribe
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.inputs import Inputs
from bagpilot.nodes.runtime.listener_gate import ListenerGate
from bagpilot.nodes.runtime.parameters import BridgeParameters
from bagpilot.nodes.runtime.priority import is_real_time
from bagpilot.nodes.runtime.program import ERROR, OK, WARN, Program, Status
from bagpilot.nodes.runtime.steps import StepChannel
from bagpilot.samples.vectors import VectorReader, VectorWriter
from bagpilot.task.episode import Step
from bagpilot.task.messages.commands import Output
from bagpilot.task.safety import check_for_robot

_SURVEY_SECONDS = 0.1
_QUIET_SECONDS = 6.0  # while the other nodes start, their absence is no news
_ARM_SECONDS = 30.0  # `arm:=true` waits this long, and so cannot start a robot much later
_RECORDING_SECONDS = 3.0  # for the learner to confirm the last state


class Bridge(Program[BridgeParameters]):
    """Turns messages into the machine's events, and is the machine's `Outputs`."""

    name = "bridge"
    parameter_model = BridgeParameters
    node_class = ArmingNode
    sends_stop = True
    real_time = True

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        task, given, self._started = self.task, self.parameters, time.monotonic()
        check_for_robot(task)
        simulated = node.get_parameter("use_sim_time").value
        self._machine = Machine(
            task, given, self, self._started, self._ros_seconds if simulated else None
        )
        locks = self._locks = self._machine.interlocks
        # Subscriptions are served in this order: whatever stops the robot before any action.
        listen_to_estops(node, self._take_estop)
        self._guard_reader, self._beat_writer = VectorReader(), VectorWriter(HEARTBEAT_FIELDS)
        self._beats = node.create_publisher(JointState, "heartbeat", topics.BEATS)
        node.create_subscription(JointState, "guard", self._take_guard, topics.BEATS, raw=True)
        self._command = RobotCommand(node, task, self._robot_time_ns, given.shadow)
        locks.watchdog.fingerprint = self._command.fingerprint
        for topic in self._command.topics:
            if given.shadow:
                take, output = partial(self._take_command, topic.output), topic.output
                subscribe(node, output.type, output.topic, take, topics.ANY_PUBLISHER)
            else:
                topic.watch(self._take_rival)
        self._inputs = Inputs(node, locks.sensors, locks.sensors.topics, self._take_reading)
        self._channel = StepChannel(self, self._take_answer, self._take_repeat, self._take_bad)
        self._gate = ListenerGate(self, self._channel.run) if given.learner else None
        self._survey = Survey(node, given, self._command, locks)
        self._survey_due, self._leave_by = 0.0, math.inf
        self._arm_wanted = given.arm and not given.shadow
        self._told, self._said = (Phase.DISARMED, ""), ""
        self._warned: set[str] = set()
        self._lifecycle = Lifecycle(node, self._activate, partial(self._disarm, "deactivated"))
        self.serve("arm", self._arm)
        self.serve("reset", self._reset)

    def poll(self, now: float) -> float:
        self._refresh(now)
        due = min(self._machine.poll(now), self._command.poll(now))
        self._lifecycle.follow(self._machine.armed)
        if now >= self._survey_due:
            self._survey_due = now + _SURVEY_SECONDS
            self._look_around(now)
            self._tell(now)
        elif self._told != (self._machine.phase, self._machine.reason):
            self._tell(now)
        return due

    def status(self) -> Status:
        level, message, _ = self._headline(time.monotonic())
        notes = [self._machine.episodes.outside, *self._notes(), *self._survey.mismatches]
        if notes := [note for note in notes if note not in message]:
            level, message = max(level, WARN), "; ".join([message, *notes])
        summary = self._summary().items()
        values = {key.replace("_", " "): value for key, value in summary if value is not None}
        values["real time"] = is_real_time()
        clock = self.node.get_clock().now().nanoseconds
        for topic, stamp in self._sensor_clocks().items():  # a latency, if the clocks agree
            values[f"{self._inputs.names[topic]} lag ms"] = round((clock - stamp) / 1e6, 3)
        return Status(level, message, {"armed": self._lifecycle.state == "active", **values})

    def close(self) -> None:
        self._disarm("")
        self._command.flush()
        self.reporter.send("summary", **self._summary())

    def send(self, command: Sequence[float]) -> None:
        self._command.send(command)

    def stop(self) -> None:
        self._command.stop()

    def beat(self, arming: int) -> None:
        shown = 0 if self.parameters.shadow else arming
        self._beats.publish(self._beat_writer.pack(0, (self._channel.run, shown)))

    def ask(self, episode: int, step: Step) -> None:
        self._channel.publish(self.node.get_clock().now().nanoseconds, episode, step)
        if self._gate is not None:
            self._gate.sent(episode, step.number)

    def ask_again(self) -> None:
        self._channel.repeat()

    def withdraw(self) -> None:
        self._channel.withdraw()

    def report(self, event: str, **facts: Any) -> None:
        if event == "warning":
            self.warn(facts["message"])
        else:
            self.reporter.send(event, **facts)

    def _take_estop(self, topic: str, message: Any) -> None:
        if message.data:
            self._arm_wanted = False
            self._locks.pressed.add(topic)
            self._machine.check(time.monotonic())
        else:
            self._locks.pressed.discard(topic)

    def _take_guard(self, message: bytes) -> None:
        values = read_vector(self._guard_reader, message, GUARD_FIELDS)
        if values and values[0] == self._channel.run:
            self._locks.watchdog.heard(values, time.monotonic())

    def _take_rival(self, topic: str) -> None:
        who = self._survey.others(topic) or "the watchdog"
        self._locks.rival_spoke(f"{who} publishes {topic}", now := time.monotonic())
        self._machine.check(now)

    def _take_command(self, output: Output, message: Any) -> None:
        with suppress(BagpilotError):
            for place, value in zip(output.places, output.read(message), strict=True):
                self._locks.heard_command[place] = float(value)

    def _take_reading(self, topic: str, message: Any) -> None:
        self._machine.reading(topic, message, time.monotonic())

    def _take_answer(self, answer: Answer) -> None:
        self._refresh(now := time.monotonic())
        self._machine.answer(answer, now)

    def _take_repeat(self) -> None:
        self._machine.answered_again(time.monotonic())

    def _take_bad(self, cause: str) -> None:
        self._locks.bad_action = cause

    def _refresh(self, now: float) -> None:
        """Before any command: it must not reach a subscriber that nobody has looked at."""
        listeners = self._locks.listeners
        if self._command.listeners() != listeners.matched or listeners.unsure:
            self._survey.of_listeners(now)
        if self._gate is not None:
            self._locks.learner_behind = self._gate.behind
            self._locks.training = self._gate.training
            self._locks.unconfirmed = self._gate.awaits_end

    def _look_around(self, now: float) -> None:
        """What need not happen each period."""
        machine, locks = self._machine, self._locks
        self._inputs.discover()
        self._survey.of_listeners(now)
        self._survey.of_nodes()
        locks.pressed = {topic for topic in locks.pressed if self.node.count_publishers(topic)}
        if machine.phase is Phase.DONE:
            self._leave(now)
        elif not machine.armed:
            locks.miswired = {topic: self._inputs.miswired(topic) for topic in self._inputs.names}
            if self.parameters.shadow:
                with suppress(BagpilotError):
                    machine.arm(now)
            elif self._arm_wanted:
                self._arm_once(now)
        for note in set(self._notes()) - self._warned:
            self._warned.add(note)
            self.warn(note)
        self.finished |= self._lifecycle.state == "finalized"

    def _arm(self) -> str:
        self._lifecycle.follow(self._machine.armed)
        self._lifecycle.activate()
        return "armed"

    def _activate(self) -> None:
        if self.parameters.shadow:
            raise BagpilotError("a shadow commands nothing, and cannot be armed")
        self._survey.of_listeners(time.monotonic())
        self._machine.arm(time.monotonic())  # a slow look at the graph is no stall while armed
        self._arm_wanted = False

    def _arm_once(self, now: float) -> None:
        if problems := self._machine.problems(now):
            if now > self._started + self.parameters.settle + _ARM_SECONDS:
                raise BagpilotError(f"could not arm in {_ARM_SECONDS:g} s: {'; '.join(problems)}")
            return
        armed, _ = self.attempt(self._arm)
        # A problem that has just arisen may pass. Whoever puts a hazard right must arm it.
        passing = self._machine.problems(time.monotonic()) and not self._machine.hazards()
        self._arm_wanted = bool(passing) and not armed

    def _disarm(self, reason: str) -> None:
        self._machine.disarm(reason, time.monotonic())

    def _reset(self) -> str:
        self._machine.reset()
        return "an episode begins"

    def _leave(self, now: float) -> None:
        self._leave_by = min(self._leave_by, now + _RECORDING_SECONDS)
        if self._gate is None or self._gate.settled() or now > self._leave_by:
            self.reporter.send("done")
            self.finished = True

    def _ros_seconds(self) -> float:
        return float(self.node.get_clock().now().nanoseconds / 1e9)

    def _sensor_clocks(self) -> dict[str, int]:
        """Now in nanoseconds, by the stamps of each topic that has any."""
        sensors, now = self._locks.sensors, time.monotonic()
        return {
            sensors.topic_of[name]: stamp + round((now - sensors.times[name]) * 1e9)
            for name, stamp in sensors.stamps.items()
            if stamp and math.isfinite(sensors.times[name])
        }

    def _robot_time_ns(self) -> int:
        own = int(self.node.get_clock().now().nanoseconds)
        if self._locks.clock.simulated:
            return own
        clocks = self._sensor_clocks()
        robot = [clocks.pop(topic) for topic in self._survey.robot_topics & clocks.keys()]
        return command_stamp(robot, [*clocks.values()], own)

    def _notes(self) -> list[str]:
        """What stops nothing, but is probably not meant."""
        sensors = self._locks.sensors
        return [*sensors.warnings, *filter(None, map(self._locks.miswired.get, sensors.optional))]

    def _summary(self) -> dict[str, Any]:
        return {**self._machine.episodes.tally.summary(), "late_actions": self._channel.late}

    def _headline(self, now: float) -> tuple[bytes, str, str]:
        phase, message, trouble = headline(self.task, self._machine, self.parameters.shadow, now)
        idle = self._machine.phase is Phase.DISARMED or phase == "held"
        return ERROR if trouble else WARN if idle else OK, message, phase

    def _tell(self, now: float) -> None:
        """Say the status when it changes, other than in its numbers."""
        machine = self._machine
        self._told = machine.phase, machine.reason
        if not (machine.armed or machine.reason) and now < self._started + _QUIET_SECONDS:
            return
        level, message, phase = self._headline(now)
        if wording(message) != self._said:
            self._said = wording(message)
            self.reporter.send("status", phase=phase, message=message)
            if level == OK:
                self.log.info(message)
            elif not self.reporter.supervised:
                self.log.warning(message)
