"""The linear model that regulators are designed for, fitted to runs in the model's environment."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.selection import Selection
from bagpilot.model import EXACT, LIKELY, ModelEnvironment, Perturbation
from bagpilot.model.structure import Structure
from bagpilot.task.task import Task


@dataclass(frozen=True)
class LinearModel:
    """x' = a x + b u + c. The state x is the last few outputs y, then the last few commands u.

    y is (observations[outputs] - centre) / scale. u is the command, from -1 to 1 over its range.
    """

    outputs: Ints  # the observations that the robot moves
    centre: Floats
    scale: Floats
    readings: int  # how many y the state holds
    a: Floats
    b: Floats
    c: Floats
    change: Floats  # (outputs,): the usual size of y' - y
    noise: Floats  # (outputs,): the variance that a prediction one period ahead leaves

    @property
    def effects(self) -> Floats:
        """(outputs, ages, width): of each command that is remembered, on y'."""
        count = len(self.outputs)
        weights = np.hstack([self.b[:count], self.a[:count, self.readings * count :]])
        return weights.reshape(count, -1, self.b.shape[1])

    @property
    def delay(self) -> float:
        """The mean number of periods from a command to its effect."""
        sizes = np.square(self.effects).sum(axis=(0, 2)) + 1e-30
        return round(float(np.average(np.arange(len(sizes)), weights=sizes)) + 1, 2)


def command_scale(task: Task) -> tuple[Floats, Floats]:
    """The middle of each value's range, and half its width."""
    low, high = task.actions.low, task.actions.high
    return (high + low) / 2, np.where(high > low, (high - low) / 2, 1)


def fit_linear_model(selection: Selection, structure: Structure, amplitude: float) -> LinearModel:
    """From runs of a structure under random commands, most of all near the goal.

    Real-valued commands keep to the share `amplitude` of their range.
    """
    task, goal = selection.task, selection.goal
    observations, commands, alive = _run(selection, structure, EXACT, amplitude)
    moves = (np.abs(np.diff(observations, axis=0)) > 1e-9 * goal.space.scale).any(axis=(0, 1))
    outputs = np.flatnonzero(moves & _informative(task))
    if not len(outputs):  # nothing responds, and any policy will do
        outputs = np.arange(1)
    centre, scale = goal.centre[outputs], goal.space.scale[outputs]
    width, count = commands.shape[-1], len(outputs)

    def moments(observations: Floats, commands: Floats, alive: Bools) -> tuple[Floats, Floats]:
        steps = goal.space.difference(observations[1:], observations[:-1])
        first = goal.space.difference(observations[:1], goal.centre)
        y = np.cumsum(np.concatenate([first, steps]), axis=0)[..., outputs] / scale
        return _moments(y, commands, alive, task)

    gram, change = moments(observations, commands, alive)
    floor = np.square(constants.PRECISION * change)

    def columns(readings: int, sent: int) -> Ints:
        after = count * (1 + max(constants.READINGS))
        return np.r_[count : count * (1 + readings), after : after + sent * width, len(gram) - 1]

    orders = sorted(
        product(constants.READINGS, constants.COMMANDS), key=lambda o: o[0] * count + o[1] * width
    )
    orders = orders[:1] + [o for o in orders[1:] if len(columns(*o)) <= constants.MAX_ORDER]
    misfits = np.array([np.log(_fit(gram, columns(*o), count)[1] + floor).mean() for o in orders])
    readings, sent = orders[int(np.argmax(misfits <= misfits.min() + constants.BETTER_FIT))]
    # As if each reading were as noisy as the fit is poor. Readings that nearly repeat each other
    # would otherwise be used to fit what is not linear, and bring modes that the plant lacks.
    chosen = columns(readings, sent)
    blurred = gram.copy()
    past = chosen[: readings * count]
    blurred[past, past] += np.tile(_fit(gram, chosen, count)[1] + floor, readings)
    weights = _fit(blurred, chosen, count)[0]
    if readings == 1:  # the state holds two, for their difference
        readings, weights = 2, np.insert(weights, [count] * count, 0, axis=1)
    noisy = moments(*_run(selection, structure, LIKELY, amplitude))[0]
    noise = _fit(noisy, chosen, count)[1] + floor

    held, size = readings * count, readings * count + (sent - 1) * width
    a, b, c = np.zeros((size, size)), np.zeros((size, width)), np.zeros(size)
    a[:held, :held], a[held:, held:] = np.eye(held, k=-count), np.eye(size - held, k=-width)
    a[:count] = np.hstack([weights[:, :held], weights[:, held + width : -1]])
    a[:count, :count] += np.eye(count)
    b[:count], b[held : held + width] = weights[:, held : held + width], np.eye(width)
    c[:count] = weights[:, -1]
    return LinearModel(outputs, centre, scale, readings, a, b, c, change, noise)


