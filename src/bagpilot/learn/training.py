"""`train`: check the samples, then run the learner that the task or the caller names."""

import time

from bagpilot.errors import BagpilotError
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress, silent
from bagpilot.samples.checks import checked_samples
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
    if not settings.takes_commands:
        if not task.actions.discrete:
            raise BagpilotError(
                f"the algorithm {settings.algorithm} needs a list of actions: give 'actions', or "
                "use auto or lspi"
            )
        samples = samples.with_actions()
    samples = checked_samples(task, samples)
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
