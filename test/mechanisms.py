"""Pendulums by their textbook equations, to compare the rigid-body model with."""

import numpy as np

from bagpilot import Samples
from bagpilot.task.loading import make_task

CART, ROD, LENGTH, GRAVITY = 0.5, 0.5, 0.5, 9.81


def cart_pole(state, force, friction=0.0):
    """The rates of (x, angle, speed, rate). The angle is 0 where the rod hangs."""
    _, angle, speed, rate = state
    sine, cosine = np.sin(angle), np.cos(angle)
    force = force - 0.1 * speed - friction * np.tanh(speed / 0.02)
    mass, whirl = 4 * (CART + ROD) - 3 * ROD * cosine**2, ROD * LENGTH * rate**2 * sine
    along = (2 * whirl + 3 * ROD * GRAVITY * sine * cosine + 4 * force) / mass
    return np.array([speed, rate, along, -1.5 * (along * cosine + GRAVITY * sine) / LENGTH])


class CartPole:
    """With a drive and stops as hardware has them. A state may hold many carts."""

    def __init__(self, period=0.05, friction=0.0, dead_band=0.0, delay=0.0, lag=0.0, stop=np.inf):
        self.slices = round(period / 0.005)
        self.friction, self.dead_band, self.lag, self.stop = friction, dead_band, lag, stop
        self.queue, self.force = [0.0] * round(delay / 0.005), 0.0

    def step(self, state, command):
        for _ in range(self.slices):
            self.queue.append(command - np.clip(command, -self.dead_band, self.dead_band))
            wanted = self.queue.pop(0)
            half = np.exp(-0.0025 / self.lag) if self.lag else 0
            self.force = wanted + (self.force - wanted) * half
            middle = state + 0.0025 * cart_pole(state, self.force, self.friction)
            state = state + 0.005 * cart_pole(middle, self.force, self.friction)
            self.force = wanted + (self.force - wanted) * half
            lost = state[2] * (np.abs(state[0]) > self.stop) * (state[0] * state[2] > 0)
            state[3] += 1.5 * np.cos(state[1]) * lost / LENGTH
            state[0], state[2] = np.clip(state[0], -self.stop, self.stop), state[2] - lost
        return state


def cart_task(**changes):
    content = {
        "name": "cart",
        "period": 0.05,
        "observation": {"x": {}, "angle": {"wrap": True}, "speed": {}, "rate": {}},
        "command": {"columns": ["force"], "range": [-10, 10]},
        "track": {"x": {"within": 0.1}, "angle": {"to": "pi", "within": 0.17}},
        "max_steps": 100,
    }
    return make_task(content | changes)


def cart_observations(task, states, set_points=None):
    """The task's observations of (4, rows) states."""
    signals = dict(zip(("x", "angle", "speed", "rate"), states, strict=True)) | (set_points or {})
    signals = task.derivation.batch(signals, {}, states.shape[1])
    return np.column_stack([signals[name] for name in task.observation_names])


def cart_samples(task, steps=60, seed=0, noise=0.003, jitter=0.0, **hardware):
    """One episode of random forces, each held for a few periods."""
    rng, plant = np.random.default_rng(seed), CartPole(task.period, **hardware)
    actions = np.repeat(task.actions.sample(steps, rng), rng.integers(1, 6, steps), axis=0)[:steps]
    states = [np.zeros(4)]
    for force in task.actions.commands(actions)[:, 0]:
        states.append(plant.step(states[-1], force))
    readings = np.transpose(states) + noise * rng.standard_normal((4, steps + 1))
    readings[:2] += np.transpose(states)[2:] * jitter * rng.standard_normal(steps + 1)
    set_points = {name: np.zeros(steps + 1) for name in task.set_points}
    seen = cart_observations(task, readings, set_points)
    return Samples(seen[:-1], actions, np.zeros(steps), seen[1:], np.zeros(steps)).for_task(task)
