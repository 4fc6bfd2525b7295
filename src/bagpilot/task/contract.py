"""What a policy or a recording must share with a task to be used with it."""

import math

from bagpilot.task.settings.base import Model
from bagpilot.task.task import Task


class Contract(Model):
    """The meaning of observations and actions. Topics and rewards are no part of it."""

    task: str
    period: float
    observations: list[str]
    definitions: dict[str, str]  # of the observations, and of what they are derived from
    actions: dict[str, list[float]]
    behaviour: str | None = None

    @classmethod
    def of(cls, task: Task) -> "Contract":
        return cls(
            task=task.name,
            period=task.period,
            observations=list(task.observation_names),
            definitions={
                name: task.definition(name) for name in task.inputs_of(task.observation_names)
            },
            actions=task.spec.actions,
            behaviour=task.spec.behaviour.kind if task.spec.behaviour else None,
        )

    def differences(self, task: Task, *, same_observations: bool = True) -> list[str]:
        """How `task` differs, each as "<what> is <ours> here, <theirs> in the task"."""
        other = Contract.of(task)
        pairs: list[tuple[str, object, object]] = [
            ("the actions are", list(self.actions.items()), list(other.actions.items())),
            ("the behaviour is", self.behaviour, other.behaviour),
        ]
        if not math.isclose(self.period, other.period, rel_tol=1e-9):
            pairs.append(("the period is", self.period, other.period))
        if same_observations:
            pairs.append(("the observations are", self.observations, other.observations))
        pairs += [
            (f"'{name}' is", f"'{meaning}'", f"'{other.definitions.get(name, meaning)}'")
            for name, meaning in self.definitions.items()
        ]
        return [
            f"{what} {_shown(ours)} here and {_shown(theirs)} in the task"
            for what, ours, theirs in pairs
            if ours != theirs
        ]


def _shown(value: object) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_shown, value))})"
    return f"{value[0]}: {value[1]}" if isinstance(value, tuple) else str(value)
