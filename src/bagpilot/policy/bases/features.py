"""Bases: from observations, a row each, to features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bagpilot import plugins
from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.expressions import Expression

MAX_FEATURES = 3000


def checked_size(features: int) -> int:
    """Refuse a basis past the limit, before any of it is built."""
    if features > MAX_FEATURES:
        raise BagpilotError(
            f"the basis has {features if features < 1e15 else 'over 1e15'} features and the limit "
            f"is {MAX_FEATURES}: use fewer centres, cells or inputs, or a lower order"
        )
    return features


class Basis(ABC):
    """`kind` is its name among the `bagpilot.features` entry points."""

    kind: ClassVar[str]
    size: int

    @abstractmethod
    def __call__(self, observations: Floats) -> Floats:
        """(rows, observations) to (rows, size)."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON values."""

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.arguments()}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Basis":
        arguments = dict(stored)
        basis: Basis = plugins.find("features", arguments.pop("kind"))(**arguments)
        return basis


class Radial(Basis):
    """A constant, then exp(-|(x - centre) / widths|^2 / 2) for each centre.

    A width of zero leaves that observation out.
    """

    kind = "rbf"

    def __init__(self, centres: ArrayLike, widths: ArrayLike, constant: bool = True) -> None:
        self.centres = np.atleast_2d(np.asarray(centres, float))
        self.widths = np.broadcast_to(np.asarray(widths, float), self.centres.shape[1:])
        self.constant = bool(constant)
        self.size = checked_size(len(self.centres) + self.constant)
        # The exponent is linear in (x, x^2, 1), so one product gives all of them. Measuring x
        # from the middle of the centres keeps that sum from cancelling.
        middle = self.centres.mean(axis=0)
        offsets = self.centres - middle
        precision = np.where(self.widths > 0, self.widths, np.inf) ** -2.0
        exponents = np.hstack(
            [
                offsets * precision,
                np.broadcast_to(-precision / 2, offsets.shape),
                -(offsets**2 @ precision)[:, None] / 2,
            ]
        )
        self._exponents = np.ascontiguousarray(
            np.pad(exponents, ((self.constant * 1, 0), (0, 0))).T
        )
        self._middle = middle[:, None]

    def __call__(self, observations: Floats) -> Floats:
        width = len(self._middle)
        terms = np.empty((2 * width + 1, len(observations)))
        np.square(np.subtract(observations.T, self._middle, out=terms[:width]), out=terms[width:-1])
        terms[-1] = 1
        features: Floats = terms.T @ self._exponents
        np.exp(features, out=features)
        return features

    def arguments(self) -> dict[str, Any]:
        return {
            "centres": self.centres.tolist(),
            "widths": self.widths.tolist(),
            "constant": self.constant,
        }


class Polynomial(Basis):
    """Every product, up to a total degree, of (x[inputs] - centre) / scale; the constant first."""

    kind = "polynomial"

    def __init__(
        self, inputs: Sequence[int], degree: int, centre: ArrayLike = 0.0, scale: ArrayLike = 1.0
    ) -> None:
        self.inputs, self.degree = np.array(inputs, int), checked_size(int(degree))
        count = checked_size(len(self.inputs))
        self.centre = np.broadcast_to(np.asarray(centre, float), (count,))
        self.scale = np.broadcast_to(np.asarray(scale, float), (count,))
        self.size = checked_size(math.comb(count + self.degree, count))
        # Each product is one of the degree below, times one input.
        rows: dict[tuple[int, ...], int] = {(): 0}
        self._levels = []
        for level in range(1, self.degree + 1):
            terms = list(combinations_with_replacement(range(count), level))
            parents = np.array([rows[term[:-1]] for term in terms])
            factors = np.array([term[-1] for term in terms])
            self._levels.append((slice(len(rows), len(rows) + len(terms)), parents, factors))
            rows.update({term: len(rows) + index for index, term in enumerate(terms)})

    def __call__(self, observations: Floats) -> Floats:
        inputs = (observations.T[self.inputs] - self.centre[:, None]) / self.scale[:, None]
        features = np.empty((self.size, len(observations)))
        features[0] = 1
        for rows, parents, factors in self._levels:
            np.multiply(features.take(parents, 0), inputs.take(factors, 0), out=features[rows])
        return features.T

    def arguments(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs.tolist(),
            "degree": self.degree,
            "centre": self.centre.tolist(),
            "scale": self.scale.tolist(),
        }


