"""Batches of episodes in sampled models, with the gradient of their cost."""

import math

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto.swing_up import constants
from bagpilot.learn.auto.swing_up.costs import Cost
from bagpilot.learn.auto.swing_up.kernels import Trace, Wiring, backpropagate, simulate
from bagpilot.learn.auto.swing_up.problem import Problem
from bagpilot.model import Perturbation
from bagpilot.model.rigid_body.dynamics import Mechanisms, Tape
from bagpilot.policy.network import Layers

_MODELS = 512
_NOISE_SHIFTS = 64  # periods of noise beyond an episode's, so that each draw is another slice


def sampled_models(
    problem: Problem, perturbation: Perturbation, share: float, rng: np.random.Generator
) -> Mechanisms:
    """Many that the recording allows, with a share of the changes that it cannot show."""
    library = problem.fit.library
    members = problem.structure.members(_MODELS, rng, 1 + share * (perturbation.spread - 1))
    delays = share * rng.uniform(*perturbation.delay, (_MODELS, 1)) / problem.task.period
    drift = min(constants.LATENCY_DRIFT[0] / problem.task.period, constants.LATENCY_DRIFT[1])
    delays += rng.uniform(-drift, drift, delays.shape)
    models = library.mechanisms(members + delays * library.weights_for(delay=1))
    gains = 1 + share * (rng.uniform(*perturbation.gain, _MODELS) - 1)
    spread = problem.probe.model.series.commands.std(axis=0)[:, None]
    loads = share * perturbation.load * spread * rng.uniform(-1, 1, (len(spread), _MODELS))
    return models._replace(
        substeps=min(models.substeps, constants.MOST_SUBSTEPS),
        gain=models.gain * gains,
        bias=models.bias + (models.gain * loads).sum(axis=1),
    )


class Episodes:
    """`count` at a time. Shares of them begin `near` the goal, and with their angles `anywhere`."""

    def __init__(
        self,
        problem: Problem,
        wiring: Wiring,
        models: Mechanisms,
        shape: tuple[int, int],
        rng: np.random.Generator,
        near: float = 0.0,
        anywhere: float = 0.0,
    ) -> None:
        self.problem, self.wiring, (self.periods, self.count) = problem, wiring, shape
        fit, (n, m, _), (periods, count) = problem.fit, models.gain.shape, shape
        self._models = [models.take(batch) for batch in np.arange(_MODELS).reshape(-1, count)]
        push = np.hypot(fit.force_noise, constants.PUSH * fit.library.acceleration)
        push = push[:, None] * fit.library.own_inertia(fit.weights[None])
        length = periods + _NOISE_SHIFTS
        self._pushes = push * rng.standard_normal((length, 2, n, count))
        self._errors = fit.sensor_noise[:, None] * rng.standard_normal((length, 3 * n, count))
        self._mistimings = fit.jitter[:, None] * rng.standard_normal((length, n, count))
        self._starts = _mixed_starts(problem, near, anywhere, rng)
        self._choices = len(self._models), _NOISE_SHIFTS, _NOISE_SHIFTS, len(self._starts) - count
        self.draws = math.prod(self._choices)
        self._tape, self._scratch = Tape.of(self._models[0], periods), np.zeros((6 * n, count))
        features, units = 8 * n + 3 * m + 1, constants.UNITS

        def trace(feature_rows: int) -> Trace:
            return Trace(
                np.zeros((periods + 1, 3 * n, count)),
                np.zeros((models.taps.shape[1] + periods, m, count)),
                np.zeros((periods, m, count)),
                np.zeros((feature_rows, features, count), np.float32),
                *(
                    np.zeros((periods, size, count), np.float32)
                    for size in (units + m + 1, units, m)
                ),
            )

        self.trace, self._d = trace(periods + 1), trace(2)
        self.trace.commands[:] = np.array(problem.task.rest)[:, None]
        self.trace.features[1:, -1] = 1
        size = np.r_[np.where(problem.angle, 1, problem.width / 2), problem.rate, problem.rate]
        self.bound = constants.GRADIENT_BOUND * problem.unit / size

    def run(self, layers: Layers, cost: Cost, draw: int = 0) -> Floats:
        """Each particle's cost. The same `draw` gives the same models, starts and noise."""
        batch, pushes, errors, start = np.unravel_index(draw, self._choices)
        rows, self._model = slice(start, start + self.count), self._models[batch]
        self.trace.states[0] = self._starts[rows].T
        self.targets = np.ascontiguousarray(self.problem.targets[rows].T)
        self._mistimed = self._mistimings[errors:]
        noise = self._errors[errors:], self._mistimed, self._pushes[pushes:]
        simulate(self._model, self.wiring, layers, self.targets, *noise, self._tape, self.trace)
        for derivatives in (self._d.states, self._d.commands, self._d.drives, self._d.features):
            derivatives.fill(0)
        return cost(self.trace, self.targets, self._d)

    def gradient(self, layers: Layers) -> Layers:
        """Of the last run's summed cost."""
        trace, d = self.trace, self._d
        transposed = Layers(*(np.ascontiguousarray(layer.T) for layer in layers))
        setting = self._model, self.wiring, transposed, self._mistimed, self.bound
        backpropagate(*setting, self._tape, trace, d, self._scratch)
        inputs = trace.features[1:], trace.first[:, : len(layers.second)], trace.second
        pairs = zip((d.first, d.second, d.third), inputs, strict=True)
        return Layers(*((d_sums @ fed.transpose(0, 2, 1)).sum(axis=0) for d_sums, fed in pairs))


def _mixed_starts(
    problem: Problem, near: float, anywhere: float, rng: np.random.Generator
) -> Floats:
    """(many, 3 n), with each kind spread evenly, so that any run of rows has its share."""
    n, starts = problem.n, problem.starts.copy()
    places = np.arange(len(starts)) * (math.sqrt(5) - 1) / 2 % 1
    errors = rng.standard_normal((len(starts), 2 * n)) @ np.linalg.pinv(problem.basin).T
    errors *= rng.uniform(0, 0.7, (len(starts), 1))
    # From another start's goal, as after a step of the set points.
    errors[:, :n] += rng.permutation(problem.targets)
    moved = (
        starts[:, : 2 * n]
        + rng.uniform(-1, 1, errors.shape)
        * np.r_[
            np.where(problem.angle, math.pi, 0.2 * problem.width),
            np.where(problem.angle & (n == 1), 1.0, 0.3) * problem.rate,
        ]
    )
    turn, shift, drift = constants.UNSETTLED
    size = np.r_[np.where(problem.angle, turn, shift * problem.width), drift * problem.rate]
    offsets = size * rng.uniform(-1, 1, errors.shape)
    starts += np.hstack([offsets, offsets[:, n:]])
    for chosen, states in ((places < near, errors), (places > 1 - anywhere, moved)):
        starts[chosen] = np.hstack([states, states[:, n:]])[chosen]
    return starts
