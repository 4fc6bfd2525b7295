"""The algorithms `lspi` and `fqi`: as published over a given basis, or selected in a model."""

from collections.abc import Callable
from functools import partial

from bagpilot.learn.linear.fitted_q import learn as published_fqi
from bagpilot.learn.linear.lspi import learn as published_lspi
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.learners import ValueSettings
from bagpilot.task.task import Task


def _learn(
    published: Callable[..., Result],
    task: Task,
    samples: Samples,
    settings: ValueSettings,
    seed: int,
    progress: Progress,
) -> Result:
    if settings.basis is not None and not settings.select:
        return published(task, samples.with_actions(), settings, seed, progress)
    from bagpilot.learn.auto.learner import learn  # the model's libraries are slow to import

    return learn(task, samples, settings, seed, progress)


lspi = partial(_learn, published_lspi)
fqi = partial(_learn, published_fqi)
