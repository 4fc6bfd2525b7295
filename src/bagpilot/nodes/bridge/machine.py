"""When a robot may move: the bridge's state machine. It knows nothing of ROS.

Events come as calls, with the time in seconds of the steady clock. All that it does to the world
goes through `Outputs`, and a command other than `stop` only through `_send`.
"""

import math
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Protocol

from bagpilot.errors import BagpilotError
from bagpilot.nodes.bridge.episodes import Episodes
from bagpilot.nodes.bridge.interlocks import Interlocks
from bagpilot.nodes.bridge.pacing import Pacer
from bagpilot.nodes.runtime.answers import Answer
from bagpilot.nodes.runtime.parameters import BridgeParameters
from bagpilot.task.episode import Step
from bagpilot.task.safety import command_timeout
from bagpilot.task.task import Task

_FIRST_ANSWER_SECONDS = 2.0  # at least: the robot is at rest, and DDS may still be matching
_PAUSE_PERIODS = 3  # beyond the time-out; this silence also parts two episodes in a bag
_HOMING_SECONDS, _HOMING_PERIODS = 60.0, 1000  # it gives up after the longer


class Phase(Enum):
    DISARMED = "disarmed"
    ARMING = "arming"  # until the watchdog knows
    WAITING = "waiting"  # for `ready` or `reset`, and then for the first action
    HOMING = "homing"
    RUNNING = "running"
    DONE = "done"  # the budget is spent


_NEXT = {
    Phase.DISARMED: {Phase.ARMING, Phase.DONE},
    Phase.ARMING: {Phase.WAITING, Phase.DISARMED},
    Phase.WAITING: {Phase.HOMING, Phase.RUNNING, Phase.DISARMED},
    Phase.HOMING: {Phase.WAITING, Phase.DISARMED},
    Phase.RUNNING: {Phase.WAITING, Phase.DISARMED},
    Phase.DONE: set(),
}


class Outputs(Protocol):
    def send(self, command: Sequence[float]) -> None: ...

    def stop(self) -> None: ...

    def beat(self, arming: int) -> None:
        """Tell the watchdog which arming this is; 0 while disarmed."""

    def ask(self, episode: int, step: Step) -> None:
        """Publish a state. Only the latest can be answered, and only once."""

    def ask_again(self) -> None: ...

    def withdraw(self) -> None:
        """Take no answer to the latest state."""

    def report(self, event: str, **facts: Any) -> None: ...


