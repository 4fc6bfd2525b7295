"""Recording the user's own controller as it is."""

import numpy as np

from bagpilot.errors import BagpilotError
from bagpilot.policy.agents import Agent
from bagpilot.policy.explorers.gentle import BaselineAgent
from bagpilot.task.settings.families import ExplorerSettings
from bagpilot.task.task import Task


def plain_baseline(task: Task, settings: ExplorerSettings, rng: np.random.Generator) -> Agent:
    if not task.baseline:
        raise BagpilotError("explore: the kind 'baseline' needs the task to have a `baseline`")
    return BaselineAgent(task)
