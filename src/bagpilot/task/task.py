"""A checked task: its signals, its actions, and what it wants."""

import keyword
from collections.abc import Iterable
from typing import Any

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.actions import ActionSpace, CommandLimits
from bagpilot.task.control_law import ControlLaw
from bagpilot.task.expressions import RESERVED_NAMES, Expression
from bagpilot.task.mirror import Mirror
from bagpilot.task.outcome import Outcome
from bagpilot.task.settings.signals import SignalSpec
from bagpilot.task.signals import Derivation, command_key
from bagpilot.task.spec import TaskSpec

# What a `state` message holds before the signals.
STEP_FIELDS = ("run", "episode", "step", "action", "duration", "reward", "terminated", "truncated")


class Task:
    """The meaning of a task file. It has no state: see `Episode` for that."""

    def __init__(self, spec: TaskSpec) -> None:
        self.spec = spec
        self.name, self.period, self.max_steps = spec.name, spec.period, spec.max_steps
        self.max_age = spec.max_age or 2 * spec.period
        self._set_up_command()
        self.observation_names = tuple(spec.observation)
        self.provided = spec.behaviour.provides if spec.behaviour else ()
        # Observations first, as `state` carries them.
        self.signals: dict[str, SignalSpec] = {**spec.observation, **spec.signals}
        for name in self.provided:
            self.signals.setdefault(name, SignalSpec())
        # What is read from topics or columns: the robot's own signals, and the set points.
        self.inputs = {
            name: signal
            for name, signal in self.signals.items()
            if not signal.derived and name not in self.provided
        }
        self.sensed = {name: s for name, s in self.inputs.items() if not s.set_point}
        self.set_points = {name: s for name, s in self.inputs.items() if s.set_point}
        self.wrapped = tuple(name for name, signal in self.signals.items() if signal.wrap)
        # Expressions read the command by the names of its columns.
        self._command_columns = {
            name: index for index, name in enumerate(self.command_names) if name not in self.signals
        }
        self._check_names()
        self.derivation = Derivation(self.signals, self.command_names, self.expression)
        self.derived = self.derivation.expressions
        self.outcome = Outcome(spec, self.signals, self.expression)
        self.ready = None if spec.ready is None else self.expression("ready", spec.ready)
        self.baseline, self.home = self._control_law("baseline"), self._control_law("home")
        if self.home and not self.ready:
            raise BagpilotError("home: give 'ready' too, which says when the robot is home")
        self.mirror = self._mirror()
        read = {name for expression in self.derived.values() for name in expression.names}
        self._command_keys = self._command_columns | {
            key: index for index in range(self.actions.width) if (key := command_key(index)) in read
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Task, (self.spec,)

    def __repr__(self) -> str:
        return f"Task({self.name!r})"

    def action_values(self, action: Any, command: Any, duration: Any) -> dict[str, Any]:
        """What expressions can read of the step that led to a state.

        One step's index, values and seconds; or columns, with `command` as (width, rows).
        """
        values = {name: command[index] for name, index in self._command_keys.items()}
        values["action"], values["duration"] = action * 1.0, duration
        return values

    def inputs_of(self, names: Iterable[str]) -> list[str]:
        """The named signals and all that they are derived from."""
        return self.derivation.inputs_of(names)

    def expression(self, where: str, text: str, *also: str) -> Expression:
        """Compile the key `where`, which may read the task's signals, its command and `also`."""
        expression = Expression(text)
        readable = [*self.signals, *self._command_columns, "action", "duration"]
        for name in sorted((expression.names - set(also)) | expression.previous_names):
            if name not in readable:
                raise BagpilotError(f"{where}: {unknown('name', name, [*readable, *also])}")
        return expression

    def _set_up_command(self) -> None:
        command = self.spec.command
        space = self.actions = ActionSpace.of(self.spec.actions, command.range)
        self.action_names = space.names
        # Such a behaviour makes its own commands, which need not look like its actions.
        self.long_actions = bool(self.spec.behaviour) and space.discrete
        self.stop = tuple(command.stop or [0.0] * (len(command.fields) or space.width))
        width = len(self.stop) if self.long_actions else space.width
        for key in ("columns", "fields", "stop", "range", "slew"):
            given = len(getattr(command, key) or ())
            wanted = space.width if key == "columns" else width
            if given not in (0, wanted, 1 if key == "slew" else 0):
                what = "each action has" if space.discrete else "command.range has pairs for"
                raise BagpilotError(f"command.{key}: has {given} values, but {what} {wanted}")
        self.command_names = tuple(command.columns) or (
            ("command",) if space.width == 1 else tuple(f"command{i}" for i in range(space.width))
        )
        limits = self.command_limits = CommandLimits(
            width, self.period, command.range, command.slew
        )
        if (limits.low == limits.high).any():
            raise BagpilotError("command.range: each high must be above its low")
        for name, values in zip(space.names, space.table, strict=True):
            if not self.long_actions and ((values < limits.low) | (values > limits.high)).any():
                raise BagpilotError(f"actions: '{name}' lies outside command.range")
        # What counts as sent where no action was, as an action's values.
        self.rest = self.stop if len(self.stop) == space.width else (0.0,) * space.width
        # Whether an action's index is too little to tell what was sent.
        self.records_commands = not space.discrete or bool(command.slew and not self.long_actions)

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

    def _control_law(self, key: str) -> ControlLaw | None:
        if (texts := getattr(self.spec, key)) is None:
            return None
        if key == "baseline" and self.long_actions:
            raise BagpilotError("baseline: the behaviour makes this task's commands; remove one")
        return ControlLaw(key, [self.expression(key, text) for text in texts], self.stop)

    def _mirror(self) -> Mirror | None:
        if self.spec.mirror is None:
            return None
        repeated = {
            name: self.derivation.command_column(name)
            for name in self.observation_names
            if self.signals[name].previous_action
        }
        return Mirror.of(
            self.spec.mirror, self.observation_names, self.actions, self.command_names, repeated
        )
