"""The terms that a mechanism may have, with their prior, and the mechanisms that weights give.

A weight has a unit normal prior if its term is present. Sizes come from the recording's typical
rates and accelerations, so no unit matters.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.model.rigid_body.drive import MAX_TAPS, drive_taps
from bagpilot.model.rigid_body.dynamics import Mechanisms
from bagpilot.model.rigid_body.joints import Joint
from bagpilot.model.series import Series

_CREEP = 0.04  # of a joint's typical rate
_RADIANS_A_SUBSTEP, _MOST_SUBSTEPS = 0.6, 4
_LATENCY_SECONDS = 0.04  # the prior's size of a delay or a lag, unless the period is longer
# A position that is not wrapped may still be in radians, if it moves about this far.
_RADIANS = (1.5, 4 * math.pi)
# No way of moving may be lighter than this, beside the joints' own inertias.
_LEAST_INERTIA = 0.02


class Library:
    """`chance` is each term's prior probability; `rate` and `acceleration` are typical values.

    `maybe_angles` marks further joints whose sines and cosines may be terms.
    """

    def __init__(self, joints: Sequence[Joint], series: Series, maybe_angles: Bools) -> None:
        n, m = len(joints), series.commands.shape[1]
        self.period = series.period
        rough = np.array([joint.motion(series) for joint in joints])
        self.rate, self.acceleration = np.sqrt((rough**2).mean(axis=2)).T + 1e-12
        self.change = np.r_[self.rate, self.acceleration, self.acceleration] * self.period
        positions = np.column_stack([joint.positions(series) for joint in joints])
        self._centre, self.angles = positions.mean(axis=0), np.array([j.angle for j in joints])
        extent = np.ptp(positions, axis=0)
        self.waves, plausible, single = _waves(self.angles, maybe_angles)
        self._wave_means = _sines(self.waves, positions).mean(axis=0)
        self._turns = self.waves[:, :n] != 0  # (waves, n)
        self._anywhere = _sines(self.waves, np.random.default_rng(0).uniform(0, math.tau, (48, n)))
        # Gravity is about the square of a small swing's frequency, or a large swing's acceleration.
        gravity = np.maximum(self.acceleration, (self.acceleration / self.rate) ** 2)
        self._top_rate = 3 * np.maximum(np.abs(rough[:, 0]).max(axis=1), 6 * self.rate)
        self._top_rate = np.maximum(self._top_rate, 6 * np.sqrt(gravity) * self.angles)
        turn = np.abs(rough[self.angles, 0]).max() * self.period
        self._substeps = min(math.ceil(turn / _RADIANS_A_SUBSTEP), _MOST_SUBSTEPS)
        energy = np.where(self._turns, gravity / self.rate**2, np.inf).min(axis=1)
        own, lower = np.eye(n), np.tri(n)
        placed = np.array([joint.position is not None for joint in joints])
        sensed = np.array([joint.rate is not None for joint in joints]) * placed
        push, pair = self.acceleration[:, None], 1 / np.outer(self.rate, self.rate)
        reach = np.abs(series.commands).max(axis=0) + 1e-12
        latency = max(1.0, _LATENCY_SECONDS / self.period)
        # A joint's own inertia does not change as it turns, but for the first of a chain.
        turning = np.where(own * self._turns[:, :, None], 0.3, 1.0) * np.where(own, 0.4, 1.0)
        # name: (the size of a weight of 1, the chance of the term)
        blocks = {
            "log_inertia": (1.5, np.arange(n) > 0),  # forces are in units of the first joint's
            "coupling": (0.7 * pair, 0.2 * (lower - own)),
            "wave_inertia": (0.7 * pair, 0.5 * lower * turning * plausible[:, None, None]),
            "potential": (2 * energy, 0.5 * plausible * single),
            "damping": (0.5 * push / self.rate, np.where(own, 0.6, 0.02)),
            "friction": (0.2 * self.acceleration, 0.2),
            "stiffness": (self.acceleration / (extent + 1e-12), 0.03 * (placed & ~self.angles)),
            "bias": (0.2 * self.acceleration, np.full(n, 0.02)),
            "gain": (3 * push / reach, np.full((n, m), 0.3 if n > 1 else 1.0)),
            "dead_band": (0.1 * reach, np.full(m, 0.2)),
            "delay": (latency, 0.5),
            "lag": (2 * latency, 0.3),
            "averaging": (1.0, 0.3 * sensed),
            "smoothing": (0.5, 0.2 * sensed),
        }
        self._sizes: dict[str, Floats] = {}
        self._used: dict[str, Bools] = {}
        self.places: dict[str, slice] = {}
        chances: list[float] = []
        for name, block in blocks.items():
            size, chance = np.broadcast_arrays(*block)
            self._sizes[name], self._used[name] = size[chance > 0], chance > 0
            self.places[name] = slice(len(chances), len(chances) + len(self._sizes[name]))
            chances += chance[chance > 0].tolist()
        self.chance = np.array(chances, float)

    def values(self, name: str, weights: Floats) -> Floats:
        """One block's coefficients, with the particles last, from (particles, terms) weights."""
        values = np.zeros((*self._used[name].shape, len(weights)))
        values[self._used[name]] = (weights[:, self.places[name]] * self._sizes[name]).T
        return values

    def weights_for(self, **values: float) -> Floats:
        """The weights with these values in the named blocks, and no other term."""
        weights = np.zeros(len(self.chance))
        for name, value in values.items():
            weights[self.places[name]] = value / self._sizes[name]
        return weights

    def mechanisms(self, weights: Floats, most_taps: int = MAX_TAPS) -> Mechanisms:
        """A particle for each row of weights, without the waves that none of them has."""
        values = {name: self.values(name, weights) for name in self.places}
        inertia, wave_inertia, potential, own = self._energy_terms(weights)
        used = wave_inertia.any(axis=(1, 2, 3)) | potential.any(axis=1)
        stiffness = values["stiffness"] * own
        return Mechanisms(
            period=float(self.period),
            substeps=self._substeps,
            waves=self.waves[used],
            creep=_CREEP * self.rate,
            top_rate=self._top_rate,
            inertia=inertia,
            wave_inertia=np.ascontiguousarray(wave_inertia[used]),
            potential=np.ascontiguousarray(potential[used]),
            damping=values["damping"] * own[:, None],
            friction=values["friction"] * own,
            stiffness=stiffness,
            bias=values["bias"] * own + stiffness * self._centre[:, None],
            gain=values["gain"] * own[:, None],
            dead_band=values["dead_band"],
            taps=drive_taps(values["delay"], values["lag"], most_taps),
            averaging=values["averaging"],
            smoothing=np.clip(values["smoothing"], -0.5, 0.99),
        )

    def own_inertia(self, weights: Floats) -> Floats:
        """(n, particles): each joint's, on average over the recording."""
        return np.exp(self.values("log_inertia", weights)) / self.rate[:, None] ** 2

    def physical(self, weights: Floats) -> Bools:
        """Which rows of weights give a mass matrix that is positive at every angle."""
        inertia, wave_inertia, _, own = self._energy_terms(weights)
        mass = inertia + np.tensordot(self._anywhere, wave_inertia, 1)
        mass /= np.sqrt(own[:, None] * own)
        least = np.linalg.eigvalsh(np.moveaxis(mass, -1, 0)).min(axis=(1, 2))
        return np.asarray(least > _LEAST_INERTIA)

    def _energy_terms(self, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The mass matrix's constant part and its waves, the potential, and the own inertias.

        A term is measured against the lightest joint that it touches, and a wave adds nothing to a
        joint's mean inertia. Otherwise a fit could explain a joint away, by a mass and forces of 0.
        """
        own = self.own_inertia(weights)
        lightness = 1 / (own * self.rate[:, None] ** 2)
        diagonal = np.eye(len(own), dtype=bool)

        def unit(touched: Bools) -> Floats:
            return np.asarray(touched.sum(axis=-1)[..., None] / (touched @ lightness))

        def symmetric(lower: Floats) -> Floats:
            return np.asarray(lower + np.swapaxes(lower, -2, -3) * ~diagonal[:, :, None])

        pairs = diagonal[:, None] | diagonal
        waves = self.values("wave_inertia", weights) * unit(pairs | self._turns[:, None, None])
        inertia = symmetric(self.values("coupling", weights) * unit(pairs))
        inertia[diagonal] = own - np.tensordot(self._wave_means, waves, 1)[diagonal]
        return inertia, symmetric(waves), self.values("potential", weights) * unit(self._turns), own


def may_be_angles(joints: Sequence[Joint], series: Series) -> Bools:
    """Which positions are not wrapped, but move about as far as an angle in radians does."""
    extents = np.array([np.ptp(joint.positions(series)) * (not joint.angle) for joint in joints])
    return np.asarray((_RADIANS[0] < extents) & (extents < _RADIANS[1]))


def _waves(angles: Bools, maybe: Bools) -> tuple[Floats, Floats, Bools]:
    """Rigid links give sums and differences of angles, and in the mass matrix also doubles.

    Returns the waves, how plausible each is, and which are no doubles.
    """
    vectors = itertools.product(*[(-1, 0, 1) if turns else (0,) for turns in angles | maybe])
    single = [vector for vector in vectors if vector > (0,) * len(angles)]
    double = 2 * np.eye(len(angles))[angles]
    vectors_twice = np.repeat(np.vstack([single, double]), 2, axis=0)
    phases = np.resize([0, math.pi / 2], len(vectors_twice))
    turns = vectors_twice != 0
    plausible = 0.6 ** (np.abs(vectors_twice).sum(axis=1) - 1) * 0.05 ** (turns & ~angles).sum(
        axis=1
    )
    return (
        np.column_stack([vectors_twice, phases]),
        plausible,
        np.arange(len(turns)) < 2 * len(single),
    )


def _sines(waves: Floats, positions: Floats) -> Floats:
    return np.sin(positions @ waves[:, :-1].T + waves[:, -1])
