"""The greedy policy of a value that is quadratic in a real-valued command."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.policy.base import Arrays, Policy, PolicyInfo
from bagpilot.policy.bases.features import Basis, Joined, Polynomial
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.actions import ActionSpace


class QuadraticForm:
    """Q(s, u) = a . basis(s) + u . B slopes(s) + u . H u, with u = (command - middle) / half.

    The weights are a, then B by rows, then the upper triangle of H. `slopes` is the basis, but a
    polynomial loses a degree, so that degree 2 is the full quadratic of state and command.
    """

    def __init__(self, basis: Basis, space: ActionSpace, middle: Floats, half: Floats) -> None:
        self.basis, self.slopes, self.width = basis, _one_degree_less(basis), space.width
        self.space, self.middle, self.half = space, middle, half
        self._pairs = np.triu_indices(self.width)
        self._curvature_from = basis.size + self.width * self.slopes.size
        self.size = self._curvature_from + len(self._pairs[0])

    @classmethod
    def over(cls, basis: Basis, space: ActionSpace, commands: Floats) -> "QuadraticForm":
        """The form in which these (rows, width) commands go from -1 to 1."""
        low, high = commands.min(axis=0), commands.max(axis=0)
        return cls(basis, space, (high + low) / 2, np.where(high > low, (high - low) / 2, 1))

    def features(self, observations: Floats, commands: Floats) -> Floats:
        """(rows, size), of commands in their own units."""
        by_command = self.command_features(self.slopes(observations), commands)
        return np.hstack([self.basis(observations), by_command])

    def command_features(self, slopes: Floats, commands: Floats) -> Floats:
        """The features after those of the basis."""
        scaled = (commands - self.middle) / self.half
        linear = (scaled[:, :, None] * slopes[:, None, :]).reshape(len(scaled), -1)
        return np.hstack([linear, scaled[:, self._pairs[0]] * scaled[:, self._pairs[1]]])

    def gains(self, weights: Floats) -> Floats | None:
        """(width, slopes): for `greedy`. None if Q has no maximum."""
        upper = np.zeros((self.width, self.width))
        upper[self._pairs] = weights[self._curvature_from :]
        hessian = upper + upper.T
        if not np.isfinite(weights).all() or np.linalg.eigvalsh(hessian).max() >= 0:
            return None
        linear = weights[self.basis.size : self._curvature_from].reshape(self.width, -1)
        return np.asarray(self.half[:, None] * np.linalg.solve(-hessian, linear))

    def greedy(self, gains: Floats, slopes: Floats) -> Floats:
        """The best command of each row, clipped to its range."""
        return self.space.nearest(self.middle + slopes @ gains.T)


class QuadraticPolicy(BatchPolicy):
    """The command of highest value, clipped to its range. It has no memory."""

    kind = "quadratic"
    format = 2

    def __init__(self, info: PolicyInfo, form: QuadraticForm, weights: Floats) -> None:
        self.info, self.form, self.weights = info, form, np.asarray(weights, float)
        if form.space.discrete or self.weights.shape != (self.form.size,):
            raise BagpilotError("the weights do not fit the basis and the command")
        if (gains := self.form.gains(self.weights)) is None:
            raise BagpilotError("the value is not concave in the command, so none is the best")
        self.gains = gains

    def values(self, observations: Floats, commands: Floats) -> Floats:
        """Q of each row."""
        return np.asarray(self.form.features(observations, commands) @ self.weights)

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Floats, Floats]:
        return self.form.greedy(self.gains, self.form.slopes(observations)), memory

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        arrays = {"weights": self.weights, "middle": self.form.middle, "half": self.form.half}
        return {"basis": self.form.basis.to_json()}, arrays

    @classmethod
    def from_parts(cls, info: PolicyInfo, settings: Mapping[str, Any], arrays: Arrays) -> Policy:
        with np.errstate(all="ignore"):
            basis, space = Basis.from_json(settings["basis"]), info.contract.action_space()
            form = QuadraticForm(basis, space, arrays["middle"], arrays["half"])
            policy = cls(info, form, arrays["weights"])
            policy.act([high for _, high in info.data_range.values()])  # the basis must fit them
        return policy


def _one_degree_less(basis: Basis) -> Basis:
    if isinstance(basis, Joined):
        return Joined([_one_degree_less(part) for part in basis.parts])
    if isinstance(basis, Polynomial) and basis.degree > 1:
        return Polynomial(basis.inputs.tolist(), basis.degree - 1, basis.centre, basis.scale)
    return basis
