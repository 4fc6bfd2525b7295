"""Episodes on a robot: when one may begin, and one command for each period of it."""

import math
import time
from collections.abc import Callable

from bagpilot.errors import BagpilotError
from bagpilot.nodes.bridge.command import RobotCommand
from bagpilot.nodes.bridge.tally import RunTally
from bagpilot.nodes.runtime.listener_gate import ListenerGate
from bagpilot.nodes.runtime.parameters import BridgeParameters
from bagpilot.nodes.runtime.program import Program
from bagpilot.nodes.runtime.steps import StepChannel
from bagpilot.policy.base import load_policy
from bagpilot.task.actions import Action
from bagpilot.task.episode import Episode, Signals, Step
from bagpilot.task.safety import Bounds, command_timeout

_FIRST_ANSWER_SECONDS = 2.0  # at least: the robot is at rest, and DDS may still be matching
_OVERDUE_PERIODS = 1.5
_PAUSE_PERIODS = 3  # beyond the time-out; this silence also parts two episodes in a bag


class RobotEpisodes:
    """Runs only while the bridge calls `tick`. It sends `stop` when an episode ends."""

    def __init__(
        self,
        program: Program[BridgeParameters],
        command: RobotCommand,
        may_move: Callable[[float], bool],
        disarm: Callable[[str], None],
    ) -> None:
        self._program, self._command = program, command
        self._may_move, self._disarm = may_move, disarm
        task = self._task = program.task
        given = self._given = program.parameters
        self._timeout = command_timeout(task)
        self._limits = Bounds(task, task.spec.limits)
        ranges = load_policy(given.policy, task).info.data_range if given.policy else {}
        self._data_range = Bounds.around(task, ranges)
        self._episode, self._number = Episode(task), -1
        self.channel = StepChannel(program, self._take_action)
        self.gate = ListenerGate(program, self.channel.run) if given.learner else None
        self.tally = RunTally(task.action_names)
        self.running = self._asked_for = self._acting = False
        self.outside = ""  # how the latest state lies outside the training data
        self._ticked_at = self._published_at = self._repeated_at = self._pause_until = 0.0
        self._unanswered_since = self._ready_since = math.inf

    @property
    def budget_spent(self) -> bool:
        given, tally = self._given, self.tally
        return 0 < given.episodes <= tally.episodes or 0 < given.steps <= tally.steps

    @property
    def waiting(self) -> bool:
        return not (self.running or self._asked_for)

    def allow(self) -> None:
        """On arming: that asks for one episode, unless `ready` is there to say when."""
        self._asked_for = self._task.ready is None

    def halt(self) -> None:
        """Drop the episode, and any request for one."""
        if self.running:
            self._pause_until = (
                time.monotonic() + self._timeout + _PAUSE_PERIODS * self._task.period
            )
        self.running = self._asked_for = self._acting = False
        self._unanswered_since = self._ready_since = math.inf
        self.outside = ""
        self.channel.withdraw()

    def request(self, signals: Signals) -> None:
        """Begin an episode, ready or not. A refusal is not remembered, to surprise nobody later."""
        if self.running:
            raise BagpilotError("an episode is running; deactivate the bridge to end it")
        if self.ended(self._episode.reset(dict(signals))):
            raise BagpilotError("the task's 'terminated' holds: put the robot at a start first")
        self._asked_for = True

    def ended(self, first: Step) -> bool:
        terminated = self._task.outcome.terminated
        return bool(terminated and terminated.scalar(first.values, first.values))

    def hazard_at_rest(self, signals: Signals) -> str:
        return self._hazard(self._episode.reset(dict(signals)).values)

    def poll(self, now: float) -> float:
        """Watch the controller, and say when next to be called."""
        if self._acting and self._task.long_actions:
            # A long action needs no answers, so ask again to see that the controller lives.
            if now >= self._repeated_at + self._task.period / 2:
                self.channel.repeat()
                self._repeated_at = now
            deadline = self.channel.answered_at + self._timeout
        elif self.running:
            deadline = self._unanswered_since + self._timeout
        else:
            deadline = self._unanswered_since + max(self._timeout, _FIRST_ANSWER_SECONDS)
        if now > deadline:
            unheard = self.gate is not None and self.gate.holds(True, False)
            self._disarm("the learner is not recording" if unheard else "no action has come")
            return math.inf
        return deadline

    def tick(self, now: float, signals: Signals) -> None:
        """A period has passed, and `signals` are fresh and finite."""
        seconds, self._ticked_at = now - self._ticked_at, now
        if not self.running:
            self._offer_first_state(now, dict(signals))
            return
        self.tally.missed += not self._acting or seconds > _OVERDUE_PERIODS * self._task.period
        if not self._acting:  # the step got no answer in time, so it counts as having no action
            self._episode.hold_stop()
            self._command.send(self._task.stop)
        step = self._episode.tick(signals := dict(signals), seconds)
        if step is None:
            values = self._episode.derive(signals, self._episode.step.values)
            if hazard := self._hazard(values):
                self._disarm(hazard)
            else:
                self._command.send(self._episode.command)
        elif step.last:
            self._finish(step)
        elif hazard := self._hazard(step.values) or self._unknown_ground(step):
            self._disarm(hazard)
        elif self.gate is not None and self.gate.holds(True, False):
            self._disarm("the learner is not recording")
        else:
            self._publish(step)

    def _offer_first_state(self, now: float, signals: Signals) -> None:
        """The episode begins when this is answered; until then each period offers a new one."""
        step, ready = self._episode.reset(signals), self._task.ready
        self.channel.withdraw()
        if hazard := self._hazard(step.values):
            self._disarm(hazard)
            return
        if ended := self.ended(step):
            self._asked_for = False
        # Written so that NaN is not ready.
        is_ready = not ended and ready and abs(ready.scalar(step.values, step.values)) > 0
        self._ready_since = min(self._ready_since, now) if is_ready else math.inf
        wanted = self._asked_for or now >= self._ready_since + self._task.spec.ready_for
        if ended or now < self._pause_until or not (wanted or self._given.shadow):
            self._unanswered_since = math.inf
        elif hazard := self._unknown_ground(step):
            self._disarm(hazard)
        else:
            self._number += 1
            self._publish(step)

    def _publish(self, step: Step) -> None:
        self._acting = False
        self._published_at = self._repeated_at = time.monotonic()
        self._unanswered_since = min(self._unanswered_since, self._published_at)
        self.channel.publish(self._program.node.get_clock().now().nanoseconds, self._number, step)
        if self.gate is not None:
            self.gate.sent(self._number, step.number)
        if step.number:
            self.tally.add(step)

    def _take_action(self, action: Action, exploring: bool) -> None:
        now = time.monotonic()
        if not self._may_move(now):
            return
        if not self.running:
            if self.gate is not None and self.gate.holds(True, False):
                return
            self.running, self._asked_for = True, False
            limit = (exploring and self._task.spec.explore.max_steps) or self._task.max_steps
            left = self._given.steps - self.tally.steps if self._given.steps else limit
            self._episode.max_steps = min(limit, left)
        self._episode.begin(action)
        self._command.send(self._episode.command)
        if self._given.shadow:  # `state` tells of the action really applied
            self._episode.hold_stop()
        self._acting, self._unanswered_since = True, math.inf
        if self._task.actions.discrete:
            self.tally.actions[self._task.action_names[action]] += 1
        self.tally.latencies_ms.append(1e3 * (now - self._published_at))

    def _finish(self, step: Step) -> None:
        self._command.stop()
        self._publish(step)
        self.halt()
        self.tally.end(step, success := self._episode.succeeded())
        self._program.reporter.send("episode", steps=step.number, success=success)
        if hazard := self._hazard(step.values):
            self._disarm(hazard)

    def _hazard(self, values: Signals) -> str:
        for name in self._task.observation_names:
            if not math.isfinite(values[name]):
                return f"'{name}' is {values[name]}"
        return next((f"limit: {text}" for text in self._limits.passed(values).values()), "")

    def _unknown_ground(self, step: Step) -> str:
        """Note where a state is outside the training data; say so if that must stop the robot."""
        passed = self._data_range.passed(step.values)
        self.outside = f"outside the training data: {'; '.join(passed.values())}" if passed else ""
        if passed:
            if not passed.keys() <= self.tally.out_of_range.keys():
                self._program.warn(self.outside)
            self.tally.out_of_range.update(passed.keys())
        return self.outside if self._given.out_of_range == "stop" and not self._given.shadow else ""
