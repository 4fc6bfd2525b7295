"""Whether samples can teach a task."""

from bagpilot.errors import BagpilotError
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task


def check_samples(task: Task, samples: Samples, *, every_action: bool = True) -> None:
    """Refuse samples that cannot teach this task."""
    if not len(samples):
        causes = ", ".join(f"{count} for {cause}" for cause, count in samples.dropped.items())
        raise BagpilotError(
            "there are no transitions to learn from" + (f" (dropped: {causes})" if causes else "")
        )
    if (width := samples.observations.shape[1]) != len(task.observation_names):
        raise BagpilotError(
            f"the samples have {width} observations, but task {task.name} has "
            f"{len(task.observation_names)}: {', '.join(task.observation_names)}"
        )
    if (highest := samples.actions.max()) >= len(task.action_names):
        raise BagpilotError(
            f"the samples hold action {highest}, but task {task.name} has only "
            f"0 to {len(task.action_names) - 1}"
        )
    untried = [name for name, count in samples.action_counts(task).items() if not count]
    if untried and every_action:
        raise BagpilotError(
            f"action {', '.join(map(repr, untried))} was never tried in the data, so its value "
            "cannot be learned: record with every action, or remove it from the task"
        )
