"""A world with what the task file adds: varied starts, noise, delay, motors and sensors."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.set_points import SetPointSteps
from bagpilot.task.settings.families import WorldSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import World
from bagpilot.worlds.hardware import Driver, Sensor

# Of a period. A command's time is rounded by so much, since an engine closes a contact's gap in
# one step, however short: a step of nanoseconds would throw a robot into the air.
_INSTANT = 1e-3
_MAX_SLICES = 10  # of a period, in which lags and filters are followed
T = TypeVar("T")


class Plant:
    """Send a command, advance, sense. A command takes hold after the delay, and then stays.

    With `count`, every value is an array over so many episodes. The world must take arrays too.
    """

    def __init__(self, task: Task, gui: bool = False, count: int | None = None) -> None:
        if (settings := task.spec.world) is None:
            raise BagpilotError(f"task {task.name} has no 'world', so it cannot be simulated")
        self.task, self._settings, self._count = task, settings, count
        widths = settings.noise.command
        widths = for_each_value(
            task, "noise.command", widths if isinstance(widths, list) else [widths]
        )
        self._command_noise = [(index, width) for index, width in enumerate(widths) if width]
        self._sensor_noise = _sensor_noise(task, settings)
        self._sensors = _sensors(task, settings)
        self._following = [(name, s) for name, s in self._sensors.items() if s.has_memory]
        motors = for_each_value(task, "motor", settings.motor) if settings.motor else []
        self._drivers = [Driver(motor) for motor in motors]
        times = [m.lag for m in motors] + [s.filter or s.delay for s in settings.sensors.values()]
        shortest = min(filter(None, times), default=math.inf)
        self._slice = max(shortest / 2, task.period / _MAX_SLICES)
        self._starts = {False: settings.start, True: settings.start | task.spec.explore.start}
        self._pending: deque[tuple[float, Sequence[float]]] = deque()
        self._set_points: SetPointSteps | None = None
        self.world: World = settings.load()(task, settings, gui)
        for name in self._starts[True]:
            if name not in self.world.start_names:
                self.world.close()
                raise BagpilotError(f"start: {unknown('name', name, self.world.start_names)}")

    def reset(self, seed: int, episode: int, exploring: bool) -> None:
        """All chance depends on these three, so that an episode is the same wherever it runs."""
        task = self.task
        self._rng = np.random.default_rng([seed, episode, int(exploring)])
        self._command: Sequence[float] = task.stop
        self._time = 0.0
        self._pending.clear()
        start = {name: self._uniform(*ends) for name, ends in self._starts[exploring].items()}
        self.world.reset(start, self._rng)
        self._set_points = (
            SetPointSteps(task, self._count or 1, self._rng) if task.set_points else None
        )
        for driver, value in zip(self._drivers, task.stop, strict=False):
            driver.reset(value)
        true = self.world.signals() if self._sensors else {}
        for name, sensor in self._sensors.items():
            sensor.reset(true[name], self._uniform(*self._settings.sensors[name].bias))

    def send(self, command: Sequence[float]) -> None:
        if self._command_noise:
            command = list(command)
            for index, width in self._command_noise:
                command[index] = command[index] + width * self._uniform(-1, 1)
        if self._settings.delay:
            self._pending.append((self._time + self._settings.delay, command))
        else:
            self._command = command

    def advance(self, seconds: float) -> None:
        end, instant = self._time + seconds, _INSTANT * self.task.period
        while self._pending and self._pending[0][0] < end - instant:
            due, command = self._pending.popleft()
            if due > self._time + instant:
                self._hold(round(due - self._time, 9))
                self._time, seconds = due, round(end - due, 9)
            self._command = command
        self._hold(seconds)
        self._time = end

    def sense(self) -> dict[str, float]:
        """The task's inputs: what the sensors read, and the set points that the world leaves."""
        signals = self.world.signals()
        if self._set_points:
            levels = self._set_points.at(round(self._time / self.task.period))
            each = levels.T if self._count else levels[0].tolist()
            for name, level in zip(self.task.set_points, each, strict=True):
                signals.setdefault(name, level)
        for name, deviation in self._sensor_noise.items():
            noise: Any = deviation and deviation * self._rng.standard_normal(self._count)
            sensor = self._sensors.get(name)
            signals[name] = sensor.read(signals[name], noise) if sensor else signals[name] + noise
        return signals

    def _uniform(self, low: float, high: float) -> Any:
        return low + (high - low) * self._rng.random(self._count)

    def _hold(self, seconds: float) -> None:
        if not (self._drivers or self._following):
            self.world.advance(self._command, seconds)
            return
        slices = max(1, math.ceil(seconds / self._slice - 1e-6)) if seconds else 0
        for _ in range(slices):
            span, pairs = seconds / slices, zip(self._drivers, self._command, strict=False)
            self.world.advance([d.output(value, span) for d, value in pairs] or self._command, span)
            true = self.world.signals() if self._following else {}
            for name, sensor in self._following:
                sensor.follow(true[name], span)


def for_each_value(task: Task, key: str, given: list[T]) -> list[T]:
    """One setting for each of the command's values; a single one stands for all."""
    if len(given) not in (1, len(task.stop)):
        raise BagpilotError(f"world.{key}: give one, or one for each of {len(task.stop)} values")
    return given * (len(task.stop) // len(given))


def _sensor_noise(task: Task, settings: WorldSettings) -> dict[str, float]:
    """The standard deviation of each signal that is not read as it truly is."""
    given = settings.noise.sensor
    noise = given if isinstance(given, dict) else dict.fromkeys(task.sensed, given)
    for key, names in (("noise.sensor", noise), ("sensors", settings.sensors)):
        for name in names:
            if name not in task.sensed:
                raise BagpilotError(f"world.{key}: {unknown('sensed signal', name, task.sensed)}")
    return dict.fromkeys(settings.sensors, 0.0) | {n: size for n, size in noise.items() if size}


def _sensors(task: Task, settings: WorldSettings) -> dict[str, Sensor]:
    sensors = {}
    for name, spec in settings.sensors.items():
        counted = task.sensed[name].field == "velocity" and bool(spec.counts or spec.resolution)
        if counted and not spec.filter:
            raise BagpilotError(
                f"world.sensors.{name}: a velocity made from counts needs its 'filter', in seconds"
            )
        sensors[name] = Sensor(spec, counted)
    return sensors