def _informative(task: Task) -> Bools:
    """Not set points, past commands, or what the policy can compute from other observations."""

    def repeats(name: str) -> bool:
        signal = task.signals[name]
        if signal.set_point or signal.previous_action:
            return True
        reads = task.derived[name].names if name in task.derived else set()
        derivable = reads - {"duration"} <= set(task.observation_names)
        return derivable and bool(signal.difference or reads & task.set_points.keys())

    return np.array([not repeats(name) for name in task.observation_names])


def _run(
    selection: Selection, structure: Structure, perturbation: Perturbation, amplitude: float
) -> tuple[Floats, Floats, Bools]:
    """Observations, scaled commands, and where episodes still ran; as (periods, episodes, ...)."""
    task, rng, (count, periods) = selection.task, selection.rng, constants.IDENTIFICATION
    model, (middle, half) = selection.model, command_scale(task)
    environment = ModelEnvironment(model, rng, perturbation, structure)
    pool = selection.samples.observations
    starts = environment.reset(count)
    starts[count // 4 :] = pool[rng.integers(len(pool), size=count - count // 4)]
    seen, sent, alive = [environment.reset(count, starts=starts)], [], [np.ones(count, bool)]
    commands = np.zeros((count, 1))
    # Some episodes hold their commands for long, and some not at all.
    chance = 1 / rng.integers(1, constants.LONGEST_HOLD + 1, (count, 1))
    for period in range(periods):
        drawn = task.actions.commands(task.actions.sample(count, rng))
        drawn = drawn if task.actions.discrete else middle + amplitude * (drawn - middle)
        commands = np.where(rng.random((count, 1)) < (chance if period else 1), drawn, commands)
        step = environment.step(commands)
        seen.append(step.observations)
        sent.append((step.applied - middle) / half)
        alive.append(alive[-1] & ~step.terminated)
    return np.nan_to_num(np.array(seen)), np.array(sent), np.array(alive[:-1])


def _moments(y: Floats, u: Floats, alive: Bools, task: Task) -> tuple[Floats, Floats]:
    """The mean products of [y' - y, past y, past u, 1], and the usual size of y' - y."""
    readings, sent = max(constants.READINGS), max(constants.COMMANDS)
    middle, half = command_scale(task)
    y = np.concatenate([np.repeat(y[:1], readings - 1, axis=0), y])
    u = np.concatenate([np.broadcast_to((task.rest - middle) / half, (sent - 1, *u.shape[1:])), u])
    # An episode's first periods lack their past, but short episodes have few others.
    skipped = min(readings - 1, int(np.median(alive.sum(axis=0))) // 2)
    time, episode = np.nonzero(alive[skipped:])
    time += skipped
    now = y[time + readings - 1, episode]
    parts = [y[time + readings, episode] - now]
    parts += [y[time + readings - 1 - lag, episode] for lag in range(readings)]
    parts += [u[time + sent - 1 - lag, episode] for lag in range(sent)]
    rows = np.hstack([*parts, np.ones((len(time), 1))])
    # Far from the goal a plant is least like its linear model there.
    squares = np.square(now).sum(axis=1)
    weights = 1 / (1 + squares / (np.median(squares) + 1e-12))
    rows *= (weights / np.linalg.norm(weights))[:, None]
    gram = rows.T @ rows
    return gram, np.sqrt(gram.diagonal()[: y.shape[-1]]) + 1e-6


def _fit(gram: Floats, columns: Ints, count: int) -> tuple[Floats, Floats]:
    """The (outputs, columns) weights, and the residual variances."""
    own, cross = gram[np.ix_(columns, columns)], gram[columns, :count]
    # As if each input had a little noise: of the many exact fits, this takes the calmest.
    ridge = np.square(0.1 * constants.PRECISION) * gram.diagonal()[:count].min() + 1e-14
    weights = np.linalg.solve(own + ridge * np.eye(len(own)), cross)
    return weights.T, np.maximum(gram.diagonal()[:count] - (weights * cross).sum(axis=0), 0)
