"""Dynamics models fitted to a recording: as many plausible ones as are asked for, with noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from bagpilot.model.arrays import Array
from bagpilot.model.controls import Controls
from bagpilot.model.regression import Features
from bagpilot.model.space import Space
from bagpilot.model.terms import Factors
from bagpilot.model.training_set import TrainingSet

MEMBERS = 64
FITTED_SAMPLES = 20_000


@dataclass(frozen=True)
class ResidualNoise:
    """What the model leaves unexplained, split between the plant and its sensors."""

    residuals: Array
    """The plant's share, divided by `size`; rollouts draw whole columns."""
    growth: Array
    """(observations, 2): the size at the data's centre, and its rise with squared distance."""
    farthest: float
    sensor: Array
    """The standard deviation of each sensor's noise, as a column."""

    @classmethod
    def of(cls, residuals: Array, distance: Array, sensor_share: Array) -> ResidualNoise:
        """`sensor_share` is the part of each residual's variance that sensors explain."""
        design = np.column_stack([np.ones_like(distance), distance])
        growth: Array = np.array([nnls(design, np.abs(row))[0] for row in residuals])
        growth[:, 0] = np.maximum(growth[:, 0], 0.2 * np.abs(residuals).mean(axis=1)) + 1e-12
        plant: Array = residuals / (growth @ design.T) * np.sqrt(1 - sensor_share)[:, None]
        plant -= plant.mean(axis=1, keepdims=True)
        sensor: Array = np.sqrt(sensor_share / 2) * residuals.std(axis=1)
        plant, growth, sensor = (a.astype(np.float32) for a in (plant, growth, sensor[:, None]))
        return cls(plant, growth, float(distance.max()), sensor)

    def size(self, distance: Array) -> Array:
        """The scale of the plant's noise at each squared distance from the data's centre."""
        size: Array = self.growth[:, :1] + self.growth[:, 1:] * np.minimum(distance, self.farthest)
        return size


@dataclass(frozen=True)
class Dynamics:
    """The change of state is `weights @ features(inputs)` plus noise."""

    space: Space
    controls: Controls
    features: Features
    weights: Array
    deviations: Array
    """(members, observations, features): how far other data would have moved the weights."""
    noise: ResidualNoise
    checked_weights: Array
    """Those fitted without the held-out episodes."""
    held_out_error: Array
    """For each observation, the held-out error of one step over the spread of its change."""
    held_out_excess: float
    """Held-out error over the error on the fitted episodes, for the worst observation."""
    persistence: Array
    """The correlation of each observation's successive errors: high where some state is hidden."""
    action_predictability: float
    """The share of the commands' variance that the state explains: near 0 for random actions."""

    def change(self, states: Array, actions: Array, history: Array | None = None) -> Array:
        """The best estimate of one step's change; by default, of an action that is being held."""
        history = self.controls.held(actions) if history is None else history
        change: Array = self.weights @ self.features(self.controls.inputs(states, actions, history))
        return change

    @property
    def delay(self) -> float:
        """The mean age, in periods, of the commands that move the state at the data's centre."""
        count = self.controls.commands.shape[1]
        states, effects = np.repeat(self.space.centre, count, axis=1), []
        held = self.controls.inputs(states, np.zeros(count, int), self.controls.at_rest(count))
        for age in range(self.controls.lags + 1):
            inputs, first = held.copy(), len(states) + age * len(self.controls.commands)
            inputs[first : first + len(self.controls.commands)] = self.controls.commands
            effects.append(
                np.square(
                    np.ptp(self.weights @ self.features(inputs) / self.space.scale, axis=1)
                ).sum()
                ** 0.5
            )
        return float(np.arange(len(effects)) @ effects / (sum(effects) + 1e-20))


