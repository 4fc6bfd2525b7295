"""The keys of Q-learning."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from bagpilot.task.settings.base import Positive, listed
from bagpilot.task.settings.bases import AnyBasis
from bagpilot.task.settings.families import LearnerSettings
from bagpilot.task.settings.learners import Discount, Iterations


class QLearningSettings(LearnerSettings):
    """Linear Q-learning, replaying the samples."""

    implementation = "bagpilot.learn.linear.q_learning:learn"

    # By default, Gaussians placed on the data.
    basis: AnyBasis | None = None
    # Of a task's staged discounts, the last counts.
    gamma: Annotated[list[Discount], BeforeValidator(listed), Field(min_length=1)] = [0.95]
    # One pass is plain Q-learning. By default, as many as make about a million updates.
    passes: Iterations | None = None
    # The step size falls from the first to the last as 1 / t does.
    first_step: Positive = 0.5
    last_step: Positive = 0.01
    # Divide each step by the features' squared length, so that it suits any basis.
    normalise: bool = True
    shuffle: bool = True
