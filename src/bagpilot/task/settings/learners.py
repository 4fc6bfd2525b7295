"""The keys of the learners that fit linear action values."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from bagpilot.task.settings.base import NonNegative, listed
from bagpilot.task.settings.bases import AnyBasis
from bagpilot.task.settings.families import LearnerSettings

Discount = Annotated[float, Field(ge=0, le=1)]
Iterations = Annotated[int, Field(gt=0, le=10_000)]


class LspiSettings(LearnerSettings):
    """Least-squares policy iteration."""

    implementation = "bagpilot.learn.lspi:learn"

    basis: AnyBasis
    # Several discounts are stages: each starts from the policy of the one before.
    gamma: Annotated[list[Discount], BeforeValidator(listed), Field(min_length=1)] = [0.95]
    ridge: NonNegative = 1e-3
    iterations: Iterations = 20
    tolerance: NonNegative = 1e-6
    scale: bool = False
