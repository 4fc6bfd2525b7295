"""PID loops and state feedback as a batch policy, with a set of gains for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.policy.base import Arrays, Policy, PolicyInfo
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.contract import Contract
from bagpilot.task.task import Task

Gains = Mapping[str, Any]  # by name: a number, or an array with one for each row


@dataclass(frozen=True)
class Loop:
    """Feedback from one observation. `gains` holds the first guess of each gain that it has.

    With error = set point - signal, it gives `p` * (`weight` * set point - signal), plus the
    integral of `i` * error, plus `d` times the rate of (`lead` * set point - signal) after a
    low-pass of `filter` seconds. The set point first passes a low-pass of `ease` seconds.
    """

    signal: str
    to: str | None = None
    gains: dict[str, float] = field(default_factory=dict)
    drives: Sequence[float] = (1,)  # its share in each of the command's values
    name: str = ""

    def key(self, gain: str) -> str:
        return f"{self.name or self.signal}.{gain}"


class Controller(BatchPolicy):
    """A hand-made controller, which is built from its gains and has no file."""

    kind = "reference"

    def __init__(self, task: Task, gains: Gains) -> None:
        self.task, self.gains = task, gains
        self.info = PolicyInfo(algorithm=self.kind, contract=Contract.of(task), data_range={})

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return dict(self.gains), {}

    @classmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> Policy:
        raise ValueError("a reference controller is not read from a file")


class Pid(Controller):
    """The sum of some loops and an `offset`. While the command is cut, integrals do not wind up."""

    def __init__(self, task: Task, gains: Gains, loops: Sequence[Loop]) -> None:
        super().__init__(task, gains)
        self._loops = [(loop, {g: gains[loop.key(g)] for g in loop.gains}) for loop in loops]

    def initial_memory(self, count: int) -> Floats:
        """Whether it has begun; then each loop's eased set point, filter and integral."""
        return np.zeros((count, 1 + 3 * len(self._loops)))

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Floats, Floats]:
        period, space = self.task.period, self.task.actions
        seen = dict(zip(self.task.observation_names, observations.T, strict=True))
        begun, memory = memory[:, 0] > 0, memory.copy()
        command = np.zeros((space.width, len(memory))) + self.gains.get("offset", 0)
        growths = []
        for index, (loop, gains) in enumerate(self._loops):
            eased, filtered, integral = memory.T[1 + 3 * index : 4 + 3 * index]
            signal, goal = seen[loop.signal], seen[loop.to] if loop.to else 0.0
            if "ease" in gains:
                before = np.where(begun, eased, signal)
                eased[:] = goal = goal + (before - goal) * np.exp(-period / gains["ease"])
            output = gains.get("p", 0) * (gains.get("weight", 1) * goal - signal) + integral
            if "d" in gains:
                value = gains.get("lead", 0) * goal - signal
                before = np.where(begun, filtered, value)
                filtered[:] = value + (before - value) * np.exp(-period / gains["filter"])
                output = output + gains["d"] * (filtered - before) / period
            command += np.multiply.outer(loop.drives, output)
            if "i" in gains:
                growths.append((loop, integral, gains["i"] * period * (goal - signal)))
        limited = space.nearest(command.T)
        for loop, integral, growth in growths:
            integral += growth * ((command.T - limited) @ loop.drives * growth <= 0)
        memory[:, 0] = 1
        return limited, memory
