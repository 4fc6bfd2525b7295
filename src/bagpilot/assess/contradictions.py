"""Recordings that show different robots: the same state and commands, and another motion.

A Gaussian process learns the next few steps' change from one recording, and predicts another's.
Only the states that both have met count, since a robot may behave otherwise somewhere else.
"""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from bagpilot.arrays import Floats, Ints
from bagpilot.model import Model

_ROWS, _FEWEST = 300, 30  # of each recording
_PAIRS = 15  # beyond so many, each recording is compared with the longest alone
_LAGS = 3
_AHEAD = 5  # periods, in which a command's effect grows clear of the noise
_SURPRISE = 3.0  # times the error that either recording makes on itself
_MATERIAL = 0.05  # of the usual change
_NOISES = (1e-4, 1e-3, 1e-2, 0.1, 1.0)  # as variances, against a kernel of about 1


def contradictions(model: Model) -> list[tuple[str, str, str]]:
    """Two recordings, and the signal about which they disagree."""
    series, sources = model.series, model.samples.sources
    if len(sources) < 2:
        return []
    own = np.arange(len(series)) < len(series) // (1 + model.mirrored)
    usable = own & (series.remaining >= _AHEAD) & (series.age >= _LAGS - 1)
    found = (np.flatnonzero(usable & (series.origins == at)) for at in range(len(sources)))
    rows = {at: each for at, each in enumerate(found) if len(each) >= _FEWEST}
    pairs = list(combinations(sorted(rows, key=lambda at: -len(rows[at])), 2))
    pairs = pairs if len(pairs) <= _PAIRS else pairs[: len(rows) - 1]
    if not pairs:
        return []

    def inputs(at: Ints) -> Floats:
        now, angles = series.outputs[at], series.wrapped
        parts = [now[:, ~angles], np.sin(now[:, angles]), np.cos(now[:, angles])]
        parts += [series.commands[at - lag] for lag in range(1 - _AHEAD, _LAGS)]
        return np.hstack([*parts, *(series.changes[at - lag] for lag in range(1, _LAGS))])

    rng = np.random.default_rng(0)
    rows = {at: rng.permutation(each)[:_ROWS] for at, each in rows.items()}
    pooled = inputs(np.concatenate([*rows.values()]))
    middle, spread = pooled.mean(axis=0), pooled.std(axis=0) + 1e-300
    fits = {
        at: _Process(
            (inputs(each) - middle) / spread,
            series.changes[each[:, None] + np.arange(_AHEAD)].sum(axis=1),
        )
        for at, each in rows.items()
    }
    disagreements = []
    for one, other in pairs:
        both = fits[one].surprise(fits[other]), fits[other].surprise(fits[one])
        # A narrow recording, such as a controller's, may lie within the other and not the reverse.
        # Then there is one witness only, which must be twice as sure.
        surprise = np.nan_to_num(np.fmin(*both)) / (1 + np.isnan(both).any())
        if surprise.max() > _SURPRISE:
            first, second = sorted((one, other))
            disagreements.append((sources[first], sources[second], series.names[surprise.argmax()]))
    return disagreements


def _kernel(some: Floats, others: Floats) -> Floats:
    """A linear trend, and smooth departures from it."""
    width = some.shape[1]
    near = np.exp(-cdist(some, others, "sqeuclidean") / width)
    return np.asarray(1 + some @ others.T / width + 0.1 * near)


class _Process:
    """From (rows, inputs), which end with the earlier changes, to the changes that followed."""

    def __init__(self, inputs: Floats, changes: Floats) -> None:
        self.inputs, self.changes = inputs, changes
        # How the state has just changed is part of the robot's answer, and not of the question.
        self.places = inputs[:, : -(_LAGS - 1) * changes.shape[1]]
        values, vectors = np.linalg.eigh(_kernel(inputs, inputs))
        inverses = np.array([(vectors / (values + noise)) @ vectors.T for noise in _NOISES])
        weights = inverses @ changes
        # With each row left out in turn; every output takes the noise that serves it best.
        errors = np.abs(weights) / inverses.diagonal(axis1=1, axis2=2)[..., None]
        best = errors.mean(axis=1).argmin(axis=0)[None, None]
        self.weights, self.errors = (np.take_along_axis(a, best, 0)[0] for a in (weights, errors))

    def surprise(self, other: "_Process") -> Floats:
        """For each output, how much worse this predicts the other than either predicts itself.

        NaN where the two have too few states in common.
        """
        apart = np.partition(cdist(self.places, self.places), 1, axis=1)[:, 1]
        distances = cdist(other.places, self.places)
        met = distances.min(axis=1) <= np.quantile(apart, 0.9)
        if met.sum() < _FEWEST:
            return np.full(self.changes.shape[1], np.nan)
        predicted = _kernel(other.inputs[met], self.inputs) @ self.weights
        miss = np.median(np.abs(predicted - other.changes[met]), axis=0)
        own = other.errors[met], self.errors[distances[met].argmin(axis=1)], self.errors
        expected = np.max([np.median(errors, axis=0) for errors in own], axis=0)
        material = miss > _MATERIAL * np.abs(self.changes).mean(axis=0)
        return np.asarray(material * miss / (expected + 1e-300))
