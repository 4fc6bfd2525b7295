"""What a policy or a recording must share with a task to be used with it."""

import math
import re
from typing import Any

from bagpilot.task.actions import NO_ACTION, ActionSpace, CommandLimits
from bagpilot.task.expressions import Expression
from bagpilot.task.settings.base import Model
from bagpilot.task.task import Task


class Contract(Model):
    """The meaning of observations and actions. Topics and rewards are no part of it."""

    task: str
    period: float
    observations: list[str]
    definitions: dict[str, str]  # of the observations, and of what they are derived from
    actions: dict[str, list[float]]  # none where the command is real-valued
    behaviour: str | None = None
    # From format 2 on:
    range: list[tuple[float, float]] | None = None
    slew: list[float] | None = None
    stop: list[float] | None = None  # unless it is zeros

    @classmethod
    def of(cls, task: Task) -> "Contract":
        return cls(
            task=task.name,
            period=task.period,
            observations=list(task.observation_names),
            definitions={
                name: _definition(task, name) for name in task.inputs_of(task.observation_names)
            },
            actions=task.spec.actions or {},
            behaviour=task.spec.behaviour.kind if task.spec.behaviour else None,
            range=None if task.actions.discrete else task.spec.command.range,
            slew=task.spec.command.slew,
            stop=list(task.rest) if any(task.rest) else None,
        )

    @property
    def format(self) -> int:
        """The earliest format of bags and policies that can hold it."""
        return 2 if self.range or self.slew or self.stop else 1

    def stored(self) -> dict[str, Any]:
        """As JSON values, without the keys that its format lacks."""
        later = {"range", "slew", "stop"} if self.format == 1 else set()
        return self.model_dump(mode="json", exclude=later)

    def action_space(self) -> ActionSpace:
        return ActionSpace.of(self.actions, self.range)

    def command_limits(self) -> CommandLimits:
        return CommandLimits(self.action_space().width, self.period, self.range, self.slew)

    def differences(self, task: Task, *, of_recording: bool = False) -> list[str]:
        """How `task` differs, each as "<what> is <ours> here, <theirs> in the task".

        A recording holds signals and commands, so it may serve other observations and actions.
        """
        other = Contract.of(task)
        pairs: list[tuple[str, object, object]] = [
            ("the behaviour is", self.behaviour, other.behaviour)
        ]
        definitions = dict(self.definitions)
        if of_recording:
            for name, signal in task.signals.items():
                if signal.previous_action and self._repeats_command(name):
                    del definitions[name]
            width = self.action_space().width
            pairs.append(("the number of the command's values is", width, task.actions.width))
        else:
            pairs.append(("the observations are", self.observations, other.observations))
            if not self.actions and not other.actions:
                pairs.append(("command.range is", str(self.range), str(other.range)))
        by_index = any("action" in _reads(meaning) for meaning in definitions.values())
        if not of_recording or task.long_actions or by_index:
            pairs.insert(0, ("the actions are", self._listed(), other._listed()))
        if not math.isclose(self.period, other.period, rel_tol=1e-9):
            pairs.append(("the period is", self.period, other.period))
        pairs += [
            (f"'{name}' is", f"'{meaning}'", f"'{other.definitions.get(name, meaning)}'")
            for name, meaning in definitions.items()
        ]
        return [
            f"{what} {_shown(ours)} here and {_shown(theirs)} in the task"
            for what, ours, theirs in pairs
            if ours != theirs
        ]

    def _listed(self) -> object:
        return list(self.actions.items()) or "real-valued"

    def _repeats_command(self, name: str) -> bool:
        reads = _reads(self.definitions.get(name, ""))
        return bool(reads) and all(n == "action" or n.startswith("command__") for n in reads)


def _reads(definition: str) -> set[str]:
    return set(re.findall(r"\b[a-z_]\w*", definition)) - {"if", "else"}


def _definition(task: Task, name: str) -> str:
    """What a signal means, wherever it is read."""
    signal = task.signals[name]
    if signal.value is not None:
        return "given"  # it may be changed, as a sensed signal does
    if signal.previous_action and task.actions.discrete:
        # By the action's index, as format 1 has it.
        column = task.derivation.command_column(name)
        text = _lookup([task.rest[column], *task.actions.table[:, column].tolist()], NO_ACTION)
        return Expression(f"wrap({text})" if signal.wrap else text).canonical
    if name in task.derived:
        return task.derived[name].canonical
    return "given, wrapped" if signal.wrap else "given"


def _lookup(values: list[float], first_action: int) -> str:
    """An expression that gives `values[action - first_action]`, by halving."""
    if len(set(values)) == 1:
        return repr(values[0])
    half = len(values) // 2
    low, high = _lookup(values[:half], first_action), _lookup(values[half:], first_action + half)
    return f"({low} if action < {first_action + half} else {high})"


def _shown(value: object) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_shown, value))})"
    return f"{value[0]}: {value[1]}" if isinstance(value, tuple) else str(value)