class Machine:
    """In a shadow it goes through the same phases, and its commands go to a topic of their own."""

    def __init__(
        self,
        task: Task,
        given: BridgeParameters,
        outputs: Outputs,
        now: float,
        sim_clock: Callable[[], float] | None = None,
    ) -> None:
        self._task, self._given, self._out = task, given, outputs
        self.interlocks = Interlocks(task, given, now, sim_clock)
        self.episodes = Episodes(task, given, outputs.report)
        self.phase = Phase.DISARMED
        self.reason = ""  # why it last stopped
        self._timeout, self._pacer = command_timeout(task), Pacer(task.period)
        self.requested = self._acting = False
        # On the robot's clock:
        self._time = self._ticked_at = self._entered_at = self._pause_until = 0.0
        # On the steady clock:
        self._asked_at, self._answer_due = 0.0, math.inf

    @property
    def armed(self) -> bool:
        return self.phase not in (Phase.DISARMED, Phase.DONE)

    def hazards(self) -> list[str]:
        """What forbids arming, and only a person can put right."""
        if self.episodes.budget_spent:
            return ["the budget is spent"]
        return self.interlocks.hazards() + list(filter(None, [self.episodes.hazard()]))

    def problems(self, now: float) -> list[str]:
        """What forbids arming, and may come right as nodes start."""
        return self.interlocks.problems(now) or ["reading the signals"] * (not self.episodes.known)

    def arm(self, now: float) -> None:
        """That asks for one episode, unless `ready` is there to say when."""
        if self.armed:
            return
        if found := self.problems(now) or self.hazards():
            raise BagpilotError(f"cannot arm: {'; '.join(found)}")
        self.interlocks.engage()
        self.episodes.allow()
        self.reason, self.requested = "", self._task.ready is None
        self._enter(Phase.ARMING)
        self._beat(now)

    def disarm(self, reason: str, now: float) -> None:
        if not self.armed:
            return
        self._out.stop()
        self._enter(Phase.DISARMED)
        self.reason, self.requested = reason, False
        self.interlocks.watchdog.release()
        self._beat(now)
        if reason:
            self.episodes.tally.stops.append(reason)

    def reset(self) -> None:
        """Begin an episode, ready or not. A refusal is not remembered, to surprise nobody later."""
        if not self.armed:
            raise BagpilotError("the bridge is not armed")
        if self.phase is Phase.RUNNING:
            raise BagpilotError("an episode is running; deactivate the bridge to end it")
        if obstacle := self.obstacle():
            raise BagpilotError(f"no episode begins: {obstacle}")
        self.requested = True

    def obstacle(self) -> str:
        """Why no episode can begin, although the bridge is armed."""
        return "the learner is training" if self.interlocks.training else self.episodes.obstacle()

    def reading(self, topic: str, message: Any, now: float) -> None:
        """Each message is checked, so that one bad value between two decisions counts."""
        if self.interlocks.read(topic, message, now):
            self._pacer.sensed(self.interlocks.clock.time(now))
        if self.armed and (fault := self.interlocks.bad_value(now)):
            self._abort(fault, now)

    def answer(self, answer: Answer, now: float) -> None:
        """The controller's action for the latest state."""
        self.check(now)
        if self.phase not in (Phase.WAITING, Phase.RUNNING):
            return
        if refusal := self.episodes.refusal(answer):
            self.disarm(refusal, now)
            return
        if self.phase is Phase.WAITING:
            if self.interlocks.learner_busy:
                return
            self._enter(Phase.RUNNING)
            self.requested = False
        self.episodes.begin(answer, latency=now - self._asked_at)
        self._acting, self._answer_due = True, math.inf
        self.answered_again(now)
        self._send(self.episodes.command, now)

    def answered_again(self, now: float) -> None:
        """A long action needs no answers, so we ask again to see that the controller lives."""
        if self._acting and self._task.long_actions:
            self._answer_due = now + self._timeout

    def check(self, now: float) -> None:
        """Stop if any rule says so. Call it after changing the interlocks."""
        if not self.armed:
            return
        if fault := self.interlocks.fault(now, moving=self.phase in (Phase.RUNNING, Phase.HOMING)):
            self.disarm(fault, now)
        elif now > self._answer_due:
            self.disarm(self.interlocks.why_unanswered(self.phase is Phase.WAITING), now)

    def poll(self, now: float) -> float:
        """Do what is due, and say when next to be called."""
        if (time := self.interlocks.clock.time(now)) < self._time:  # /clock has jumped back
            self._pacer, self._ticked_at, self._pause_until = Pacer(self._task.period), time, 0.0
        self._time = time
        self.check(now)  # before the heartbeat, which vouches for it
        if self.phase is Phase.ARMING and self.interlocks.guarded:
            self._enter(Phase.WAITING)
        if self._pacer.tick(time, at_rest=self.phase is not Phase.RUNNING):
            seconds, self._ticked_at = time - self._ticked_at, time
            (self._step if self.phase is Phase.RUNNING else self._rest)(seconds, now)
        if self.episodes.budget_spent and self.phase not in (Phase.RUNNING, Phase.DONE):
            self.disarm("", now)
            self._enter(Phase.DONE)
        if self._acting and self._task.long_actions and now > self._asked_at + self._timeout / 4:
            self._asked_at = now
            self._out.ask_again()
        if now >= self.interlocks.watchdog.beat_due:
            self._beat(now)
        due = [self.interlocks.watchdog.beat_due, self._answer_due]
        due += [self.interlocks.sensors.stale_at(), self.interlocks.clock.stale_at] * self.armed
        # A simulator's clock wakes us by its messages.
        return min(due + [self._pacer.deadline] * (not self.interlocks.clock.simulated))

    def _rest(self, seconds: float, now: float) -> None:
        """A period has passed between episodes."""
        episodes, sensors = self.episodes, self.interlocks.sensors
        self._out.withdraw()
        if sensors.faults(now) or not seconds:
            episodes.forget()
            return
        first = episodes.rest(sensors.read(now), self._time, seconds, self.phase is Phase.HOMING)
        if hazard := episodes.hazard():
            self.disarm(hazard, now)
        elif self.phase is Phase.HOMING:
            self._home(now)
        elif self.phase is Phase.WAITING and episodes.known:
            if obstacle := self.obstacle():
                self.requested = False
            if self.interlocks.training:  # the new policy must have time to reach the controller
                self._pause()
            if not (self.requested or self._given.shadow) and episodes.away_from_home:
                self._enter(Phase.HOMING)
                self._home(now)
            elif obstacle or self._time < self._pause_until:
                self._answer_due = math.inf
            elif self.requested or self._given.shadow or episodes.ready(self._time):
                # The episode begins when this is answered; until then each period offers anew.
                self._ask(first, now, max(self._timeout, _FIRST_ANSWER_SECONDS))
            else:
                self._answer_due = math.inf

    def _home(self, now: float) -> None:
        patience = max(_HOMING_SECONDS, _HOMING_PERIODS * self._task.period)
        if self.requested or self.episodes.ready(self._time):
            self._out.stop()
            self._enter(Phase.WAITING)
        elif self._time > self._entered_at + patience:
            self.disarm(f"'home' has not made the robot ready in {patience:g} s", now)
        else:
            self._send(self.episodes.home_command(), now)

    def _step(self, seconds: float, now: float) -> None:
        """A period of an episode has passed."""
        episodes, locks, answered = self.episodes, self.interlocks, self._acting
        if not answered:
            self._send(self._task.stop, now)
        heard = locks.heard_command if self._given.shadow else None
        step = episodes.tick(locks.sensors.read(now), seconds, answered, heard)
        if step is not None and step.last:
            self._out.stop()
            self._out.ask(episodes.number, step)
            self._enter(Phase.WAITING)
            if hazard := episodes.hazard():
                self.disarm(hazard, now)
        elif hazard := episodes.hazard() or episodes.unknown_ground():
            self._abort(hazard, now, step)
        elif step is None:
            self._send(episodes.command, now)
        else:
            self._ask(step, now, self._timeout)

    def _abort(self, reason: str, now: float, reached: Step | None = None) -> None:
        """Disarm. An episode that a limit has ended gets a last state, and counts as failed."""
        running = self.phase is Phase.RUNNING
        self.disarm(reason, now)
        if running and reason.startswith("limit") and not self._given.shadow:
            seconds = self.interlocks.clock.time(now) - self._ticked_at
            last = self.episodes.fail(reached, self.interlocks.sensors.read(now), seconds)
            self._out.ask(self.episodes.number, last)

    def _ask(self, step: Step, now: float, patience: float) -> None:
        self.episodes.number += step.number == 0
        self._acting, self._asked_at = False, now
        self._answer_due = min(self._answer_due, now + patience)
        self._out.ask(self.episodes.number, step)

    def _send(self, command: Sequence[float], now: float) -> None:
        assert self.phase in (Phase.RUNNING, Phase.HOMING)
        if not all(map(math.isfinite, command)):
            self.disarm(f"the command is {list(command)}", now)
            return
        if self.interlocks.listeners.unsure:
            self.episodes.hold_stop()
            command = self._task.stop
        self._out.send(command)
        self.interlocks.frozen.commanded(command, self._time)

    def _beat(self, now: float) -> None:
        self._out.beat(self.interlocks.watchdog.beat(now))

    def _pause(self) -> None:
        self._pause_until = self._time + self._timeout + _PAUSE_PERIODS * self._task.period

    def _enter(self, phase: Phase) -> None:
        assert phase in _NEXT[self.phase], (self.phase, phase)
        if self.phase in (Phase.RUNNING, Phase.HOMING):
            self._pause()
            self.interlocks.frozen.stopped(self._time)
            self.episodes.halt()
        if phase is not Phase.RUNNING:
            self._out.withdraw()
        self.phase, self._entered_at = phase, self._time
        self._acting, self._answer_due = False, math.inf