def fit_dynamics(
    recording: TrainingSet, space: Space, controls: Controls, rng: np.random.Generator
) -> Dynamics:
    """Choose features, check them on held-out episodes, then fit them to everything."""
    count = len(recording.states)
    inputs = controls.inputs(recording.states, recording.actions, controls.history(recording))
    changes = space.difference(recording.reached, recording.states)
    distance = space.remoteness(recording.states)
    free = np.ones(len(recording), bool)
    for stop in space.stops:
        free &= ~stop.reached(recording.reached)
    # Of a long recording, keep the rare states first.
    priority = rng.exponential(size=len(recording)) / (0.3 + distance) + 1e9 * ~free
    rows = np.sort(np.argsort(priority)[: min(FITTED_SAMPLES, max(free.sum(), 2))])
    held_out, targets = recording.held_out[rows], changes[:, rows]

    factors = Factors.of(inputs, space.wrapped, count + len(controls.commands))
    features = Features.chosen(factors, inputs[:, rows], targets, held_out, rng)
    values = features(inputs[:, rows])
    checked = features.solve(values[:, ~held_out], targets[:, ~held_out])
    error, excess = _held_out_error(targets - checked @ values, targets, held_out)
    weights = features.solve(values, targets)

    following = rows[(recording.steps[rows] > 0) & free[rows - 1]]
    earlier = weights @ features(inputs[:, following - 1])
    at = np.searchsorted(rows, following)
    persistence = _correlation(
        (targets - weights @ values)[:, at], changes[:, following - 1] - earlier
    )
    # Sensor noise is undone one step later, so it shows as a negative correlation.
    doubt = 2 / np.sqrt(len(at) + 1)
    share = np.minimum(-2 * persistence, 1 - doubt / 2)
    share[(share < max(3 * doubt, 0.15)) | (error < 1e-4)] = 0
    instruments = None
    if share.any() and not features.network:
        # The state predicted from the step before is free of this step's sensor noise.
        predicted = inputs[:, rows]
        noisy = np.flatnonzero(share)
        predicted[np.ix_(noisy, at)] = (inputs[:count, following - 1] + earlier)[noisy]
        instruments = features(predicted)
        weights = features.solve(values, targets, instruments)

    spare = np.maximum(len(rows) - features.used.sum(axis=1, keepdims=True), 1)
    residuals = (targets - weights @ values) * np.sqrt(len(rows) / spare)
    # A wild bootstrap by episode, so that an error which persists counts as one, not as many.
    pieces = recording.pieces[rows]
    signs = rng.standard_normal((MEMBERS // 2, 1, pieces.max() + 1))[:, :, pieces]
    deviations = features.solve(values, signs * residuals, instruments)
    return Dynamics(
        space,
        controls,
        features,
        weights.astype(np.float32),
        np.concatenate([deviations, -deviations]).astype(np.float32),
        ResidualNoise.of(residuals, distance[rows], share),
        checked,
        error,
        excess,
        persistence,
        _explained(
            space.unrolled(inputs[:count, rows]), controls.commands[:, recording.actions[rows]]
        ),
    )


def _held_out_error(residuals: Array, targets: Array, held_out: Array) -> tuple[Array, float]:
    if held_out.all() or not held_out.any():
        return np.full(len(targets), np.inf), np.inf
    squares = np.square(residuals) / (targets.var(axis=1, keepdims=True) + 1e-20)
    unseen, seen = (np.sqrt(squares[:, part].mean(axis=1)) for part in (held_out, ~held_out))
    return unseen, float((unseen / (seen + 0.02)).max())


def _explained(inputs: Array, targets: Array) -> float:
    inputs, targets = (a.T - a.mean(axis=1) for a in (inputs, targets))
    fitted = inputs @ np.linalg.lstsq(inputs, targets, rcond=1e-6)[0]
    return float(np.square(fitted).sum() / (np.square(targets).sum() + 1e-12))


def _correlation(first: Array, second: Array) -> Array:
    energy = np.sqrt(np.square(first).sum(axis=1) * np.square(second).sum(axis=1))
    correlation: Array = (first * second).sum(axis=1) / (energy + 1e-30)
    return correlation
