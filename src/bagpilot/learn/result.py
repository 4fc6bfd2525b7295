"""What a learner returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bagpilot.policy.base import Policy

if TYPE_CHECKING:
    from bagpilot.assess.verdict import Assessment
    from bagpilot.model import Model
    from bagpilot.samples.transitions import Samples
    from bagpilot.task.task import Task


@dataclass
class Result:
    """A policy, how the learner came to it, and the verdict on it."""

    policy: Policy
    iterations: int
    stopped: str  # "converged", "cycle" or "max_iterations"
    condition: float | None = None  # of the last linear system, where there was one
    changes: list[float] = field(default_factory=list)  # of the weights, relative, each iteration
    details: dict[str, Any] = field(default_factory=dict)  # JSON values, which `train` prints
    warnings: list[str] = field(default_factory=list)
    # If the learner fitted one, the verdict uses it too.
    model: Model | None = field(default=None, repr=False)
    judged_by: tuple[Task, Samples] | None = field(default=None, repr=False)  # `train` sets it

    @property
    def algorithm(self) -> str:
        return self.policy.info.algorithm

    @cached_property
    def assessment(self) -> Assessment:
        """Worked out on first use: it needs a model, which LSPI over a basis does not."""
        from bagpilot.assess.verdict import assess

        assert self.judged_by is not None
        task, samples = self.judged_by
        return assess(task, self.policy, samples, model=self.model)

    def verdict_notes(self) -> dict[str, Any]:
        return self.assessment.notes()

    def summary(self) -> dict[str, Any]:
        """All but the policy, as JSON values."""
        return {
            "algorithm": self.algorithm,
            "transitions": self.policy.info.provenance.get("transitions"),
            "iterations": self.iterations,
            "stopped": self.stopped,
            "condition": self.condition,
            **self.details,
            **(self.assessment.summary() if self.judged_by else {}),
            "warnings": self.warnings,
        }
