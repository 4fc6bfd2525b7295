"""`train`: check the samples, then run the learner that the task or the caller names."""

import time

from bagpilot.errors import BagpilotError
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress, silent
from bagpilot.samples.transitions import Samples
from bagpilot.task.loading import learner_settings
from bagpilot.task.task import Task


def train(
    task: Task,
    samples: Samples,
    algorithm: str | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Result:
    """Learn a policy from the samples alone. The same seed gives the same policy."""
    settings = learner_settings(task, algorithm)
    check_samples(task, samples)
    learn = settings.load()
    began = time.perf_counter()
    result: Result = learn(task, samples, settings, seed, progress)
    result.details["seconds"] = round(time.perf_counter() - began, 4)
    result.warnings += samples.notes
    # A learner with a model may know better, from the task's own expressions.
    if not samples.rewards.any() and "verdict" not in result.details:
        result.warnings.append(
            "every reward in the data is zero, so no action is better than another"
        )
    result.policy.note(
        seed=seed,
        learner=settings.model_dump(mode="json"),
        result=result.summary(),
        changes=result.changes,
    )
    return result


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
