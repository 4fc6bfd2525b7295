"""Descend the gradient of a cost through sampled models."""

import math

import numpy as np

from bagpilot.learn.auto.swing_up.constants import Phase
from bagpilot.learn.auto.swing_up.costs import Cost
from bagpilot.learn.auto.swing_up.episodes import Episodes
from bagpilot.learn.auto.swing_up.kernels import Singles
from bagpilot.policy.network import Layers

_MOMENTUM, _MEMORY = 0.7, 0.95
_STEPS_BETWEEN_AXES = 10
_FLOOR = 0.01  # of the mean size of a gradient's parts: smaller ones are not scaled up in full


class Soap:
    """Adam for one matrix, along the principal axes of its past gradients (the method SOAP).

    A rate, a filtered rate and a difference say nearly the same, and plain Adam crawls there.
    """

    def __init__(self, weights: Singles) -> None:
        self._weights, self._count = weights, 0
        self._mean, self._square = np.zeros_like(weights), np.zeros_like(weights)
        self._rows, self._columns = (np.zeros((size, size), np.float32) for size in weights.shape)

    def step(self, gradient: Singles, rate: float) -> None:
        """Change the weights in place."""
        self._rows = _MEMORY * self._rows + gradient @ gradient.T
        self._columns = _MEMORY * self._columns + gradient.T @ gradient
        if self._count % _STEPS_BETWEEN_AXES == 0:
            self._axes = np.linalg.eigh(self._rows)[1], np.linalg.eigh(self._columns)[1]
        self._count += 1
        left, right = self._axes
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        turned = left.T @ gradient @ right
        self._square += max(1 - _MEMORY, 1 / self._count) * (turned * turned - self._square)
        size = np.sqrt(self._square)
        step = (left.T @ self._mean @ right) / (size + (_FLOOR * size.sum() / size.size + 1e-12))
        self._weights -= rate * (left @ step @ right.T)


def descend(
    episodes: Episodes, layers: Layers, cost: Cost, phase: Phase, rng: np.random.Generator
) -> Layers:
    """Improved layers."""
    layers = Layers(*(layer.copy() for layer in layers))
    optimisers = [Soap(block) for block in _blocks(layers)]
    rates = *[phase.network] * 3, phase.law, min(phase.law, phase.network)
    for share in np.linspace(1, phase.last, phase.steps).tolist():
        episodes.run(layers, cost, int(rng.integers(episodes.draws)))
        gradient = episodes.gradient(layers)
        # Only its direction counts, so that one wild episode does not stall the steps after it.
        length = math.hypot(*map(np.linalg.norm, gradient))
        if 0 < length < math.inf:
            for optimiser, block, rate in zip(optimisers, _blocks(gradient), rates, strict=True):
                if rate:
                    optimiser.step(block / length, share * rate)
    return layers


def _blocks(layers: Layers) -> tuple[Singles, ...]:
    """Views of the network's three layers, the linear law, and the distance from its zone."""
    units = len(layers.second)
    return (
        layers.first[:units],
        layers.second,
        layers.third,
        layers.first[units:-1],
        layers.first[-1:],
    )
