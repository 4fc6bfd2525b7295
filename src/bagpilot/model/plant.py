"""Many simulated robots: sampled models of several structures, with noise and perturbations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model.constants import MEMBERS
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure

_POOL = 1 << 14  # normal numbers, drawn once: a step takes them from a random place on


@dataclass(frozen=True)
class Perturbation:
    """How the simulated robots differ from the best estimate. Episodes spread over each range."""

    noise: float = 1.0  # multiplies that of plant and sensors
    spread: float = 1.0  # multiplies the differences between sampled models
    blur: float = 0.0  # moves the recorded starts by up to this many standard deviations
    gain: tuple[float, float] = (1.0, 1.0)  # multiplies the command's distance from `stop`
    delay: tuple[float, float] = (0.0, 0.0)  # seconds, beyond the fitted delay
    load: float = 0.0  # a constant of up to this many standard deviations of the recorded commands
    dead_band: float = 0.0  # about `stop`, of up to this share of half the command's range
    disturbance: tuple[float, float] = (1.0, 1.0)  # multiplies the plant's noise alone


EXACT = Perturbation(noise=0.0, spread=0.0)
LIKELY = Perturbation()
HARSH = Perturbation(noise=1.25, spread=1.75, blur=0.5, gain=(0.9, 1.1))


class Plants:
    """`count` episodes with `copies` rows each. The structures take equal blocks of episodes."""

    def __init__(
        self,
        structures: Sequence[Structure],
        series: Series,
        perturbation: Perturbation,
        shape: tuple[int, int],
        command_range: Floats,
        rng: np.random.Generator,
    ) -> None:
        count, copies = shape
        self._structures, self._series, self._rng, self._count = structures, series, rng, count
        self._members = [
            s.members(min(MEMBERS, count), rng, perturbation.spread) for s in structures
        ]
        # By row:
        self.episode = np.repeat(np.arange(count), copies)
        self.structure = self.episode * len(structures) // count
        self.member = self.episode % min(MEMBERS, count)
        self._blocks = self._find_blocks()
        self._states: list[Floats] = []
        self._noise_size = max(structure.noise_size for structure in structures)
        self._pool = rng.standard_normal((_POOL + count, self._noise_size)) * perturbation.noise

        def spread(low: float, high: float) -> Floats:
            return np.asarray(rng.permutation(np.linspace(high, low, count))[self.episode, None])

        self._loudness = np.ones((len(self.episode), self._noise_size))
        if perturbation.disturbance != (1, 1):
            shares = np.exp(spread(*np.log(perturbation.disturbance)))
            for structure, rows in self._each():
                self._loudness[rows, : structure.disturbances] = shares[rows]
        self._has_dead_band = perturbation.dead_band > 0
        self._dead_band = np.zeros((len(self.episode), 0))
        if self._has_dead_band:
            self._dead_band = spread(0, perturbation.dead_band) * command_range / 2
        self._distorts = perturbation.gain != (1, 1) or bool(perturbation.load)
        self.gain = spread(*perturbation.gain)
        loads = [spread(-size, size) for size in perturbation.load * series.commands.std(axis=0)]
        self._offset = np.hstack(loads) + (1 - self.gain) * series.rest
        # A delay of a part of a period blends two commands.
        lags = np.arange(np.ceil(perturbation.delay[1] / series.period) + 1)
        self.delay = spread(*perturbation.delay)
        # These two are (lags, 1 or width, rows), so that NumPy's inner loops are long.
        self._blend = np.maximum(1 - np.abs(self.delay.T / series.period - lags[:, None, None]), 0)
        self._sent = np.tile(series.rest[:, None], (len(lags), 1, len(self.episode)))

    def start(self, outputs: Floats) -> None:
        """Begin from (episodes, outputs)."""
        self._states = [s.start(outputs[self.episode[rows]]) for s, rows in self._each()]

    def resume(self, rows: Ints) -> None:
        """Begin each episode in the state of a row of the series."""
        self._states = [s.resume(self._series, rows[self.episode[b]]) for s, b in self._each()]
        self._sent[:] = self._series.earlier_commands(1, rows[self.episode]).T

    def restart(self, which: Bools, outputs: Floats) -> None:
        """Begin anew in the marked rows, from their rows of `outputs`."""
        for (structure, rows), states in zip(self._each(), self._states, strict=True):
            states[which[rows]] = structure.start(outputs[rows][which[rows]])
        self._sent[:, :, which] = self._series.rest[:, None]

    def step(self, commands: Floats) -> Floats:
        """The (rows, outputs) readings one period later."""
        if len(self._blend) > 1:
            self._sent = np.concatenate([commands.T[None], self._sent[:-1]])
            commands = (self._blend * self._sent).sum(axis=0).T
        if self._has_dead_band:
            lost = np.minimum(commands - self._series.rest, self._dead_band)
            commands = commands - np.maximum(lost, -self._dead_band)
        if self._distorts:
            commands = commands * self.gain + self._offset
        noise = self._pool[self._rng.integers(_POOL) :].take(self.episode, axis=0) * self._loudness
        parts = [
            structure.step(
                members,
                self.member[rows],
                states,
                commands[rows],
                noise[rows, : structure.noise_size],
            )
            for structure, rows, members, states in zip(
                self._structures, self._blocks, self._members, self._states, strict=True
            )
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def keep(self, kept: Bools) -> None:
        """Drop the other rows."""
        self._states = [s[kept[rows]] for s, rows in zip(self._states, self._blocks, strict=True)]
        self._blend, self._sent = (own.compress(kept, axis=2) for own in (self._blend, self._sent))
        self._loudness = self._loudness[kept]
        for name in ("episode", "structure", "member", "gain", "delay", "_offset", "_dead_band"):
            setattr(self, name, getattr(self, name)[kept])
        self._blocks = self._find_blocks()

    def _each(self) -> list[tuple[Structure, slice]]:
        return list(zip(self._structures, self._blocks, strict=True))

    def _find_blocks(self) -> list[slice]:
        edges = np.searchsorted(self.structure, np.arange(len(self._structures) + 1))
        return list(map(slice, edges[:-1], edges[1:]))
