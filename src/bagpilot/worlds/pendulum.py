"""The pendulum on a cart of Lagoudakis and Parr (2003), by its equation."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.settings.worlds import PendulumSettings
from bagpilot.task.task import Task
from bagpilot.worlds.base import Joints, Picture, World


class PendulumWorld(World):
    """Signals `angle` and `rate`; the command is the force on the cart, which is not tracked."""

    start_names = ("angle", "rate")
    # With NumPy in its place, the equation moves many pendulums at once.
    maths: Any = math

    def __init__(self, task: Task, settings: PendulumSettings, gui: bool = False) -> None:
        super().__init__(task, settings, gui)
        for name in task.sensed:
            if name not in self.start_names:
                raise BagpilotError(f"the pendulum: {unknown('signal', name, self.start_names)}")
        self._gravity, self._length = settings.gravity, settings.half_length
        self._inverse_mass = 1 / (settings.pole_mass + settings.cart_mass)
        self._coupling = self._inverse_mass * settings.pole_mass * settings.half_length
        self._angle = self._rate = 0.0

    def acceleration(self, angle: Any, rate: Any, force: Any) -> Any:
        sin, cos = self.maths.sin(angle), self.maths.cos(angle)
        torque = self._gravity * sin - cos * (
            self._coupling * rate * rate * sin + self._inverse_mass * force
        )
        return torque / (4 * self._length / 3 - self._coupling * cos * cos)

    def reset(self, start: Mapping[str, float], rng: np.random.Generator) -> None:
        self._angle, self._rate = start.get("angle", 0.0), start.get("rate", 0.0)

    def advance(self, command: Sequence[float], seconds: float) -> None:
        """One step of the classical Runge-Kutta method."""
        angle, rate1, force, half = self._angle, self._rate, command[0], seconds / 2
        gain1 = self.acceleration(angle, rate1, force)
        rate2 = rate1 + half * gain1
        gain2 = self.acceleration(angle + half * rate1, rate2, force)
        rate3 = rate1 + half * gain2
        gain3 = self.acceleration(angle + half * rate2, rate3, force)
        rate4 = rate1 + seconds * gain3
        gain4 = self.acceleration(angle + seconds * rate3, rate4, force)
        self._angle += seconds * (rate1 + 2 * rate2 + 2 * rate3 + rate4) / 6
        self._rate += seconds * (gain1 + 2 * gain2 + 2 * gain3 + gain4) / 6

    def signals(self) -> dict[str, float]:
        return {"angle": self._angle, "rate": self._rate}

    def joints(self) -> Joints:
        return Joints(["pole_hinge"], [self._angle], [self._rate])

    def render(self, width: int, height: int) -> Picture:
        from PIL import Image, ImageDraw

        image = Image.new("RGB", (width, height), "white")
        draw, x, y, unit = ImageDraw.Draw(image), width / 2, height * 0.8, height / 16
        draw.rectangle((x - 2 * unit, y - unit, x + 2 * unit, y + unit), fill="#2a6fb0")
        tip = (x + 10 * unit * math.sin(self._angle), y - 10 * unit * math.cos(self._angle))
        draw.line([(x, y), tip], fill="#e8802a", width=max(1, round(unit / 2)))
        return np.asarray(image)
