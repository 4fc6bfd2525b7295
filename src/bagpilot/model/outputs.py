"""Which signals a model predicts. The task derives the others from them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.task.expressions import wrap
from bagpilot.task.signals import Columns
from bagpilot.task.task import Task


@dataclass(frozen=True)
class Outputs:
    """The columns of a model's output: signals, and an angle for each cosine and sine pair."""

    plain: tuple[str, ...]
    circles: tuple[tuple[str, str], ...]
    wrapped: Bools  # (outputs,)
    missing: tuple[str, ...]  # signals that the task reads and the samples lack

    @classmethod
    def choose(cls, task: Task, left: Columns, reached: Columns) -> Outputs:
        """From the columns of the states that transitions left and reached."""
        names, missing = _predicted(task, set(left) & set(reached))
        circles = _circles(names, left, reached)
        plain = tuple(name for name in names if not any(name in pair for pair in circles))
        wrapped = [name in task.wrapped or _wraps(left[name], reached[name]) for name in plain]
        return cls(plain, circles, np.array(wrapped + [True] * len(circles), bool), missing)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.plain, *(f"atan2({sine}, {cosine})" for cosine, sine in self.circles))

    @property
    def signals(self) -> tuple[str, ...]:
        return (*self.plain, *(name for pair in self.circles for name in pair))

    def of(self, columns: Columns) -> Floats:
        """(rows, outputs)."""
        angles = [np.arctan2(columns[sine], columns[cosine]) for cosine, sine in self.circles]
        return np.column_stack([*(columns[name] for name in self.plain), *angles])

    def columns(self, outputs: Floats) -> dict[str, Floats]:
        """The signals that (rows, outputs) stand for."""
        columns = {}
        for name, column, wrapped in zip(self.plain, outputs.T, self.wrapped, strict=False):
            columns[name] = shortest(column) if wrapped else column
        for (cosine, sine), angle in zip(self.circles, outputs.T[len(self.plain) :], strict=True):
            columns[cosine], columns[sine] = np.cos(angle), np.sin(angle)
        return columns


def shortest(angles: Floats) -> Floats:
    """Within half a turn of zero. Rounding is many times as fast as a remainder."""
    return np.asarray(angles - 2 * np.pi * np.rint(angles / (2 * np.pi)))


def _predicted(task: Task, recorded: set[str]) -> tuple[list[str], tuple[str, ...]]:
    """The signals to predict, and those that can be neither predicted nor derived.

    A formula over sensors alone is predicted as it stands: `lean` is a better state than the
    quaternion behind it. One that reads a set point, the command or the past is derived.
    """
    chosen: list[str] = []

    def sources(name: str) -> list[str]:
        expression = task.derived[name]
        return sorted((expression.names | expression.previous_names) & task.signals.keys() - {name})

    def known(name: str, given: set[str]) -> bool:
        if name in given or name in task.set_points:
            return True
        return name in task.derived and all(known(source, given) for source in sources(name))

    def of_sensors_alone(name: str) -> bool:
        if name not in task.derived:
            return name not in task.set_points
        expression = task.derived[name]
        static = not expression.previous_names and expression.names <= task.signals.keys()
        return static and all(map(of_sensors_alone, sources(name)))

    def need(name: str) -> None:
        if known(name, set(chosen)):
            return
        divisible = name in task.derived and all(known(s, recorded) for s in sources(name))
        # Of `speed - wanted`, with `speed` predicted already, only `wanted` is news.
        told = [source in chosen for source in sources(name)] if divisible else []
        repeats = any(told) and told.count(False) == 1
        if divisible and (repeats or not (name in recorded and of_sensors_alone(name))):
            for source in sources(name):
                need(source)
        elif name in recorded:
            chosen.append(name)

    needed = dict.fromkeys([*task.observation_names, *task.outcome.reads, *task.spec.limits])
    for name in sorted(needed, key=lambda name: name in task.derived):
        need(name)
    for name in chosen[::-1]:  # one chosen early may follow from those chosen later
        if name in task.derived and known(name, set(chosen) - {name}):
            chosen.remove(name)
    order = list(task.signals)
    return sorted(chosen, key=order.index), tuple(
        name for name in needed if not known(name, set(chosen))
    )


def _circles(names: list[str], left: Columns, reached: Columns) -> tuple[tuple[str, str], ...]:
    """Pairs whose squares add up to one, in the order in which the angle follows its rate."""
    circles: list[tuple[str, str]] = []
    varying = [name for name in names if np.ptp(left[name]) > 0]
    for first, second in combinations(varying, 2):
        taken = {name for pair in circles for name in pair}
        if {first, second} & taken or np.abs(left[first] ** 2 + left[second] ** 2 - 1).max() > 1e-3:
            continue
        turn = left[first] * reached[second] - left[second] * reached[first]
        others = [reached[name] for name in varying if name not in (first, second)]
        agreement = [turn @ other / (np.linalg.norm(other) + 1e-300) for other in others]
        backward = max(agreement, key=abs, default=0) < 0
        circles.append((second, first) if backward else (first, second))
    return tuple(circles)


def _wraps(left: Floats, reached: Floats) -> bool:
    """An angle that the task does not declare: it jumps by a turn, and only between its ends."""
    jumps = np.abs(reached - left) > np.pi
    if not jumps.any() or max(np.abs(left).max(), np.abs(reached).max()) > np.pi + 1e-6:
        return False
    fills = min(left.max(), -left.min()) > np.pi - 0.1
    return bool(fills and np.abs(wrap(reached - left))[jumps].mean() < np.pi / 2)
