"""The keys of the learners that give a greedy policy."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from bagpilot.task.settings.base import NonNegative, listed
from bagpilot.task.settings.bases import AnyBasis
from bagpilot.task.settings.families import LearnerSettings

Discount = Annotated[float, Field(ge=0, le=1)]
Iterations = Annotated[int, Field(gt=0, le=10_000)]


class AutoSettings(LearnerSettings):
    """Every learner below, and a choice among them by rollouts in a fitted model."""

    implementation = "bagpilot.learn.auto.learner:learn"
    takes_commands = True


class SearchSettings(AutoSettings):
    """Cross-entropy search in a fitted model."""


class GradientSettings(AutoSettings):
    """Policy gradient in a fitted model."""


class ValueSettings(LearnerSettings):
    """What the learners that fit linear action values share."""

    takes_commands = True

    # Without one, several are scaled from the data, and `select` is implied.
    basis: AnyBasis | None = None
    # Choose among iterates and ridges by rollouts in a fitted model.
    select: bool = False
    # For LSPI, several discounts are stages: each starts from the policy of the one before.
    gamma: Annotated[list[Discount], BeforeValidator(listed), Field(min_length=1)] = [0.95]
    ridge: NonNegative = 1e-3
    tolerance: NonNegative = 1e-6


class LspiSettings(ValueSettings):
    """Least-squares policy iteration."""

    implementation = "bagpilot.learn.value_learners:lspi"

    iterations: Iterations = 20
    scale: bool = False


class FqiSettings(ValueSettings):
    """Linear fitted Q iteration, at the last of the discounts."""

    implementation = "bagpilot.learn.value_learners:fqi"

    sweeps: Annotated[int, Field(gt=0, le=2000)] = 100
