"""Whether samples can teach a task."""

from bagpilot.errors import BagpilotError
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task


def checked_samples(task: Task, samples: Samples, *, every_action: bool = True) -> Samples:
    """The samples with their commands; or an error, if they cannot teach this task."""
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
    samples = samples.for_task(task)
    counts = samples.action_counts(task) if every_action else {}
    if untried := [name for name, count in counts.items() if not count]:
        raise BagpilotError(
            f"action {', '.join(map(repr, untried))} was never tried in the data, so its value "
            "cannot be learned: record with every action, or remove it from the task"
        )
    return samples
