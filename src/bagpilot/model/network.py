"""A small neural network in NumPy: two tanh layers and a linear one, trained by Adam."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # single precision within, which is twice as fast

WIDTH = 48
BATCH = 256


class Network:
    """Each layer has (outputs, inputs) weights. The outputs start at zero."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        shapes = [(WIDTH, inputs), (WIDTH, WIDTH), (outputs, WIDTH)]
        shapes += [(1, rows) for rows, _ in shapes]
        sizes = [rows * columns for rows, columns in shapes]
        # The layers are views of one vector, so that an update is a few whole-array operations.
        self.parameters = np.zeros(sum(sizes), np.float32)
        pieces = np.split(self.parameters, np.cumsum(sizes)[:-1])
        parts = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
        self.weights, self.biases = parts[:3], parts[3:]
        for weight, bias in zip(self.weights[:2], self.biases[:2], strict=True):
            weight[:] = rng.normal(0, weight.shape[1] ** -0.5, weight.shape)
            bias[:] = rng.normal(0, 0.5, bias.shape)
        self.forget_momentum()

    def forget_momentum(self) -> None:
        """Start Adam afresh, as a new loss calls for."""
        self._mean, self._square = np.zeros((2, len(self.parameters)), np.float32)
        self._updates = 0

    def layers(self, inputs: Array) -> list[Array]:
        """The inputs, the activity of each hidden layer, and the outputs."""
        layers = [inputs]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layer = layers[-1] @ weight.T
            layer += bias
            layers.append(layer if len(layers) == 3 else np.tanh(layer, out=layer))
        return layers

    def __call__(self, inputs: Array) -> Array:
        return self.layers(inputs)[-1]

    def gradient(self, inputs: Array, slope: Callable[[Array], Array]) -> Array:
        """Of a mean loss, whose derivative by each sample's outputs `slope` gives."""
        *layers, outputs = self.layers(inputs)
        error = slope(outputs) / np.float32(len(inputs))
        ones = np.ones(len(inputs), np.float32)
        of_weights, of_biases = [], []
        for weight, layer in zip(self.weights[::-1], layers[::-1], strict=True):
            of_weights.append(error.T @ layer)
            of_biases.append(ones @ error)
            if layer is not inputs:
                error = np.dot(error, weight)
                layer *= layer
                error *= np.subtract(1, layer, out=layer)
        return np.concatenate([part.ravel() for part in of_weights[::-1] + of_biases[::-1]])

    def descend(self, inputs: Array, slope: Callable[[Array], Array], rate: float) -> None:
        """One step of Adam."""
        gradient = self.gradient(inputs, slope)
        self._updates += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rate *= min(1, self._updates / 10) * (1 - 0.99**self._updates) ** 0.5
        self.parameters -= rate * self._mean / (np.sqrt(self._square) + 1e-8)

    def fit(
        self,
        inputs: Array,
        targets: Array,
        steps: int,
        rng: np.random.Generator,
        link: Callable[[Array], Array] = np.asarray,
    ) -> None:
        """Bring `link(outputs)` to `targets`: least squares, or cross-entropy for a softmax."""
        inputs, targets = (np.asarray(part, np.float32, order="C") for part in (inputs, targets))
        for step in range(steps):
            batch = rng.integers(len(inputs), size=BATCH)
            slope = partial(_miss, link, targets.take(batch, axis=0))
            self.descend(inputs.take(batch, axis=0), slope, 0.015 * (1 - step / steps))
        self.forget_momentum()


def _miss(link: Callable[[Array], Array], wanted: Array, outputs: Array) -> Array:
    return np.asarray(link(outputs) - wanted)