class Cosines(Basis):
    """cos(frequency . x + phase), a row of `frequencies` for each feature."""

    kind = "cosines"

    def __init__(self, frequencies: ArrayLike, phases: ArrayLike) -> None:
        self.frequencies = np.atleast_2d(np.asarray(frequencies, float))
        self.size = checked_size(len(self.frequencies))
        self.phases = np.broadcast_to(np.asarray(phases, float), (self.size,))

    def __call__(self, observations: Floats) -> Floats:
        features: Floats = observations @ self.frequencies.T
        features += self.phases
        np.cos(features, out=features)
        return features

    def arguments(self) -> dict[str, Any]:
        return {"frequencies": self.frequencies.tolist(), "phases": self.phases.tolist()}


class Tabular(Basis):
    """One feature for each cell of a grid, given the inner edges along each observation."""

    kind = "tabular"

    def __init__(self, edges: Sequence[ArrayLike]) -> None:
        self.edges = [np.sort(np.asarray(along, float)) for along in edges]
        self.size = checked_size(math.prod(len(along) + 1 for along in self.edges))

    def __call__(self, observations: Floats) -> Floats:
        cells = np.zeros(len(observations), int)
        for along, column in zip(self.edges, observations.T, strict=True):
            cells = cells * (len(along) + 1) + along.searchsorted(column, side="right")
        features = np.zeros((len(observations), self.size))
        features[np.arange(len(observations)), cells] = 1
        return features

    def arguments(self) -> dict[str, Any]:
        return {"edges": [along.tolist() for along in self.edges]}


class Written(Basis):
    """Features given as expressions of the named observations."""

    kind = "expressions"
    MAX_TEXT = 40_000

    def __init__(self, names: Sequence[str], features: Sequence[str]) -> None:
        self.names, self.size = list(names), checked_size(len(features))
        if sum(map(len, features)) > self.MAX_TEXT:
            raise BagpilotError(f"a basis may have at most {self.MAX_TEXT} characters of features")
        self.features = [Expression(text) for text in features]
        for feature in self.features:
            reads = {*feature.names, *(f"prev.{name}" for name in feature.previous_names)}
            for name in sorted(reads.difference(names)):
                raise BagpilotError(
                    f"feature '{feature.text}': {unknown('observation', name, names)}"
                )

    def __call__(self, observations: Floats) -> Floats:
        if len(observations) == 1:
            values = dict(zip(self.names, observations[0].tolist(), strict=True))
            return np.array([[feature.scalar(values, values) for feature in self.features]])
        columns = dict(zip(self.names, np.ascontiguousarray(observations.T), strict=True))
        return np.array([f.array(columns, columns, len(observations)) for f in self.features]).T

    def arguments(self) -> dict[str, Any]:
        return {"names": self.names, "features": [feature.text for feature in self.features]}


class Joined(Basis):
    """The features of several bases side by side."""

    kind = "sum"
    MAX_PARTS = 16

    def __init__(self, parts: Sequence[Basis | Mapping[str, Any]]) -> None:
        if len(parts) > self.MAX_PARTS:
            raise BagpilotError(f"a basis may have at most {self.MAX_PARTS} parts")
        self.parts: list[Basis] = []
        self.size = 0
        for part in parts:
            self.parts.append(part if isinstance(part, Basis) else Basis.from_json(part))
            self.size = checked_size(self.size + self.parts[-1].size)

    def __call__(self, observations: Floats) -> Floats:
        return np.concatenate([part(observations) for part in self.parts], axis=1)

    def arguments(self) -> dict[str, Any]:
        return {"parts": [part.to_json() for part in self.parts]}
