"""Fit a mechanism, its hidden states and its noise together, by an iterated Kalman smoother.

Each pass linearises the dynamics about the present states and weights. The filter's innovations
are then linear in the weights, which makes the choice of terms a sparse regression.
"""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.model.rigid_body.drive import MAX_TAPS
from bagpilot.model.rigid_body.joints import Joint, span, windows
from bagpilot.model.rigid_body.kalman import run_smoother
from bagpilot.model.rigid_body.library import Library, may_be_angles
from bagpilot.model.rigid_body.noise import Noise
from bagpilot.model.rigid_body.sparse import SparseRegression
from bagpilot.model.rigid_body.trajectory import Trajectory, recent_commands
from bagpilot.model.series import Series

# The first passes keep every term, since none can be judged before the fit is roughly right.
_DENSE_PASSES, _SPARSE_PASSES = 7, 10
_NOISE_STEPS = 3
_WILD = 1e3  # a step of a weight, whose prior has a deviation of 1
_RIDGE = 100  # times the present misfit
_STEP_SIZES = np.array([1, 0.6, 0.3, 0.1, 0.02, 0])
# The least noise, beside a typical acceleration and a typical period's change: no model is exact.
_LEAST_FORCE, _LEAST_SENSOR = 3e-3, 1e-3
_FIRST_JITTER = 0.05  # periods
# A real mechanism's errors repeat, so more rows than this make a fit no surer.
_INDEPENDENT_ROWS = 400
_SETS, _DRAWS_PER_SET = 16, 8
_MISFIT_A_TERM = 4  # a draw's is 1 on average
# Rows this close to the end of a joint's travel, as a share of it, may be touching a stop.
_NEAR_END = 0.08
# A stop's force is an outlier, by this inflation of the variance, and this share of a typical one.
_KNOCK, _LEAST_KNOCK = 30.0, 0.5
_SIDES = np.array([[-1], [1]])


class Fit(NamedTuple):
    joints: Sequence[Joint]
    library: Library
    weights: Floats  # (terms,): the most probable
    draws: Floats  # (draws, terms): from the posterior
    force_noise: Floats  # (n,): a deviation, as an acceleration of the joint alone
    sensor_noise: Floats  # (3 n,): the deviation with which each state is read at rest
    jitter: Floats  # (n,): the deviation, in seconds, of the time at which each position is read
    stops: Floats  # (2, n): low and high; infinite where none was struck

    def misreading(self, states: Floats) -> Floats:
        """The deviation with which each of (rows, 3 n) states is read."""
        n, deviations = len(self.jitter), np.tile(self.sensor_noise, (len(states), 1))
        deviations[:, :n] = np.hypot(deviations[:, :n], self.jitter * states[:, n : 2 * n])
        return deviations


def fit_mechanism(
    readings: Sequence[Sequence[Joint]], series: Series, rng: np.random.Generator
) -> Fit | None:
    """The fit with the most evidence, over these ways to read the joints; none if all fail.

    Allowing for stops, or for angles that are not wrapped, can lead a fit to a wrong optimum where
    there are none. So each is tried both with and without.
    """
    fitters = []
    for joints in readings:
        maybe, bounded = may_be_angles(joints, series), any(_bounded(joints))
        for turning, knocks in itertools.product({False, bool(maybe.any())}, {False, bounded}):
            with suppress(np.linalg.LinAlgError):
                fitter = _Fitter(joints, series, maybe & turning, knocks)
                for number in range(_DENSE_PASSES + _SPARSE_PASSES):
                    fitter.improve(sparse=number >= _DENSE_PASSES)
                fitters += [fitter] if np.isfinite(fitter.log_evidence) else []
    for fitter in sorted(fitters, key=lambda fitter: -fitter.log_evidence):
        with suppress(np.linalg.LinAlgError):
            return fitter.result(rng)
    return None


def _bounded(joints: Sequence[Joint]) -> list[bool]:
    """Which may have stops."""
    return [joint.position is not None and not joint.angle for joint in joints]


