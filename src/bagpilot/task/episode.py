"""One episode of a task, step by step. Simulator and bridge both run this."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bagpilot.errors import BagpilotError
from bagpilot.task.expressions import wrap
from bagpilot.task.task import NO_ACTION, Task

Signals = Mapping[str, float]


class Step(NamedTuple):
    """A state, and how it was reached. An episode's first has `NO_ACTION`."""

    number: int
    action: int
    duration: float
    reward: float
    terminated: bool
    truncated: bool
    observation: list[float]
    values: dict[str, float]  # every signal, by name

    @property
    def last(self) -> bool:
        return self.terminated or self.truncated


class Behaviour:
    """Turns an action into commands, and says when it is done: here, after one period.

    A subclass adds what an expression cannot say. It sees sensed signals only, so that it runs
    on a robot as it does in a world.
    """

    def __init__(self, task: Task, settings: Any = None) -> None:
        self._commands = [*map(tuple, task.commands.tolist())]
        self.command: Sequence[float] = task.stop
        # The values of the signals that the settings' `provides` names.
        self.provided: dict[str, float] = {}

    def reset(self, signals: Signals) -> None:
        """Begin an episode."""

    def begin(self, action: int, signals: Signals) -> None:
        """Set `command` for the action's first period."""
        self.command = self._commands[action]

    def tick(self, signals: Signals, elapsed: float) -> bool:
        """A period has passed: say whether the action is done, or set the next `command`."""
        return True


class Episode:
    """Reset it, begin an action, and tick it each period until it gives the next step."""

    def __init__(self, task: Task) -> None:
        self.task = task
        settings = task.spec.behaviour
        self.behaviour: Behaviour = settings.load()(task, settings) if settings else Behaviour(task)
        self.max_steps = task.max_steps
        self._wrapped = [name for name in task.wrapped if name not in task.derived]
        self._derived = [(name, expression.scalar) for name, expression in task.derived.items()]
        self._action_values = {
            action: {name: float(value) for name, value in task.action_values(action, 0).items()}
            for action in range(NO_ACTION, len(task.action_names))
        }
        self._action = NO_ACTION
        self._elapsed = 0.0
        self._sensed: Signals = {}
        self._previous: Signals = {}
        self.step: Step

    @property
    def command(self) -> Sequence[float]:
        """What to send to the robot until the next tick."""
        return self.task.stop if self._action == NO_ACTION else self.behaviour.command

    def reset(self, signals: Signals, max_steps: int | None = None) -> Step:
        """Begin an episode from these sensed signals."""
        self.max_steps = max_steps or self.task.max_steps
        self._action, self._elapsed, self._sensed = NO_ACTION, 0.0, signals
        self.behaviour.reset(signals)
        values = self.derive(signals, None)
        observation = [values[name] for name in self.task.observation_names]
        self.step = Step(0, NO_ACTION, 0.0, 0.0, False, False, observation, values)
        return self.step

    def begin(self, action: int) -> None:
        """Begin an action. `NO_ACTION` holds the stop command for one period."""
        if action not in self._action_values:
            raise BagpilotError(
                f"action {action} is none of 0 to {len(self.task.action_names) - 1}"
            )
        self._action, self._elapsed = action, 0.0
        if action != NO_ACTION:
            self.behaviour.begin(action, self._sensed)

    def tick(self, signals: Signals, seconds: float) -> Step | None:
        """Take the signals sensed `seconds` after the last; give a step if the action is done.

        A world that has its own reward or end gives them as signals `reward` and `terminated`.
        """
        self._sensed = signals
        self._elapsed += seconds
        if self._action != NO_ACTION and not self.behaviour.tick(signals, self._elapsed):
            return None
        task, previous = self.task, self.step.values
        values = self.derive(signals, previous)
        ended = (
            task.terminated.scalar(values, previous)
            if task.terminated
            else values.get("terminated")
        )
        values["terminated"] = float(bool(ended))
        reward = task.reward.scalar(values, previous) if task.reward else values.get("reward", 0.0)
        number = self.step.number + 1
        truncated = not ended and (number >= self.max_steps or bool(values.get("truncated")))
        observation = [values[name] for name in task.observation_names]
        self._previous = previous
        self.step = Step(
            number, self._action, self._elapsed, reward, bool(ended), truncated, observation, values
        )
        return self.step

    def derive(self, signals: Signals, previous: Signals | None) -> dict[str, float]:
        """Every signal of the task, from those sensed. Changes nothing in the episode."""
        values = {**signals, **self.behaviour.provided, **self._action_values[self._action]}
        values["duration"] = self._elapsed
        for name in self._wrapped:
            if math.isfinite(values[name]):
                values[name] = wrap(values[name])
        for name, compute in self._derived:
            values[name] = compute(values, previous or values)
        return values

    def succeeded(self) -> bool:
        """Judge the last step: by `success`, or else by having lasted to the time limit."""
        step = self.step
        if self.task.success is None:
            return step.truncated
        values = {**step.values, "step": step.number, "truncated": float(step.truncated)}
        return bool(self.task.success.scalar(values, self._previous))
