"""The policy that takes the action of highest linear value."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.agents import Agent
from bagpilot.policy.base import Arrays, Policy, PolicyInfo
from bagpilot.policy.bases.features import Basis
from bagpilot.policy.batch import BatchPolicy


class GreedyPolicy(BatchPolicy, Agent):
    """Q(s, a) = weights[a] . basis(s). A tie goes to the first action. It has no state."""

    kind = "greedy"

    def __init__(
        self, info: PolicyInfo, basis: Basis, weights: Floats, iterates: Sequence[Floats] = ()
    ) -> None:
        self.info, self.basis, self.weights = info, basis, np.asarray(weights, float)
        # The weights after each of the learner's iterations, for pictures of its progress.
        self.iterates = np.asarray(iterates, float).reshape(-1, *self.weights.shape)
        if self.weights.shape != (len(info.contract.actions), basis.size):
            raise BagpilotError(
                "the weights need a row for each action and a column for each feature"
            )

    def values(self, observations: Floats) -> Floats:
        """Q, with a row for each observation and a column for each action."""
        return np.asarray(self.basis(np.asarray(observations, float)) @ self.weights.T)

    def actions(self, observations: Floats) -> Ints:
        """The greedy action for each row."""
        return np.asarray(self.values(observations).argmax(axis=1))

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Ints, Floats]:
        return self.actions(observations), memory

    def act(self, observation: Sequence[float]) -> int:
        self.check_observation(observation)
        return int(self.weights.dot(self.basis(np.array([observation], float))[0]).argmax())

    def start(self) -> Agent:
        return self

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"basis": self.basis.to_json()}, {"weights": self.weights, "iterates": self.iterates}

    @classmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> Policy:
        with np.errstate(all="ignore"):
            policy = cls(
                info, Basis.from_json(settings["basis"]), arrays["weights"], arrays["iterates"]
            )
            policy.act([high for _, high in info.data_range.values()])  # the basis must fit them
        return policy
