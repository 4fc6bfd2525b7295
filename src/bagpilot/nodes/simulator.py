"""The simulator node: runs the task in its world, as the controller's actions come."""

import math
import sys
import time
from typing import Any

from bagpilot.nodes.runtime.answers import Answer
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.listener_gate import ListenerGate
from bagpilot.nodes.runtime.parameters import SimulatorParameters
from bagpilot.nodes.runtime.program import OK, WARN, Program, Status
from bagpilot.nodes.runtime.set_points import SteeredEpisode
from bagpilot.nodes.runtime.steps import StepChannel
from bagpilot.nodes.runtime.telemetry import Telemetry
from bagpilot.task.episode import Step
from bagpilot.worlds.simulation import Simulation

_REPEAT_SECONDS = 0.1
_TELEMETRY_SECONDS = 0.02  # at least, where simulated time runs free
_PATIENCE_SECONDS = 5.0  # before saying what it is waiting for


class Simulator(Program[SimulatorParameters]):
    """An episode begins when its first state is answered, in real time too."""

    name = "simulator"
    parameter_model = SimulatorParameters

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        self._simulation = Simulation(self.task, self.parameters.gui)
        self._simulation.episode = self._set_points = SteeredEpisode(node, self.task)
        self._channel = StepChannel(self, self._take_action)
        self._gate = ListenerGate(self, self._channel.run)
        self._realtime = self.parameters.mode == "realtime"
        self._period_ns = round(self.task.period * 1e9)
        self._time_ns = time.time_ns()
        self._episode = -1
        self._exploring, self._trial = True, False
        self._ended = self._ended_greedy = self._steps = self._missed = 0
        self._resting = self._said_done = False
        self._telemetry_due = self._repeat_due = self._published_at = 0.0
        self._training_seen_at = -math.inf
        self._step: Step
        self._action: Answer | None = None  # the answer to `_step`
        self._acting = False
        self._return = self._tick_due = 0.0
        self._next_episode()
        self._telemetry = Telemetry(node, self._simulation.world, self.parameters.clock)
        self.serve("reset", self._reset)

    def poll(self, now: float) -> float:
        if not self._resting and not self._acting:
            self._begin_action(now)
        paced = self._realtime or (self.parameters.pace and self._controlling)
        if self._acting and (not paced or now >= self._tick_due):
            # After a stall, carry on from now; a rush to catch up would starve the controller.
            self._tick_due = max(self._tick_due + self.task.period, now + self.task.period / 2)
            self._tick()
            if paced:
                self._telemetry_due = now
        if now >= self._telemetry_due:
            self._telemetry.publish(self._time_ns)
            self._set_points.discover(now)
            self._telemetry_due = now + max(_TELEMETRY_SECONDS, paced * 2 * self.task.period)
        if self._acting:
            return self._tick_due if paced else now
        if self._resting and not self._said_done and self._gate.settled():
            self._said_done = True
            self.reporter.send("done", steps=self._steps, missed=self._missed)
        if self._realtime and self._step.number and not self._resting:
            return self._tick_due
        if now >= self._repeat_due and not self._said_done:
            self._channel.repeat()
            self._repeat_due = now + _REPEAT_SECONDS
        return math.inf

    def status(self) -> Status:
        values = {
            "episode": self._episode,
            "steps": self._steps,
            "missed deadlines": self._missed,
            "late actions": self._channel.late,
        }
        now = time.monotonic()
        stalled = (
            not (self._resting or self._acting) and now > self._published_at + _PATIENCE_SECONDS
        )
        if self._gate.training:
            self._training_seen_at = now
        if not stalled:
            return Status(OK, "resting" if self._resting else self.parameters.mode, values)
        if now < self._training_seen_at + _PATIENCE_SECONDS:  # its policy has yet to arrive
            return Status(OK, "waiting while the learner trains", values)
        message = "waiting for a controller to answer on 'action'"
        if self._action is not None:
            message = "waiting for the learner (learner:=optional explores without one)"
        self.log.warning(message, throttle_duration_sec=30)
        return Status(WARN, message, values)

    def close(self) -> None:
        self._simulation.world.close()

    @property
    def _controlling(self) -> bool:
        """Whether the episode is for the user to watch, and not for the learner."""
        return not (self._exploring or self._trial)

    def _take_action(self, answer: Answer) -> None:
        self._trial = answer.trial
        if self._step.number == 0 and answer.exploring != self._exploring:
            self._exploring = answer.exploring
            if self.task.spec.explore.start or self.task.spec.explore.max_steps:
                self._next_episode()  # this one was set up for the other purpose
                return
        self._action = answer
        self.poll(time.monotonic())  # in lockstep, every moment here is one of each step

    def _begin_action(self, now: float) -> None:
        first, action = self._step.number == 0, self._action
        if self._realtime and not first:
            if action is None and now >= self._tick_due:
                self._missed += 1
                self._channel.withdraw()
                self._simulation.episode.hold_stop()
                self._acting = True
        elif action is not None:
            wanted = self.parameters.learner
            required = wanted == "required" or (wanted == "exploring" and not self._controlling)
            if self._gate.holds(required, first and not self._realtime):
                return
        if action is not None:
            self._simulation.episode.begin(action.action)
            if action.finished:
                self._simulation.episode.cut_short()
            self._acting = True
            if first:
                self._tick_due = now + self.task.period

    def _tick(self) -> None:
        limited = self.parameters.episodes or self.parameters.greedy_episodes
        if self._set_points.steered and self._controlling and not limited:
            # No time limit takes it from its driver.
            self._simulation.episode.max_steps = sys.maxsize
        step = self._simulation.tick()
        self._time_ns += self._period_ns
        if step is None:
            return
        self._steps += 1
        self._return += step.reward
        self._publish(step)
        if step.last:
            self._end_episode(step)
        elif step.number % 500 == 0:
            self.reporter.send("steps", exploring=self._exploring, steps=step.number)

    def _end_episode(self, step: Step) -> None:
        success = self._simulation.episode.succeeded()
        self.reporter.send(
            "episode",
            exploring=self._exploring,
            trial=self._trial,
            steps=step.number,
            total_reward=self._return,
            success=success,
        )
        self._ended += 1
        if self._controlling:
            self._ended_greedy += 1
            outcome = "succeeded" if success else "failed"
            self.log.info(f"the policy {outcome}: {step.number} steps", throttle_duration_sec=1)
        limits = (
            (self.parameters.episodes, self._ended),
            (self.parameters.greedy_episodes, self._ended_greedy),
        )
        self._resting = any(0 < limit <= count for limit, count in limits)
        if not self._resting:
            self._next_episode()

    def _next_episode(self) -> None:
        self._episode += 1
        self._return = self._tick_due = 0.0
        self._time_ns += self._period_ns
        self._publish(self._simulation.reset(self.parameters.seed, self._episode, self._exploring))

    def _publish(self, step: Step) -> None:
        self._channel.publish(self._time_ns, self._episode, step)
        self._gate.sent(self._episode, step.number)
        self._step, self._acting = step, False
        self._action = None
        self._published_at = time.monotonic()
        self._repeat_due = self._published_at + _REPEAT_SECONDS

    def _reset(self) -> str:
        self._resting = self._said_done = False
        self._next_episode()
        return f"episode {self._episode} begins"
