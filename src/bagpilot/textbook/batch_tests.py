"""Thousands of test episodes at once, in a world whose equations take arrays."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.policy.bases.features import Basis
from bagpilot.task.task import Task
from bagpilot.worlds.plant import Plant

_ARRAY_MATHS = SimpleNamespace(**{**vars(np), "atan": np.arctan})


def run_batch(
    task: Task, basis: Basis, weights: Floats, tests: int, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """The steps and the success of [policy, test], for greedy `weights[policy, action, feature]`.

    This is `evaluate` for the papers' tasks: the world's signals are its whole state, the only
    noise is on the command, and no expression but the reward looks at the state before.
    """
    world: Any = Plant(task).world
    settings: Any = task.spec.world
    world.maths = _ARRAY_MATHS
    running = np.arange(len(weights) * tests)
    steps, successes = np.full(len(running), task.max_steps), np.zeros(len(running), bool)
    # Episodes run along the last axis, which makes the sums over features fast.
    own_weights = np.ascontiguousarray(weights.repeat(tests, axis=0).transpose(1, 2, 0))
    noise = np.broadcast_to(settings.noise.command, task.actions.width)[:, None]
    ranges = {name: settings.start.get(name, (0, 0)) for name in task.sensed}
    start = {name: rng.uniform(low, high, len(running)) for name, (low, high) in ranges.items()}
    world.reset(start, rng)
    values = task.derivation.batch(start, None, len(running))
    assert task.outcome.terminated is not None
    for step in range(1, task.max_steps + 1):
        features = basis(np.array([values[name] for name in task.observation_names]).T)
        actions = np.einsum("afn,fn->an", own_weights, np.ascontiguousarray(features.T)).argmax(0)
        commands = task.actions.table.T[:, actions]
        world.advance(commands + noise * (2 * rng.random(commands.shape) - 1), task.period)
        values = task.derivation.batch(world.signals(), None, len(running))
        fell = task.outcome.terminated.array(values, values, len(running)) != 0
        ended = fell | (step == task.max_steps)
        if ended.any():
            last = {**values, "terminated": fell * 1.0, "truncated": ~fell * 1.0, "step": step}
            won = task.outcome.succeeded(values, last, np.ones((len(running), 0)))
            steps[running[ended]], successes[running[ended]] = step, won[ended]
            if ended.all():
                break
            running, own_weights = running[~ended], own_weights.compress(~ended, axis=2)
            values = {name: column[~ended] for name, column in values.items()}
            world.reset(values, rng)
    return steps.reshape(-1, tests), successes.reshape(-1, tests)
