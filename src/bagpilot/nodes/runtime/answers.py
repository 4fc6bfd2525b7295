"""What an `action` message holds."""

from collections.abc import Mapping
from typing import NamedTuple

from bagpilot.samples.vectors import action_names
from bagpilot.task.actions import Action
from bagpilot.task.task import Task


class Answer(NamedTuple):
    """A controller's answer to a state. A message may leave out the flags."""

    action: Action
    exploring: bool = False
    finished: bool = False  # the episode is to end after this action
    poor: bool = False  # the verdict on the policy that chose it
    trial: bool = False  # one of the episodes by which a learner judges that policy

    @classmethod
    def of(cls, task: Task, named: Mapping[str, float]) -> "Answer":
        """Raises KeyError for a missing field, and BagpilotError for no action of the task."""
        chosen = [named[name] for name in action_names(task)[3:-1]]
        index, command = task.actions.checked(chosen[0] if task.actions.discrete else chosen)
        flags = (bool(named.get(flag)) for flag in cls._fields[1:])
        return cls(index if task.actions.discrete else command, *flags)


def answer_names(task: Task) -> tuple[str, ...]:
    return (*action_names(task), *Answer._fields[2:])
