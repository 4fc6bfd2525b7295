"""`train`: check the samples, run a learner, and judge its policy."""

import time

from bagpilot.assess.wild_readings import without_wild_readings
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
    """Learn a policy from the samples alone. The same seed gives the same policy.

    The verdict is worked out when it is first read, or when the policy is saved.
    """
    settings = learner_settings(task, algorithm)
    if not settings.takes_commands and not task.actions.discrete:
        raise BagpilotError(
            f"the algorithm {settings.algorithm} needs a list of actions: give 'actions', or "
            "use auto or lspi"
        )
    used = without_wild_readings(task, checked_samples(task, samples, every_action=False))
    used = checked_samples(task, used if settings.takes_commands else used.with_actions())
    learn = settings.load()
    began = time.perf_counter()
    result: Result = learn(task, used, settings, seed, progress)
    result.details["seconds"] = round(time.perf_counter() - began, 4)
    result.details["dropped"] = used.dropped
    result.warnings += used.notes
    # A model may know better from the task's own expressions, and navigation needs no reward.
    if not used.rewards.any() and not result.model and not hasattr(result.policy, "review"):
        result.warnings.append(
            "every reward in the data is zero, so no action is better than another"
        )
    result.policy.note(
        seed=seed,
        learner=settings.model_dump(mode="json"),
        result=result.summary(),
        changes=result.changes,
        terminations=int(used.terminated.sum()),
    )
    result.judged_by = task, samples
    result.policy.defer_verdict(result.verdict_notes)
    return result
