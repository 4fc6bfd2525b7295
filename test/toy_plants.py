"""Small plants with known equations, and their recordings."""

import numpy as np

from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.base import parse
from bagpilot.task.spec import TaskSpec
from bagpilot.task.task import Task


def toy_task(observation, **keys):
    content = {"name": "toy", "period": 0.1, "observation": observation, "reward": "0"}
    content |= {"command": {"columns": ["u"], "range": [[-1, 1]]}, "max_steps": 100}
    return Task(parse(TaskSpec, {k: v for k, v in (content | keys).items() if v is not None}))


def spring(state, u):
    x, v = state
    return x + 0.1 * v, v + 0.1 * (u - x - 0.5 * v)


def record(
    step=spring,
    size=2,
    sense=lambda state: state,
    episodes=4,
    steps=150,
    *,
    seed=0,
    sensor=0.0,
    push=0.0,
    delay=0,
    load=0.0,
    hold=3,
    start=0.0,
    controller=None,
):
    """Held random commands, or a controller's. `push` and `load` add to the command unseen."""
    rng, parts = np.random.default_rng(seed), []
    for _ in range(episodes):
        state, own = rng.uniform(-start, start, size), rng.normal(0, load)
        readings, commands = [], [0.0] * delay
        for number in range(steps + 1):
            true = np.array(sense(state), float)
            readings.append(true + rng.normal(0, sensor, len(true)))
            if controller:
                commands.append(controller(number, readings))
            else:
                commands.append(rng.uniform(-1, 1) if number % hold == 0 else commands[-1])
            state = step(state, commands[-1 - delay] + own + rng.normal(0, push))
        sent, zeros = np.array(commands[delay:-1])[:, None], np.zeros(steps)
        parts.append(Samples(readings[:-1], sent, zeros, readings[1:], zeros, commands=sent))
    return Samples.concatenate(parts)


def position(state):
    return state[:1]
