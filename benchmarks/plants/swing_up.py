"""Energy pumping, and then state feedback, for a pendulum on a cart or on an arm."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.task.expressions import wrap
from bagpilot.task.task import Task
from plants.pid import Controller, Gains


class SwingUp(Controller):
    """The observations are the carrier's position, the angle from hanging, and perhaps their rates.

    `frequency` is the hanging pendulum's, in rad/s. Missing rates are filtered differences.
    """

    def __init__(self, task: Task, gains: Gains, frequency: float) -> None:
        super().__init__(task, gains)
        self._frequency = frequency

    def initial_memory(self, count: int) -> Floats:
        """The seconds gone by, the last two positions, and their rates."""
        return np.zeros((count, 5))

    def step(self, memory: Floats, observations: Floats, applied: Floats) -> tuple[Floats, Floats]:
        gains, period, seconds = self.gains, self.task.period, memory[:, 0]
        positions, rates = observations.T[:2], observations.T[2:]
        if not len(rates):
            differences = wrap(positions - memory.T[1:3]) / period * (seconds > 0)
            rates = differences + (memory.T[3:] - differences) * np.exp(-period / gains["filter"])
        (place, angle), (speed, rate) = positions, rates
        energy = (rate / self._frequency) ** 2 / 2 - np.cos(angle) - gains["energy"]
        direction = np.tanh(gains["sharpness"] * rate * np.cos(angle + gains["lead"] * rate))
        pumping = np.clip(gains["pump"] * energy * direction, -gains["most"], gains["most"])
        pumping = np.where(
            seconds < gains["kick"], gains["most"], pumping
        )  # at rest it has no sign
        pumping -= gains["centre"] * place + gains["brake"] * speed
        tilt = wrap(angle - np.pi)
        balancing = gains["place"] * place + gains["speed"] * speed
        balancing -= gains["tilt"] * tilt + gains["rate"] * rate + gains["last"] * applied[:, 0]
        if "boost" in gains:  # against a dead band and dry friction
            balancing += gains["boost"] * np.tanh(balancing / gains["boost_width"])
        command = np.where(np.abs(tilt) < gains["catch"], balancing, pumping)
        memory = np.column_stack([seconds + period, *positions, *rates])
        return self.task.actions.nearest(command[:, None]), memory
