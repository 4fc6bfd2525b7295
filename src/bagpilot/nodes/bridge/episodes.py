"""Episodes on a robot: when one may begin, its steps, and what it adds up to. No ROS."""

import math
from collections.abc import Callable, Sequence

from bagpilot.nodes.bridge.tally import RunTally
from bagpilot.nodes.runtime.answers import Answer
from bagpilot.nodes.runtime.parameters import POOR, BridgeParameters
from bagpilot.policy.base import load_policy
from bagpilot.task.actions import NO_ACTION
from bagpilot.task.episode import Episode, Signals, Step
from bagpilot.task.expressions import Expression
from bagpilot.task.safety import Bounds
from bagpilot.task.task import Task

_OVERDUE_PERIODS = 1.5


class _RobotEpisode(Episode):
    """What a robot needs beyond a world, whose time waits for its actions."""

    def in_force(self, command: Sequence[float]) -> None:
        """This period had no action of ours, but this command."""
        self._action, self._elapsed = NO_ACTION, 0.0
        self._action_command = self.task.rest if self.task.long_actions else tuple(command)

    def between(self, signals: Signals, previous: Signals, seconds: float) -> dict[str, float]:
        """The signals of a first state, but with a past: a `difference` is then not zero."""
        self._elapsed = seconds
        values = self.derive(signals, previous)
        self._elapsed = 0.0
        return values

    def carry_on(self) -> None:
        """Count and judge from here, and keep every memory."""
        self.step = self.step._replace(number=0, truncated=False)
        self._on_track.clear()


