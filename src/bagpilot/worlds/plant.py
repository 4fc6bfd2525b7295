"""A world with the imperfections that the task file orders: varied starts, noise and delay."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.set_points import SetPointSteps
from bagpilot.task.task import Task
from bagpilot.worlds.base import World

_INSTANT = 1e-9  # seconds


class Plant:
    """Send a command, advance, sense. A command takes hold after the delay, and then stays."""

    def __init__(self, task: Task, gui: bool = False) -> None:
        if (settings := task.spec.world) is None:
            raise BagpilotError(f"task {task.name} has no 'world', so it cannot be simulated")
        self.task, self._delay = task, settings.delay
        noise = settings.noise
        widths = (
            noise.command if isinstance(noise.command, list) else [noise.command] * len(task.stop)
        )
        if len(widths) != len(task.stop):
            raise BagpilotError(f"world.noise.command: give one width, or {len(task.stop)}")
        self._command_noise = [(index, width) for index, width in enumerate(widths) if width]
        sensor = (
            noise.sensor
            if isinstance(noise.sensor, dict)
            else dict.fromkeys(task.sensed, noise.sensor)
        )
        self._sensor_noise = [(name, deviation) for name, deviation in sensor.items() if deviation]
        for name in sensor:
            if name not in task.sensed:
                raise BagpilotError(
                    f"world.noise.sensor: {unknown('sensed signal', name, task.sensed)}"
                )
        self._starts = {False: settings.start, True: settings.start | task.spec.explore.start}
        self._pending: deque[tuple[float, Sequence[float]]] = deque()
        self.world: World = settings.load()(task, settings, gui)
        for name in self._starts[True]:
            if name not in self.world.start_names:
                self.world.close()
                raise BagpilotError(f"start: {unknown('name', name, self.world.start_names)}")

    def reset(self, seed: int, episode: int, exploring: bool) -> None:
        """All chance depends on these three, so that an episode is the same wherever it runs."""
        self._rng = np.random.default_rng([seed, episode, int(exploring)])
        self._command: Sequence[float] = self.task.stop
        self._time = 0.0
        self._pending.clear()
        draw = self._rng.random
        start = {
            name: low + (high - low) * draw()
            for name, (low, high) in self._starts[exploring].items()
        }
        self.world.reset(start, self._rng)
        self._set_points = SetPointSteps(self.task, 1, self._rng) if self.task.set_points else None

    def send(self, command: Sequence[float]) -> None:
        if self._command_noise:
            command = list(command)
            for index, width in self._command_noise:
                command[index] += width * (2 * self._rng.random() - 1)
        if self._delay:
            self._pending.append((self._time + self._delay, command))
        else:
            self._command = command

    def advance(self, seconds: float) -> None:
        end = self._time + seconds
        while self._pending and self._pending[0][0] < end - _INSTANT:
            due, command = self._pending.popleft()
            if due > self._time + _INSTANT:
                self.world.advance(self._command, round(due - self._time, 9))
                self._time, seconds = due, round(end - due, 9)
            self._command = command
        self.world.advance(self._command, seconds)
        self._time = end

    def sense(self) -> dict[str, float]:
        """The task's inputs: what the sensors read, and the set points."""
        signals = self.world.signals()
        if self._set_points:
            levels = self._set_points.at(round(self._time / self.task.period))[0].tolist()
            signals.update(zip(self.task.set_points, levels, strict=True))
        for name, deviation in self._sensor_noise:
            signals[name] += deviation * self._rng.standard_normal()
        return signals
