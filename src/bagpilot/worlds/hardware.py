"""What a motor's driver does to a command, and a sensor to a true value.

The arithmetic is plain, so that a value may be one robot's number or an array for many.
"""

import math
from collections import deque
from typing import Any

from bagpilot.task.settings.hardware import MotorSpec, SensorSpec


class Driver:
    """A dead band, and then a first-order lag."""

    def __init__(self, spec: MotorSpec) -> None:
        self._band, self._lag = spec.dead_band, spec.lag
        self._level: Any = 0.0

    def reset(self, command: float) -> None:
        """Begin settled at this command."""
        self._level = self._beyond_band(command)

    def output(self, command: Any, seconds: float) -> Any:
        """The mean of what comes out over the next `seconds`."""
        wanted = self._beyond_band(command)
        if not self._lag:
            return wanted
        gap, closed = self._level - wanted, -math.expm1(-seconds / self._lag)
        self._level = self._level - gap * closed
        return wanted + gap * (closed * self._lag / seconds)

    def _beyond_band(self, command: Any) -> Any:
        return (abs(command) > self._band) * (command - self._band * (2 * (command > 0) - 1))


class Sensor:
    """Filters and delays a value, adds a bias, and rounds it.

    An encoder's rate is not rounded: it is the filtered change of the count.
    """

    def __init__(self, spec: SensorSpec, is_rate: bool) -> None:
        step = math.tau / spec.counts if spec.counts else spec.resolution
        self._spec = spec
        self._count_step = step if is_rate else None
        self._step = None if is_rate else step
        self.has_memory = bool(spec.filter or spec.delay)

    def reset(self, value: Any, bias: Any) -> None:
        """Begin settled at this value."""
        self._true = self._filtered = value
        self._bias, self._time = bias, 0.0
        self._within_count: Any = 0.5
        self._history = deque([(-self._spec.delay, value), (0.0, value)])

    def follow(self, value: Any, seconds: float) -> None:
        """Take the true value, `seconds` after the last. Only a sensor with memory needs this."""
        mean, self._true = (self._true + value) / 2, value
        if self._count_step:
            counts, self._within_count = divmod(
                self._within_count + mean * (seconds / self._count_step), 1
            )
            mean = counts * (self._count_step / seconds)
        if self._spec.filter:
            value = mean + (self._filtered - mean) * math.exp(-seconds / self._spec.filter)
        self._filtered = value
        if self._spec.delay:
            self._time += seconds
            self._history.append((self._time, value))
            while self._history[1][0] < self._time - self._spec.delay:
                self._history.popleft()

    def read(self, value: Any, noise: Any) -> Any:
        """The reading, when the true value is `value`."""
        if self._spec.delay:
            (earlier, old), (later, new) = self._history[0], self._history[1]
            value = old + (new - old) * (self._time - self._spec.delay - earlier) / (
                later - earlier
            )
        elif self._spec.filter:
            value = self._filtered
        value = value + self._bias + noise
        return (value / self._step + 0.5) // 1 * self._step if self._step else value
