"""What a learner returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bagpilot.policy.base import Policy

if TYPE_CHECKING:
    from bagpilot.assess.verdict import Assessment
    from bagpilot.model import Model


@dataclass
class Result:
    """A policy, and how the learner came to it."""

    policy: Policy
    iterations: int
    stopped: str  # "converged", "cycle" or "max_iterations"
    condition: float | None = None  # of the last linear system, where there was one
    changes: list[float] = field(default_factory=list)  # of the weights, relative, each iteration
    details: dict[str, Any] = field(default_factory=dict)  # JSON values, which `train` prints
    warnings: list[str] = field(default_factory=list)
    # If the learner fitted one, the verdict uses it too.
    model: "Model | None" = field(default=None, repr=False)
    assessment: "Assessment | None" = field(default=None, repr=False)  # `train` adds it

    @property
    def algorithm(self) -> str:
        return self.policy.info.algorithm

    def summary(self) -> dict[str, Any]:
        """All but the policy, as JSON values."""
        return {
            "algorithm": self.algorithm,
            "transitions": self.policy.info.provenance.get("transitions"),
            "iterations": self.iterations,
            "stopped": self.stopped,
            "condition": self.condition,
            **self.details,
            "warnings": self.warnings,
        }
