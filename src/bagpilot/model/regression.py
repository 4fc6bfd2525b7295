"""Regression on sparse terms, and on a network where those fall short."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagpilot.model.arrays import Array
from bagpilot.model.network import WIDTH, Network
from bagpilot.model.terms import Factors, Term, choose_terms

NETWORK_SAMPLES = 600
"""With fewer samples a network is not tried."""
TRIAL_STEPS = 500
TRAINING_STEPS = 5000


@dataclass(frozen=True)
class Features:
    """What the targets are linear in. Arrays hold one sample a column."""

    factors: Factors
    terms: list[Term]
    used: Array
    """Which features each target may use, as (targets, features)."""
    network: Network | None = None

    @classmethod
    def chosen(
        cls,
        factors: Factors,
        inputs: Array,
        targets: Array,
        held_out: Array,
        rng: np.random.Generator,
    ) -> Features:
        """Choose terms; add a network if that predicts the `held_out` samples clearly better."""
        chosen = choose_terms(factors, inputs, targets, rng)
        terms = list(dict.fromkeys(term for terms in chosen for term in terms))
        sparse = cls(factors, terms, np.array([[t in own for t in terms] for own in chosen]))
        if (~held_out).sum() < NETWORK_SAMPLES or not held_out.any():
            return sparse
        values = sparse(inputs)
        fitted = sparse.solve(values[:, ~held_out], targets[:, ~held_out]) @ values
        residuals: Array = targets - fitted
        size = residuals.std(axis=1)
        rough = size > 0.02 * targets.std(axis=1) + 1e-12
        if not rough.any():
            return sparse
        scaled, wanted = sparse.network_inputs(inputs), residuals[rough] / size[rough, None]
        network = Network(len(scaled), len(wanted), rng)
        helped = np.zeros_like(rough)
        for steps, needed in ((TRIAL_STEPS, 0.9), (TRAINING_STEPS, 0.7)):
            network.fit(scaled[:, ~held_out], wanted[:, ~held_out], steps, rng)
            left = np.square(wanted[:, held_out] - network(scaled[:, held_out])).mean(axis=1)
            helped[rough] = left < needed * np.square(wanted[:, held_out]).mean(axis=1)
            if not helped.any():
                return sparse
        used = np.hstack([sparse.used, np.repeat(helped[:, None], WIDTH, axis=1)])
        return replace(sparse, used=used, network=network)

    @cached_property
    def _network_terms(self) -> list[Term]:
        count = len(self.factors.centre)
        wanted = {row % count for term in self.terms for row in term} | {
            *range(self.factors.required)
        }
        usable = [row for row in self.factors.usable if row % count in wanted]
        angles = self.factors.angles
        # An angle's scaled form shows the network a small range, which its sine would hide.
        return [(r,) for r in (*angles, *usable) if r < 2 * count or r % count in angles]

    def network_inputs(self, inputs: Array) -> Array:
        """Each input scaled and clipped; an angle as its sine and cosine."""
        return self.factors.evaluate(inputs, self._network_terms)

    def __call__(self, inputs: Array) -> Array:
        """The features, one a row."""
        values = np.empty((self.used.shape[1], inputs.shape[1]), inputs.dtype)
        self.factors.evaluate(inputs, self.terms, out=values)
        if self.network:
            values[len(self.terms) :] = self.network.layers(self.network_inputs(inputs))[-2]
        return values

    def solve(self, values: Array, targets: Array, instruments: Array | None = None) -> Array:
        """Least-squares weights, (..., targets, features), for targets of (..., targets, samples).

        `instruments` are features free of the noise in `values`, which would bias the weights.
        """
        instruments = values if instruments is None else instruments
        gram, moments = instruments @ values.T, targets @ instruments.T
        ridge = np.full(len(gram), 1e-8 * values.shape[1])
        ridge[len(self.terms) :] = 1e-5 * values.shape[1]
        gram += np.diag(ridge)
        weights = np.zeros(moments.shape)
        for target, used in enumerate(self.used):
            inverse = np.linalg.pinv(gram[np.ix_(used, used)])
            weights[..., target, used] = moments[..., target, used] @ inverse.T
        return weights