class _Fitter:
    def __init__(
        self, joints: Sequence[Joint], series: Series, maybe_angles: Bools, knocks: bool
    ) -> None:
        self.joints, self.series, self.n = joints, series, len(joints)
        library = self.library = Library(joints, series, maybe_angles)
        self.path = Trajectory(
            joints, library, series, recent_commands(series, np.arange(len(series)), MAX_TAPS)
        )
        latency = self._rough_latency()
        self.weights = library.weights_for(delay=latency / 2, lag=latency / 2)
        self.present, self.settled = library.chance > 0, True
        force, change = library.acceleration, library.change[self.path.shown]
        self.forces = Noise(0.3 * force, _LEAST_FORCE * force, len(series))
        self.sensors = Noise(
            0.1 * change, _LEAST_SENSOR * change, len(series), _FIRST_JITTER * series.period
        )
        self.trust = min(1.0, _INDEPENDENT_ROWS / len(series))
        self.at_ends = self._rows_at_ends()
        self.forces.exempt[self.at_ends.any(axis=(0, 2))] = knocks  # a knock jolts every joint
        self.forces.inflation[self.forces.exempt] = _KNOCK**2

    @property
    def log_evidence(self) -> float:
        return float(self.log_likelihood - np.log(len(self.series)) * self.present.sum() / 2)

    def improve(self, sparse: bool) -> None:
        """One Gauss-Newton step of the weights, then of the noise and the states."""
        library, path, weights = self.library, self.path, self.weights
        offsets = path.linearise(weights, by_weights=True)
        positions = path.shown < self.n
        self.sensors.rates[:, positions] = path.states[:, self.n + path.shown[positions]]
        system = path.system(self.forces.variance, self.sensors.variance)
        columns = path.filter(system, offsets, derivatives=True).innovations
        columns = columns.reshape(-1, len(weights) + 1)
        slopes, residual = columns[:, :-1], columns[:, -1]
        # Without a choice of terms, an unlikely one is kept small instead.
        size = np.ones(len(weights)) if sparse else np.sqrt(library.chance)
        table = np.column_stack([slopes * size, slopes @ weights - residual])
        self.regression = SparseRegression(self.trust * table.T @ table, library.chance)
        if sparse and self.settled:
            self.present = self.regression.most_probable(self.present, library.chance >= 0.5)
        steps = _STEP_SIZES[:, None] * (size * self.regression.mean(self.present) - weights)
        if not np.abs(steps).max() < _WILD:
            raise np.linalg.LinAlgError("the fit has diverged")
        offsets = path.offsets(weights + steps)
        # Take the longest step that does about what the linearisation foretold.
        real = (path.filter(system, offsets).innovations ** 2).sum(axis=(0, 1))
        foretold = ((residual[:, None] + slopes @ steps.T) ** 2).sum(axis=0)
        sound = real - foretold < 0.7 * np.maximum(real[-1] - foretold, 0) + 10 / self.trust
        # To drop terms may lead over a ridge, which the next pass then comes down from.
        bearable = sound | (sparse and self.settled) & (real < _RIDGE * real[-1])
        best = int(np.argmax(bearable & library.physical(weights + steps) | (_STEP_SIZES == 0)))
        self.settled = bool(sound[best])
        self.weights = weights + steps[best]
        self._smooth(offsets[:, :, best : best + 1], tails=sparse)

    def result(self, rng: np.random.Generator) -> Fit:
        draws = self.regression.draw(self.present, _SETS, _DRAWS_PER_SET, rng)
        draws += self.weights - self.regression.mean(self.present)
        draws = draws[np.abs(draws).max(axis=1) < _WILD]
        draws = np.vstack([self.weights, draws[self.library.physical(draws)]])
        # The draws come from a linearised problem. Keep those that truly fit as well as it says.
        system = self.path.system(self.forces.variance, self.sensors.variance)
        misfit = (self.path.filter(system, self.path.offsets(draws)).innovations ** 2).sum(
            axis=(0, 1)
        )
        allowed = misfit[0] + _MISFIT_A_TERM * self.present.sum() / self.trust
        draws = draws[misfit <= max(allowed, np.quantile(misfit, 0.25))]
        sensor_noise, jitter = np.zeros((2, 3 * self.n))
        sensor_noise[self.path.shown] = self.sensors.deviation
        jitter[self.path.shown] = np.sqrt(self.sensors.jitter)
        noise = self.forces.deviation, sensor_noise, jitter[: self.n]
        return Fit(self.joints, self.library, self.weights, draws, *noise, self._stops())

    def _smooth(self, offsets: Floats, tails: bool) -> None:
        path, forces, sensors = self.path, self.forces, self.sensors
        for _ in range(_NOISE_STEPS):
            system = path.system(forces.variance, sensors.variance)
            filtered = path.filter(system, offsets)
            correction, smoothed = run_smoother(system, filtered)
            # A row's push shows in the next row's score. Its mean and its rise share a variance.
            score = np.roll(smoothed.score, -1, axis=0)[:, None] @ path.pushes
            information = path.pushes * (np.roll(smoothed.information, -1, axis=0) @ path.pushes)
            shape = len(score), -1, self.n
            self.push = score[:, 0, : self.n] * forces.variance
            if not self.settled:
                break
            forces.update(
                (score**2).reshape(shape).sum(1), information.reshape(shape).sum(1), tails
            )
            sensors.update(smoothed.sensor_score**2, smoothed.sensor_information, tails)
        path.states = path.states + correction
        fit = -(filtered.innovations**2).sum() / 2 - np.log(filtered.deviation).sum()
        self.log_likelihood = float(fit) + forces.log_prior() + sensors.log_prior()

    def _rough_latency(self) -> float:
        """The periods by which accelerations follow the commands most closely."""
        series = self.series
        accelerations = np.array([joint.motion(series)[1] for joint in self.joints])
        accelerations /= self.library.acceleration[:, None]
        recent = self.path.commands[:, ::-1][:, : 4 * span(series) + 2]
        commands = recent[windows(series)[:, :-1]].mean(axis=1)  # (windows, latencies, width)
        match = (np.tensordot(accelerations, commands, 1) ** 2).sum(axis=2)
        return float(match[match.max(axis=1).argmax()].argmax()) + 0.2  # off the kink at 0

    def _rows_at_ends(self) -> Bools:
        """(2, rows, n): the periods that come near each joint's least and greatest position."""
        outward = _SIDES[:, None] * self.path.states
        positions, rates = outward[..., : self.n], outward[..., self.n : 2 * self.n]
        reach = positions + np.maximum(rates, 0) * self.series.period
        reach = np.maximum(reach, np.roll(positions, -1, axis=1))
        ends = positions.max(axis=1, keepdims=True) - _NEAR_END * np.ptp(positions[0], axis=0)
        return np.asarray((reach > ends) & ~self.series.last[:, None] & _bounded(self.joints))

    def _stops(self) -> Floats:
        """The ends of travel at which a great force pushed back."""
        pushed_back = _SIDES[:, None] * self.push < -_LEAST_KNOCK * self.library.acceleration
        struck = (self.at_ends & pushed_back & (self.forces.inflation > _KNOCK)).any(axis=1)
        positions = self.path.states[:, : self.n]
        return np.where(struck, [positions.min(axis=0), positions.max(axis=0)], _SIDES * np.inf)
