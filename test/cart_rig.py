"""A cart whose equations a test knows, controllers for it, and logs as a user would write them."""

import numpy as np

import bagpilot
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.contract import Contract
from bagpilot.task.episode import Episode
from bagpilot.task.loading import make_task

PERIOD = 0.05
LISTED = {"actions": {"left": -2, "none": 0, "right": 2}, "track": {"x": {"within": 0.2}}}


def cart_task(**keys):
    return make_task(
        {
            "name": "cart",
            "period": PERIOD,
            "observation": ["x", "speed"],
            "command": {"range": [-5, 5]},
            "track": {"x": {"within": 0.05}},
            "terminated": "abs(x) > 3",
            "max_steps": 120,
            **keys,
        }
    )


class Pid(BatchPolicy):
    """With `i` it has a memory."""

    kind = "pid"

    def __init__(self, task, p=9.0, d=5.0, i=0.0):
        ranges = dict.fromkeys(task.observation_names, (-3, 3))
        self.info = PolicyInfo(algorithm="pid", contract=Contract.of(task), data_range=ranges)
        self.space, self.p, self.d, self.i = task.actions, p, d, i

    def initial_memory(self, count):
        return np.zeros((count, bool(self.i) * 1))

    def step(self, memory, observations, applied):
        memory = memory + PERIOD * observations[:, :1]
        force = -self.p * observations[:, 0] - self.i * memory.sum(axis=1)
        force -= self.d * observations[:, 1:2].sum(axis=1)
        return self.space.nearest(force[:, None]), memory

    def parts(self):
        return {}, {}

    @classmethod
    def from_parts(cls, info, settings, arrays):
        raise ValueError


def episode(task, policy, rng, steps=None, gain=lambda step: 1, instead=lambda step: None):
    """Rows of x, speed and the command. Without a policy, commands are random.

    `instead` may give an action that replaces the policy's.
    """
    x, speed = rng.choice([-1, 1]) * rng.uniform(0.5, 1), 0.0
    run, agent, rows = Episode(task), policy and policy.start(), []

    def sense():
        return {"x": x + rng.normal(0, 0.002), "speed": speed + rng.normal(0, 0.005)}

    step = run.reset(read := sense(), steps)
    while not step.last:
        action = agent.act(step.observation) if agent else task.actions.sample(1, rng)[0].tolist()
        other = instead(step.number)
        run.begin(action if other is None else other)
        rows.append([read["x"], read["speed"], run.command[0]])
        speed += PERIOD * (gain(step.number) * run.command[0] - 0.5 * speed)
        x += PERIOD * speed
        step = run.tick(read := sense(), PERIOD)
        if agent:
            agent.applied(step.command)
    return np.array([*rows, [read["x"], read["speed"], 0]])


def episodes(task, policy, count, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [episode(task, policy, rng, **options) for _ in range(count)]


def write_log(path, runs, digits="%.17g"):
    rows = [
        [number, PERIOD * step, *row]
        for number, run in enumerate(runs)
        for step, row in enumerate(run)
    ]
    header, formats = "episode,time,x,speed,command", ["%d", "%.2f", *[digits] * 3]
    np.savetxt(path, rows, formats, ",", header=header, comments="")
    return path


def logged(task, folder, *logs, digits="%.17g"):
    """The samples of some logs, each a list of episodes."""
    paths = [write_log(folder / f"log{at}.csv", runs, digits) for at, runs in enumerate(logs)]
    return bagpilot.load_samples(task, *paths)