class Episodes:
    """The machine says what happens when. Times are on the robot's clock."""

    def __init__(self, task: Task, given: BridgeParameters, report: Callable[..., None]) -> None:
        self._task, self._given, self._report = task, given, report
        self._limits, self._episode = Bounds(task, task.spec.limits), _RobotEpisode(task)
        policy = load_policy(given.policy, task) if given.policy else None
        if policy is not None:
            given.check_verdict(policy)
        self._data_range = Bounds.around(task, policy.info.data_range if policy else {})
        self._integrals = {name: 0.0 for name, signal in task.signals.items() if signal.integral}
        self.tally = RunTally(task)
        self.number = -1  # of the episode in `state`
        self.known = False  # whether the signals have a past, so that their rates are true
        self.outside = ""  # how the latest state lies outside the training data
        self._values: Signals = {}
        self._before: Signals = {}
        self._ready_since = math.inf
        self._homing: Sequence[float] = task.stop
        self._running = self._may_carry_on = False
        self._earlier_steps = 0

    @property
    def command(self) -> Sequence[float]:
        return self._episode.command

    @property
    def budget_spent(self) -> bool:
        return self._spent(0, 0.0)

    @property
    def away_from_home(self) -> bool:
        return self._task.home is not None and self._ready_since == math.inf

    def allow(self) -> None:
        """On arming: `ready` counts from here."""
        self._ready_since = math.inf

    def forget(self) -> None:
        self._values, self.known, self._ready_since = {}, False, math.inf

    def rest(self, signals: Signals, time: float, seconds: float, homing: bool) -> Step:
        """Follow the robot between episodes; give the state with which one would begin."""
        first = self._episode.reset(signals)
        # A filter must not keep NaN for ever, nor an integral wind up while the robot waits.
        past = {name: value for name, value in self._values.items() if math.isfinite(value)}
        self._before = {**first.values, **past, **({} if homing else self._integrals)}
        self.known = bool(self._values)
        self._values = self._episode.between(signals, self._before, seconds * self.known)
        ready = self.known and not self._ended() and self._holds(self._task.ready)
        self._ready_since = min(self._ready_since, time) if ready else math.inf
        self.tally.seconds += seconds * homing
        self._note_range()
        return first

    def ready(self, time: float) -> bool:
        return time >= self._ready_since + self._task.spec.ready_for

    def obstacle(self) -> str:
        """Why no episode may begin from here, ready or not."""
        if self._ended():
            return "the task's 'terminated' holds"
        refused = self._given.out_of_range != "start" and not self._given.shadow
        return self.outside if refused else ""

    def home_command(self) -> Sequence[float]:
        assert self._task.home is not None
        wanted = self._task.home.command(self._values, self._before)
        self._homing = self._task.command_limits.apply(wanted, self._homing)
        return self._homing

    def refusal(self, answer: Answer) -> str:
        """The controller may have been given another policy than the bridge, or none."""
        if not self._given.deploying or self._given.shadow:
            return ""
        if answer.exploring and self._given.policy:
            return "the controller explores: give it the bridge's policy"
        return POOR if answer.poor and not self._given.anyway else ""

    def begin(self, answer: Answer, latency: float) -> None:
        task, episode = self._task, self._episode
        if not self._running:
            self._running, self._earlier_steps, self._ready_since = True, 0, math.inf
            self._may_carry_on = self._given.deploying and not answer.exploring
            episode.max_steps = (answer.exploring and task.spec.explore.max_steps) or task.max_steps
            self.tally.commands.new_episode()
        episode.begin(answer.action)
        if answer.finished or self._spent(1, task.period):
            self._may_carry_on = False
            episode.cut_short()
        self.tally.answered(answer.action, latency)

    def hold_stop(self) -> None:
        self._episode.hold_stop()
        self._homing = self._task.stop

    def tick(
        self, signals: Signals, seconds: float, answered: bool, heard: Sequence[float] | None
    ) -> Step | None:
        """A period has passed; give the next state, if the action is done.

        `heard` is the command that the robot had, if that was not ours.
        """
        episode, tally = self._episode, self.tally
        tally.period(episode.command, seconds)
        tally.missed += not answered or seconds > _OVERDUE_PERIODS * self._task.period
        if heard is not None or not answered:  # unanswered, the last command has stayed on
            episode.in_force(episode.command if heard is None else heard)
        if not answered:
            episode.command = self._task.stop
        before = episode.step.values
        step = episode.tick(signals, seconds)
        self._before, self._values = (
            before,
            step.values if step else episode.derive(signals, before),
        )
        if step is None:
            return None
        tally.add(step)
        self._note_range(count=True)
        number = self._earlier_steps + step.number
        if step.last and self._carries_on(step):
            self._earlier_steps = number
            episode.carry_on()
            step = episode.step
        return step._replace(number=number)

    def fail(self, reached: Step | None, signals: Signals, seconds: float) -> Step:
        """End the episode at the state `reached`; or within a step, which then has no action."""
        episode = self._episode
        if (step := reached) is None:
            episode.in_force(episode.command)
            step = episode.tick(signals, max(seconds, 1e-6)) or episode.step
            step = step._replace(number=self._earlier_steps + step.number)
        self._end(episode.step, success=False)
        return step._replace(truncated=not step.terminated)

    def halt(self) -> None:
        self._running, self._homing = False, self._task.stop

    def hazard(self) -> str:
        """Why the latest state forbids any motion."""
        for name in self._task.observation_names if self._values else ():
            if not math.isfinite(self._values[name]):
                return f"'{name}' is {self._values[name]}"
        return next((f"limit: {text}" for text in self._limits.passed(self._values).values()), "")

    def unknown_ground(self) -> str:
        return self.outside if self._given.out_of_range == "stop" and not self._given.shadow else ""

    def _carries_on(self, step: Step) -> bool:
        """Judge an episode. A time limit does not end a deployment, unless its goal is missed."""
        success = self._episode.succeeded() and not self.hazard()
        self._end(step, success)
        going_well = success or not (self._task.outcome.success or self.hazard())
        return step.truncated and self._may_carry_on and going_well and not self.budget_spent

    def _end(self, step: Step, success: bool) -> None:
        self.tally.end(step, success)
        self._report("episode", steps=step.number, success=success)

    def _spent(self, steps: int, seconds: float) -> bool:
        """Whether the budget is spent after so much more."""
        given, tally = self._given, self.tally
        return (
            0 < given.episodes <= tally.episodes
            or 0 < given.steps <= tally.steps + steps
            or 0 < given.seconds <= tally.seconds + seconds
        )

    def _ended(self) -> bool:
        terminated = self._task.outcome.terminated
        return bool(self._values and terminated and terminated.scalar(self._values, self._before))

    def _holds(self, condition: Expression | None) -> bool:
        # Written so that NaN does not hold.
        return condition is not None and abs(condition.scalar(self._values, self._before)) > 0

    def _note_range(self, count: bool = False) -> None:
        passed = self._data_range.passed(self._values)
        self.outside = f"outside the training data: {'; '.join(passed.values())}" if passed else ""
        if passed and count:
            if not passed.keys() <= self.tally.out_of_range.keys():
                self._report("warning", message=self.outside)
            self.tally.out_of_range.update(passed.keys())
