"""LSTDQ's system for a real-valued command, with Q quadratic in it. See docs/mathematics.md."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.learn.linear.lstdq import BLOCK_FEATURES, CACHE_BYTES, MAX_WEIGHTS
from bagpilot.learn.linear.system import System
from bagpilot.policy.quadratic import QuadraticForm
from bagpilot.samples.transitions import Samples

_STAGES = 9
_FIRST_DISCOUNT = 0.3


def rising_discounts(gamma: float) -> list[float]:
    """Stages up to `gamma`, each with a horizon longer by one factor.

    The value of a policy that lets the plant run away is finite only over a short horizon. Beyond
    it, LSTDQ still gives an answer, and policy iteration can settle on that.
    """
    if gamma <= _FIRST_DISCOUNT:
        return [gamma]
    left = np.geomspace(1 - _FIRST_DISCOUNT, max(1 - gamma, 1e-3), _STAGES)
    return [*(1 - left[:-1]).tolist(), gamma]


class QuadraticLstdq:
    """As `Lstdq`, for `lspi`. It starts at the policy that holds the form's middle command.

    `emphasis` weighs each sample. Only the next command's features change with the policy.
    """

    def __init__(
        self, samples: Samples, form: QuadraticForm, emphasis: Floats | None = None
    ) -> None:
        if form.size > MAX_WEIGHTS:
            raise BagpilotError(
                f"{form.size} weights are over the limit of {MAX_WEIGHTS}: use a smaller basis"
            )
        self.samples, self.form, self.shape = samples, form, (form.size,)
        self._emphasis = np.ones(len(samples)) if emphasis is None else emphasis
        length = max(BLOCK_FEATURES // form.size, 2 * form.size)
        self._blocks = [slice(at, at + length) for at in range(0, len(samples), length)]
        self._cache: list[tuple[Floats, Floats]] = []
        self._gram, self._cross = np.zeros((2, form.size, form.size))
        self._vector, self._followed = np.zeros((2, form.size))
        for rows in self._blocks:
            left = form.features(samples.observations[rows], samples.commands[rows])
            weighted = left * self._emphasis[rows, None]
            self._gram += weighted.T @ left
            self._vector += samples.rewards[rows] @ weighted
            continuing, slopes = self._continuing(rows, left)
            reached = form.basis(samples.next_observations[rows])
            self._cross[:, : form.basis.size] += continuing.T @ reached
            if 8 * (form.size + form.slopes.size) * rows.stop <= CACHE_BYTES:
                self._cache.append((continuing, slopes))

    def follow(self, weights: Floats) -> None:
        """Change to the greedy policy of `weights`; where they have none, keep the last."""
        form, self._followed = self.form, weights
        gains = form.gains(weights)
        if gains is None:
            return
        cross = self._cross[:, form.basis.size :]
        cross[:] = 0
        for index, rows in enumerate(self._blocks):
            if index < len(self._cache):
                continuing, slopes = self._cache[index]
            else:
                left = form.features(self.samples.observations[rows], self.samples.commands[rows])
                continuing, slopes = self._continuing(rows, left)
            cross += continuing.T @ form.command_features(slopes, form.greedy(gains, slopes))

    def system(self, gamma: float, ridge: float = 0.0, scale: bool = False) -> System:
        """The system whose solution is the value of the policy followed.

        The ridge pulls toward the weights followed, not toward zero: the gains are ratios of
        weights, which it would otherwise bias for good.
        """
        squares = self._gram.diagonal() / self._emphasis.sum()
        squares = np.where(scale & (squares > 0), squares, 1.0)
        vector = self._vector + ridge * squares * self._followed
        return System(self._gram - gamma * self._cross, vector, ridge, np.sqrt(squares))

    def _continuing(self, rows: slice, left: Floats) -> tuple[Floats, Floats]:
        """The weighted features, zero where nothing follows, and the slopes of the next states."""
        shares = self._emphasis[rows] * ~self.samples.terminated[rows]
        return left * shares[:, None], self.form.slopes(self.samples.next_observations[rows])
