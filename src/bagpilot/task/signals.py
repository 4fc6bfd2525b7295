"""Derived signals: for one step of a robot, for one step of many, and along a recording."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bagpilot.arrays import Bools, Floats
from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.expressions import Expression, wrap
from bagpilot.task.settings.signals import SignalSpec

# Beyond this a number is a fault in a sensor or a log, and its square would swamp all others.
MAX_MAGNITUDE = 1e12

Columns = Mapping[str, Floats]


def stamp_key(name: str) -> str:
    """Beside a sensed signal's value, this key may hold its reading's own time, in seconds."""
    return f"{name}__stamp"


def command_key(index: int) -> str:
    """The key of one of the values that were sent to reach a state."""
    return f"command__{index}"


class Derivation:
    """Each derived signal as an expression, after those that it reads.

    Values hold the signals that are read, `duration` (0 in an episode's first state, where
    `prev.x` is x), and what `Task.action_values` gives. A signal with memory reads its own past.
    """

    def __init__(
        self,
        signals: Mapping[str, SignalSpec],
        command_names: Sequence[str],
        compile_checked: Callable[[str, str], Expression],
    ) -> None:
        self._signals, self._command_names = signals, command_names
        found = {}
        for name, signal in signals.items():
            if signal.expr:
                compile_checked(name, signal.expr)
            if signal.derived:
                found[name] = self._expression(name, "duration")
        reads = {
            name: sorted(e.names | (e.previous_names - (set() if signals[name].expr else {name})))
            for name, e in found.items()
        }
        try:
            order = list(TopologicalSorter(reads).static_order())
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise BagpilotError(f"signals are defined in a circle: {circle}") from None
        self.expressions = {name: found[name] for name in order if name in found}
        self._wrapped = [name for name, s in signals.items() if s.wrap and name not in found]
        # A difference is taken over the time between two readings, where that is known.
        self._stamped: dict[str, tuple[str, Expression]] = {}
        for name in found:
            read = [source for source in self.inputs_of([name]) if source not in found]
            if signals[name].difference and read:
                key = stamp_key(read[0])
                self._stamped[name] = key, self._expression(name, f"({key} - prev.{key})")

    def inputs_of(self, names: Iterable[str]) -> list[str]:
        """The named signals and all that they are derived from."""
        found = dict.fromkeys(names)
        pending = list(found)
        while pending:
            if expression := self.expressions.get(pending.pop()):
                reads = expression.names | expression.previous_names
                new = sorted(name for name in reads if name in self._signals and name not in found)
                found.update(dict.fromkeys(new))
                pending += new
        return list(found)

    def command_column(self, name: str) -> int:
        """Which of the command's values the `previous_action` signal `name` repeats."""
        column = self._signals[name].previous_action
        if column is True:
            return 0
        if column not in self._command_names:
            raise BagpilotError(f"{name}: {unknown('command column', column, self._command_names)}")
        return self._command_names.index(str(column))

    def step(self, values: dict[str, float], previous: Mapping[str, float] | None) -> None:
        """Add the derived signals to one state's values."""
        for name in self._wrapped:
            if math.isfinite(values[name]):
                values[name] = wrap(values[name])
        before = previous or values
        for name, expression in self.expressions.items():
            if name in self._stamped:
                expression = self._timed(name, values, before)
            values[name] = expression.scalar(values, before)

    def batch(self, now: Columns, previous: Columns | None, count: int) -> dict[str, Floats]:
        """One step of `count` robots, with every signal added that the given ones determine.

        Give no `previous` for first states.
        """
        values = self._with_wrapped(now)
        before = values if previous is None else previous
        for name, expression in self.expressions.items():
            own = {name} if previous is None else set()
            if (
                name not in values
                and expression.names <= values.keys()
                and expression.previous_names - own <= before.keys()
            ):
                values[name] = np.zeros(count)  # its own past, in a first state
                values[name] = expression.array(values, before, count)
        return values

    def series(self, read: Columns, first: Bools) -> dict[str, Floats]:
        """Every signal along a recording, a row a state; `first` marks where episodes begin."""
        values = self._with_wrapped(read)
        for name, expression in self.expressions.items():
            if name in self._stamped:
                expression = self._timed(name, values, values)
            reads = expression.previous_names - {name}
            before = {source: shifted(values[source], first) for source in reads}
            if name in expression.previous_names:
                values[name] = _recur(name, expression, values, before, len(first))
            else:
                values[name] = expression.array(values, before, len(first))
        return values

    def _with_wrapped(self, columns: Columns) -> dict[str, Floats]:
        values = dict(columns)
        for name in self._wrapped:
            if name in values:
                sound = np.abs(values[name]) <= MAX_MAGNITUDE  # wrapping must not hide a fault
                values[name] = np.where(sound, wrap(np.where(sound, values[name], 0)), values[name])
        return values

    def _timed(
        self, name: str, now: Mapping[str, object], before: Mapping[str, object]
    ) -> Expression:
        key, by_stamps = self._stamped[name]
        return by_stamps if key in now and key in before else self.expressions[name]

    def _expression(self, name: str, interval: str) -> Expression:
        text = self._text(name, interval)
        return Expression(f"wrap({text})" if self._signals[name].wrap else text)

    def _text(self, name: str, interval: str) -> str:
        signal = self._signals[name]
        if signal.previous_action:
            return command_key(self.command_column(name))
        if (source := signal.difference or signal.lowpass or signal.integral) is None:
            return signal.expr or repr(signal.value)
        if source not in self._signals:
            raise BagpilotError(f"{name}: {unknown('signal', source, self._signals)}")
        shortest = "wrap" if self._signals[source].wrap else ""
        if signal.lowpass:
            left = f"{shortest}(prev.{name} - {source}) * exp(-duration / {signal.seconds!r})"
            return f"{source} + {left} if duration else {source}"
        if signal.integral:
            total = f"prev.{name} + {source} * duration"
            if signal.limit:
                total = f"clip({total}, {-signal.limit!r}, {signal.limit!r})"
            return f"{total} if duration else 0"
        rate = f"{shortest}({source} - prev.{source}) / {interval}"
        if interval != "duration":  # with no newer reading, the rate stands
            rate = f"({rate} if {interval} > 0 else prev.{name})"
        return f"{rate} if duration else 0"


def shifted(column: NDArray[Any], first: Bools) -> NDArray[Any]:
    """`prev.x` along a recording."""
    return np.where(first, column, np.roll(column, 1))


def _recur(name: str, expression: Expression, now: Columns, before: Columns, count: int) -> Floats:
    """A signal that reads its own past, row by row."""
    present = {read: np.broadcast_to(now[read], count).tolist() for read in expression.names}
    past = {read: column.tolist() for read, column in before.items()}
    values, last = np.empty(count), 0.0
    for row in range(count):
        previous = {read: column[row] for read, column in past.items()}
        previous[name] = last
        state = {read: column[row] for read, column in present.items()}
        values[row] = last = expression.scalar(state, previous)
    return values
