"""Differential equations as a world, for one robot's numbers or for arrays of many."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bagpilot.task.settings.base import Positive
from bagpilot.task.settings.families import WorldSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import World
from plants import equations


class EquationSettings(WorldSettings):
    """`system` names a function of equations.py."""

    implementation = "plants.world:EquationWorld"

    system: str
    time_step: Positive


class EquationWorld(World):
    """Integrates by the midpoint rule. A state is sensed, and started, under its own name."""

    def __init__(self, task: Task, settings: EquationSettings, gui: bool = False) -> None:
        super().__init__(task, settings, gui)
        self._rates: Callable[..., Any] = getattr(equations, settings.system)
        self._outputs = getattr(equations, f"{settings.system}_outputs", None)
        self._step = settings.time_step
        self.start_names = list(inspect.signature(self._rates).parameters)[: -len(task.stop)]

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        self._state = [start.get(name, 0.0) for name in self.start_names]

    def advance(self, command: Sequence[float], seconds: float) -> None:
        steps = max(1, math.ceil(seconds / self._step - 1e-6))
        span, state = seconds / steps, self._state
        for _ in range(steps):
            middle = _moved(state, self._rates(*state, *command), span / 2)
            state = _moved(state, self._rates(*middle, *command), span)
        self._state = state

    def signals(self) -> dict[str, float]:
        values = dict(zip(self.start_names, self._state, strict=True))
        values |= self._outputs(**values) if self._outputs else {}
        return {name: values[name] for name in self.task.inputs if name in values}


def _moved(state: list[Any], rates: Sequence[Any], seconds: float) -> list[Any]:
    moved = [value + seconds * rate for value, rate in zip(state, rates, strict=False)]
    return moved + state[len(rates) :]
