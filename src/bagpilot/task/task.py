"""A checked task: what its signals are, and how observation, reward and termination follow."""

import keyword
from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.expressions import RESERVED_NAMES, Expression
from bagpilot.task.spec import SignalSpec, TaskSpec

# What a `state` message holds before the signals.
STEP_FIELDS = ("run", "episode", "step", "action", "duration", "reward", "terminated", "truncated")
NO_ACTION = -1


class Task:
    """The meaning of a task file. It has no state: see `Episode` for that."""

    def __init__(self, spec: TaskSpec) -> None:
        self.spec = spec
        self.name, self.period, self.max_steps = spec.name, spec.period, spec.max_steps
        self.max_age = spec.max_age or 2 * spec.period
        self.observation_names = tuple(spec.observation)
        self.action_names = tuple(spec.actions)
        self.commands = self._command_table()
        width = self.commands.shape[1]
        self.command_names = tuple(spec.command.columns) or (
            ("command",) if width == 1 else tuple(f"command{index}" for index in range(width))
        )
        self.stop = tuple(spec.command.stop or [0.0] * len(spec.command.fields or range(width)))
        self.provided = spec.behaviour.provides if spec.behaviour else ()
        # Observations first, as `state` carries them.
        self.signals: dict[str, SignalSpec] = {**spec.observation, **spec.signals}
        for name in self.provided:
            self.signals.setdefault(name, SignalSpec())
        self.sensed = {
            name: signal
            for name, signal in self.signals.items()
            if not signal.derived and name not in self.provided
        }
        self.wrapped = tuple(name for name, signal in self.signals.items() if signal.wrap)
        # Expressions read the command by the names of its columns.
        self._command_columns = {
            name: index for index, name in enumerate(self.command_names) if name not in self.signals
        }
        self._check_names()
        self.derived = self._derivations()
        self.terminated = self._expression("terminated", spec.terminated)
        self.reward = self._expression("reward", spec.reward, "terminated")
        self.success = self._expression("success", spec.success, "terminated", "truncated", "step")
        self.ready = self._expression("ready", spec.ready)
        self.mirror = self._mirror()

    def __reduce__(self) -> tuple[Any, ...]:
        return Task, (self.spec,)

    def __repr__(self) -> str:
        return f"Task({self.name!r})"

    def action_values(self, action: Any, duration: Any) -> dict[str, Any]:
        """What expressions can read of the action that led to a state: one step's, or columns."""
        table = self._commands_and_stop
        return {
            "action": action * 1.0,
            "duration": duration,
            **{name: table[action, index] for name, index in self._command_columns.items()},
        }

    def judge(
        self,
        left: Mapping[str, Floats],
        actions: Ints,
        reached: Mapping[str, Floats],
        durations: Any,
    ) -> tuple[Floats | None, Floats | None]:
        """Reward and termination of many steps; None for what the given columns cannot tell."""
        now = {**reached, **self.action_values(actions, durations)}
        for name, expression in self.derived.items():  # set points, and what follows from them
            if name not in now and not expression.previous_names and expression.names <= set(now):
                now[name] = expression.array(now, left, len(actions))
                if expression.names <= set(left):
                    left = {**left, name: expression.array(left, left, len(actions))}

        def compute(expression: Expression | None) -> Floats | None:
            if (
                expression
                and expression.names <= set(now)
                and expression.previous_names <= set(left)
            ):
                return expression.array(now, left, len(actions))
            return None

        terminated = compute(self.terminated)
        if terminated is not None:
            now["terminated"] = terminated = (terminated != 0) * 1.0
        elif self.terminated is None:
            now.setdefault("terminated", np.zeros(len(actions)))
        return compute(self.reward), terminated

    def definition(self, name: str) -> str:
        """What a signal means, wherever it is sensed."""
        if self.signals[name].value is not None:
            return "given"  # a set point is an input, as a sensed signal is
        if name in self.derived:
            return self.derived[name].canonical
        return "given, wrapped" if self.signals[name].wrap else "given"

    def inputs_of(self, names: Iterable[str]) -> list[str]:
        """The named signals and all that they are derived from."""
        found = dict.fromkeys(names)
        pending = list(found)
        while pending:
            if expression := self.derived.get(pending.pop()):
                reads = expression.names | expression.previous_names
                new = sorted(name for name in reads if name in self.signals and name not in found)
                found.update(dict.fromkeys(new))
                pending += new
        return list(found)

    @cached_property
    def _commands_and_stop(self) -> Floats:
        """The last row is what `NO_ACTION` indexes."""
        width = self.commands.shape[1]
        return np.vstack([self.commands, self.stop if len(self.stop) == width else np.zeros(width)])

    def _command_table(self) -> Floats:
        widths = {len(values) for values in self.spec.actions.values()}
        if len(widths) > 1:
            raise BagpilotError("actions: every action needs the same number of values")
        (width,) = widths
        # A behaviour makes its own commands, which need not look like its actions.
        for key in ("columns",) if self.spec.behaviour else ("columns", "fields", "stop"):
            given = getattr(self.spec.command, key)
            if given and len(given) != width:
                raise BagpilotError(
                    f"command.{key}: has {len(given)} values, but each action has {width}"
                )
        return np.array(list(self.spec.actions.values()), dtype=float)

    def _check_names(self) -> None:
        for name in self.signals:
            if name in self.spec.observation and name in self.spec.signals:
                raise BagpilotError(f"'{name}' is under both observation and signals; keep one")
            if name in STEP_FIELDS or name in RESERVED_NAMES or keyword.iskeyword(name):
                raise BagpilotError(f"'{name}' is a reserved word; give the signal another name")
            if not (name.isidentifier() and name.isascii()):
                raise BagpilotError(
                    f"'{name}' cannot name a signal: use letters, digits and _, and give a "
                    "log's own heading as 'column'"
                )
        for name in self.spec.limits:
            if name not in self.signals:
                raise BagpilotError(f"limits: {unknown('signal', name, self.signals)}")

    def _expression(self, where: str, text: str | None, *also: str) -> Expression | None:
        if text is None:
            return None
        expression = Expression(text)
        readable = [*self.signals, *self._command_columns, "action", "duration"]
        for name in sorted((expression.names - set(also)) | expression.previous_names):
            if name not in readable:
                raise BagpilotError(f"{where}: {unknown('name', name, [*readable, *also])}")
        return expression

    def _derivations(self) -> dict[str, Expression]:
        """Every derived signal as an expression, each after those that it reads."""
        found = {}
        for name, signal in self.signals.items():
            if signal.derived:
                text = self._derivation_text(name, signal)
                expression = self._expression(name, f"wrap({text})" if signal.wrap else text)
                assert expression is not None
                found[name] = expression
        # In an episode's first state `prev.x` is x itself, so x comes first there too.
        reads = {name: sorted(e.names | e.previous_names) for name, e in found.items()}
        try:
            order = list(TopologicalSorter(reads).static_order())
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise BagpilotError(f"signals are defined in a circle: {circle}") from None
        return {name: found[name] for name in order if name in found}

    def _derivation_text(self, name: str, signal: SignalSpec) -> str:
        if (source := signal.difference) is not None:
            if source not in self.signals:
                raise BagpilotError(f"{name}: {unknown('signal', source, self.signals)}")
            change = f"{source} - prev.{source}"
            change = f"wrap({change})" if source in self.wrapped else f"({change})"
            return f"{change} / duration if duration else 0"
        if signal.previous_action:
            column = self.previous_action_column(name)
            # Spelled by action, so that it means the same whatever a log calls the column.
            values = self._commands_and_stop[:, column].tolist()
            return _lookup([values[-1], *values[:-1]], NO_ACTION)
        return signal.expr or repr(signal.value)

    def previous_action_column(self, name: str) -> int:
        """Which of the command's values the signal `name` repeats."""
        column = self.signals[name].previous_action
        if column is True:
            return 0
        if column not in self.command_names:
            raise BagpilotError(f"{name}: {unknown('command column', column, self.command_names)}")
        return self.command_names.index(str(column))

    def _mirror(self) -> tuple[Floats, Ints] | None:
        """A sign for each observation, and each action's mirror image."""
        if self.spec.mirror is None:
            return None
        signs, images = np.ones(len(self.observation_names)), np.arange(len(self.action_names))
        for name in self.spec.mirror.negate:
            if name not in self.observation_names:
                raise BagpilotError(
                    f"mirror: {unknown('observation', name, self.observation_names)}"
                )
            signs[self.observation_names.index(name)] = -1
        swapped = [name for pair in self.spec.mirror.swap for name in pair]
        for name in swapped:
            if name not in self.action_names:
                raise BagpilotError(f"mirror: {unknown('action', name, self.action_names)}")
            if swapped.count(name) > 1:
                raise BagpilotError(f"mirror: action '{name}' is swapped twice")
        for pair in self.spec.mirror.swap:
            first, second = map(self.action_names.index, pair)
            images[first], images[second] = second, first
        for index, name in enumerate(self.observation_names):
            if self.signals[name].previous_action:
                values = self.commands[:, self.previous_action_column(name)]
                if np.array_equal(values[images], -values):
                    signs[index] = -1
                elif not np.array_equal(values[images], values):
                    raise BagpilotError(
                        f"mirror: '{name}' is the previous action, so swapped actions need "
                        "equal or opposite commands"
                    )
        return signs, images


def _lookup(values: list[float], first_action: int) -> str:
    """An expression that gives `values[action - first_action]`, by halving."""
    if len(set(values)) == 1:
        return repr(values[0])
    half = len(values) // 2
    low, high = _lookup(values[:half], first_action), _lookup(values[half:], first_action + half)
    return f"({low} if action < {first_action + half} else {high})"
