"""One episode of a task, step by step. Simulator and bridge both run this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.task.actions import NO_ACTION, Action
from bagpilot.task.behaviours.base import Behaviour, Signals
from bagpilot.task.outcome import share_on_track
from bagpilot.task.task import Task

__all__ = ["Behaviour", "Episode", "Signals", "Step"]


class Step(NamedTuple):
    """A state, and how it was reached. An episode's first has `NO_ACTION`."""

    number: int
    action: int  # an index; 0 for any real-valued command
    duration: float
    reward: float
    terminated: bool
    truncated: bool
    observation: list[float]
    values: dict[str, float]  # every signal, by name
    command: Sequence[float]  # as really sent; of an action of many periods, its own values

    @property
    def last(self) -> bool:
        return self.terminated or self.truncated


class Episode:
    """Reset it, begin an action, and tick it each period until it gives the next step."""

    def __init__(self, task: Task) -> None:
        self.task = task
        settings = task.spec.behaviour
        self.behaviour: Behaviour = settings.load()(task, settings) if settings else Behaviour(task)
        self.max_steps = task.max_steps
        # What to send to the robot until the next tick, within the command's range and slew.
        self.command: Sequence[float] = task.stop
        self._sent: Sequence[float] = task.stop  # in the period before
        self._on_track: list[float] = []  # each step's tracking errors
        self._action, self._action_command = NO_ACTION, task.rest
        self._elapsed = 0.0
        self._sensed: Signals = {}
        self._previous: Signals = {}
        self.step: Step

    def reset(self, signals: Signals, max_steps: int | None = None) -> Step:
        """Begin an episode from these signals, which are the task's `inputs`."""
        self.max_steps = max_steps or self.task.max_steps
        self._sensed, self._sent = signals, self.task.stop
        self._on_track.clear()
        self.hold_stop()
        self.behaviour.reset(signals)
        values = self.derive(signals, None)
        observation = [values[name] for name in self.task.observation_names]
        self.step = Step(0, NO_ACTION, 0.0, 0.0, False, False, observation, values, self.task.rest)
        return self.step

    def begin(self, action: Action) -> None:
        """Begin an action; raise if it is none of the task's."""
        self._action, self._action_command = self.task.actions.checked(action)
        self._elapsed = 0.0
        self.behaviour.begin(action, self._sensed)
        self._limit()

    def cut_short(self) -> None:
        """Truncate the episode at its next step."""
        self.max_steps = min(self.max_steps, self.step.number + 1)

    def hold_stop(self) -> None:
        """In place of an action, hold the stop command for one period."""
        self._action, self._action_command = NO_ACTION, self.task.rest
        self.command, self._elapsed = self.task.stop, 0.0

    def tick(self, signals: Signals, seconds: float) -> Step | None:
        """Take the signals sensed `seconds` after the last; give a step if the action is done.

        A world that has its own reward or end gives them as signals `reward` and `terminated`.
        """
        self._sensed, self._sent = signals, self.command
        self._elapsed += seconds
        if self._action != NO_ACTION:
            done = self.behaviour.tick(signals, self._elapsed)
            if self.task.long_actions or not done:
                self._limit()
            if not done:
                return None
        outcome, previous = self.task.outcome, self.step.values
        values = self.derive(signals, previous)
        ended = (
            outcome.terminated.scalar(values, previous)
            if outcome.terminated
            else values.get("terminated")
        )
        values["terminated"] = float(bool(ended))
        reward = (
            outcome.reward.scalar(values, previous) if outcome.reward else values.get("reward", 0.0)
        )
        for error in outcome.errors.values():
            self._on_track.append(error.scalar(values, previous))
        number = self.step.number + 1
        truncated = not ended and (number >= self.max_steps or bool(values.get("truncated")))
        observation = [values[name] for name in self.task.observation_names]
        self._previous = previous
        self.step = Step(
            number,
            self._action,
            self._elapsed,
            reward,
            bool(ended),
            truncated,
            observation,
            values,
            self._action_command,
        )
        return self.step

    def derive(self, signals: Signals, previous: Signals | None) -> dict[str, float]:
        """Every signal of the task, from those read. Changes nothing in the episode."""
        sent = self.task.action_values(self._action, self._action_command, self._elapsed)
        values = {**signals, **self.behaviour.provided, **sent}
        self.task.derivation.step(values, previous)
        return values

    def succeeded(self) -> bool:
        """Judge the episode, as if the last step had ended it."""
        step, outcome = self.step, self.task.outcome
        last = {**step.values, "step": step.number, "truncated": float(step.truncated)}
        errors = np.array(self._on_track).reshape(step.number, 1, len(outcome.errors))
        on_track = share_on_track(errors, outcome.tolerances)
        return bool(outcome.succeeded(self._previous, last, on_track)[0])

    def _limit(self) -> None:
        task, wanted = self.task, self.behaviour.command
        limits = task.command_limits
        self.command = wanted if limits.free else limits.apply(wanted, self._sent)
        if not task.long_actions:
            self._action_command = tuple(self.command)
