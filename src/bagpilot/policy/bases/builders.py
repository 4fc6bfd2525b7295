"""From a task file's `basis:` to a basis. What the file leaves open is taken from the data."""

import math
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError, unknown
from bagpilot.policy.bases import features as bases
from bagpilot.policy.bases.features import Basis, checked_size
from bagpilot.task.settings import bases as settings
from bagpilot.task.settings.families import BasisSettings

Names = Sequence[str]


def build_basis(given: BasisSettings, names: Names, observations: Floats) -> Basis:
    """Build any basis over the observations that have these names."""
    basis: Basis = given.load()(given, names, observations)
    return basis


def radial(given: settings.RadialSettings, names: Names, observations: Floats) -> Basis:
    _indices(given.centres, names)
    sigmas = (
        given.sigma if isinstance(given.sigma, dict) else dict.fromkeys(given.centres, given.sigma)
    )
    _indices(sigmas, list(given.centres))
    checked_size(math.prod(c if isinstance(c, int) else len(c) for c in given.centres.values()))
    axes, widths = [], []
    for name, column in zip(names, observations.T, strict=True):
        centres = given.centres.get(name, [0.0])
        if isinstance(centres, int):
            low, high = _span(column)
            centres = (
                np.linspace(low, high, centres).tolist() if centres > 1 else [(low + high) / 2]
            )
        axes.append(centres)
        spacing = (max(centres) - min(centres)) / max(len(centres) - 1, 1)
        widths.append((sigmas.get(name) or spacing or 1.0) if name in given.centres else 0.0)
    return bases.Radial(list(product(*axes)), widths, given.constant)


def polynomial(given: settings.PolynomialSettings, names: Names, observations: Floats) -> Basis:
    inputs = _indices(given.inputs or names, names)
    low, high = np.array([_span(observations[:, index]) for index in inputs]).T
    return bases.Polynomial(inputs, given.degree, (low + high) / 2, (high - low) / 2)


def fourier(given: settings.FourierSettings, names: Names, observations: Floats) -> Basis:
    inputs = _indices(given.inputs or names, names)
    _indices(given.ranges, names)
    size = checked_size((given.order + 1) ** len(inputs))
    spans = [_span(np.array(given.ranges.get(names[i], observations[:, i]))) for i in inputs]
    low, high = np.array(spans).T
    whole = np.array(list(product(range(given.order + 1), repeat=len(inputs))))
    frequencies = np.zeros((size, len(names)))
    frequencies[:, inputs] = np.pi * whole / (high - low)
    return bases.Cosines(frequencies, -frequencies[:, inputs] @ low)


def tabular(given: settings.TabularSettings, names: Names, observations: Floats) -> Basis:
    _indices(given.bins, names)
    edges = []
    for name, column in zip(names, observations.T, strict=True):
        bins = given.bins.get(name, [])
        if not given.bins:
            values = np.unique(column)
            edges.append((values[1:] + values[:-1]) / 2)
        elif isinstance(bins, int):
            edges.append(np.linspace(*_span(column), checked_size(bins) + 1)[1:-1])
        else:
            edges.append(np.array(bins))
    return bases.Tabular(edges)


def expressions(given: settings.ExpressionSettings, names: Names, observations: Floats) -> Basis:
    return bases.Written(names, given.features)


def joined(given: settings.SumSettings, names: Names, observations: Floats) -> Basis:
    return bases.Joined([build_basis(part, names, observations) for part in given.parts])


def _indices(chosen: Iterable[str], names: Names) -> list[int]:
    for name in chosen:
        if name not in names:
            raise BagpilotError(f"learner.basis: {unknown('observation', name, names)}")
    return [names.index(name) for name in dict.fromkeys(chosen)]


def _span(column: Floats) -> tuple[float, float]:
    low, high = float(column.min()), float(column.max())
    return (low, high) if high > low else (low - 1, high + 1)
