"""A 2-D lidar among straight walls."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.policy.hierarchy.graph import Points
from bagpilot.task.settings.office import LidarSettings

_TILE = 1.0  # metres; the walls in range are looked up when the robot enters another


class Scan(NamedTuple):
    """The content of a sensor_msgs/LaserScan. By REP 117, +inf is too far and -inf too near."""

    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: Floats


class Lidar:
    """Beams all around, the first straight ahead. Each is intersected with the walls exactly."""

    def __init__(self, settings: LidarSettings, starts: Points, ends: Points) -> None:
        self._settings, self._starts, self._ends = settings, starts, ends
        self._middles, self._half_lengths = (starts + ends) / 2, np.abs(ends - starts) / 2
        self._increment = math.tau / settings.beams
        self._directions = np.exp(1j * self._increment * np.arange(settings.beams))
        self._tile, self._near = complex(math.inf), (starts, ends)

    def scan(self, position: complex, yaw: float, rng: np.random.Generator) -> Scan:
        settings = self._settings
        ranges = self._distances(position, yaw) + rng.normal(0, settings.noise, settings.beams)
        ranges[ranges > settings.range[1]] = np.inf
        ranges[ranges < settings.range[0]] = -np.inf
        return Scan(0.0, self._increment, *settings.range, ranges)

    def beams_in(self, sectors: Sequence[tuple[float, float]]) -> Ints:
        """(sectors, most beams in one): each sector's beams, the last repeated to fill its row."""
        low, high = np.reshape(sectors, (-1, 2)).T / self._increment
        first = np.ceil(low - 1e-6).astype(int)
        last = np.maximum(np.floor(high + 1e-6).astype(int), first)
        offsets = np.arange((last - first).max(initial=0) + 1)
        return np.minimum(first[:, None] + offsets, last[:, None]) % self._settings.beams

    def _distances(self, position: complex, yaw: float) -> Floats:
        starts, ends = (points - position for points in self._walls_near(position))
        areas = starts.real * ends.imag - starts.imag * ends.real
        facing = np.flatnonzero(areas > 0)
        turn = complex(math.cos(yaw), -math.sin(yaw))
        starts, ends, areas = starts[facing] * turn, ends[facing] * turn, areas[facing]
        # Each face meets a run of neighbouring beams.
        first = np.ceil(np.angle(starts) / self._increment - 1e-9).astype(int)
        last = np.floor(np.angle(ends) / self._increment + 1e-9).astype(int)
        counts = (last - first + 1) % self._settings.beams
        faces = np.repeat(np.arange(len(counts)), counts)
        beams = (np.arange(len(faces)) + (first + counts - counts.cumsum())[faces]) % len(
            self._directions
        )
        slant = (self._directions[beams].conj() * (ends - starts)[faces]).imag
        distances = np.full(self._settings.beams, np.inf)
        np.minimum.at(distances, beams, areas[faces] / np.maximum(slant, 1e-30))
        return distances

    def _walls_near(self, position: complex) -> tuple[Points, Points]:
        tile = complex(round(position.real / _TILE), round(position.imag / _TILE)) * _TILE
        if tile != self._tile:
            gaps = np.abs(self._middles - tile) - self._half_lengths
            near = gaps < self._settings.range[1] + _TILE
            self._tile, self._near = tile, (self._starts[near], self._ends[near])
        return self._near
