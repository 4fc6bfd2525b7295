"""Proposers hand in policies, and the objective chooses among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.goal import Goal
from bagpilot.learn.auto.objective import Objective, Scores
from bagpilot.model import Model
from bagpilot.parallel import Progress
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.signals import MAX_MAGNITUDE


@dataclass(frozen=True)
class Proposal:
    """A policy, and how its learner came to it: see `Result`."""

    name: str
    policy: BatchPolicy
    stopped: str = "max_iterations"
    changes: Sequence[float] = ()
    condition: float | None = None


@dataclass(frozen=True)
class Candidate:
    """A proposal that has run the final episodes."""

    proposal: Proposal
    result: Scores

    @property
    def policy(self) -> BatchPolicy:
        return self.proposal.policy

    @property
    def success(self) -> float:
        return float(self.result.succeeded.mean())

    @property
    def score(self) -> float:
        return float(self.result.scores.mean())

    def beats(self, other: "Candidate") -> bool:
        """By more than chance would: a tie goes to the earlier candidate, which is simpler."""
        lead = self.result.scores - other.result.scores
        return bool(lead.mean() > 0.5 * lead.std() / np.sqrt(lead.size))

    def summary(self) -> dict[str, Any]:
        rollouts = self.result.rollouts
        return {
            "name": self.proposal.name,
            "success": round(self.success, 3),
            "steps": round(float(rollouts.steps.mean()), 1),
            "return": _brief(rollouts.returns),
            "travel": _brief(rollouts.travel),
            "score": round(self.score, 3),
        }


class Selection:
    """What a proposer may use, and the best candidate so far."""

    def __init__(self, model: Model, info: PolicyInfo, seed: int, progress: Progress) -> None:
        self.model, self.task, self.samples = model, model.task, model.samples
        self.info, self.progress, self._seed = info, progress, seed
        self.rng = np.random.default_rng([seed, 1])
        self.goal = Goal.of(model, self.rng)
        self.objective = Objective(model, self.goal)
        self.screening_horizon = min(model.horizon, constants.SCREENING_HORIZON)
        self.candidates: list[Candidate] = []
        self.best: Candidate | None = None
        self.concluded = False  # set by a proposer after which no other has a chance

    @property
    def settled(self) -> bool:
        """Whether another kind of policy has little left to gain."""
        if self.best is None:
            return False
        result = self.best.result
        near = np.mean(result.near > 0.5) >= constants.MOSTLY
        works = near or self.best.success >= constants.RELIABLE
        return bool(works and np.median(result.shortfall) < constants.SMALL_SHORTFALL)

    @property
    def visited(self) -> Floats:
        """Observations that the best candidate passes through; before there is one, recorded."""
        visited = self.best.result.rollouts.visited if self.best else self.samples.observations
        return visited[(np.abs(visited) <= MAX_MAGNITUDE).all(axis=1)]  # a model may run away

    def enter(self, proposals: Sequence[Proposal]) -> Candidate | None:
        """Screen the proposals, and run the best of them through everyone's final episodes."""
        if not proposals:
            return None
        chosen = proposals[0]
        if len(proposals) > 1:
            policies = [proposal.policy for proposal in proposals]
            screened = self.objective(
                policies, constants.SCREENING_EPISODES, self.screening_horizon, self._stream(2)
            )
            chosen = proposals[int(screened.scores.mean(axis=0).argmax())]
        horizon = min(self.model.horizon, constants.FINAL_HORIZON)
        result = self.objective(chosen.policy, constants.FINAL_EPISODES, horizon, self._stream(3))
        self.candidates.append(candidate := Candidate(chosen, result))
        if self.best is None or candidate.beats(self.best):
            self.best = candidate
        return candidate

    def _stream(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, number])


Proposer = Callable[[Selection, int], None]
"""Enters policies, within a budget of steps: simulated robots times periods."""


def _brief(values: Floats) -> float:
    return float(f"{np.nan_to_num(values.mean()):.4g}")
