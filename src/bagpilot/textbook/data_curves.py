"""The protocol of Lagoudakis and Parr (2003): learn from ever more random episodes, and test."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.training import train
from bagpilot.policy.bases.features import Basis
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.task.loading import load_task
from bagpilot.textbook.batch_tests import run_batch
from bagpilot.textbook.bench import Bench
from bagpilot.textbook.outcome import Curve
from bagpilot.worlds.rollouts import collect, evaluate

_FLEET = 2000  # episodes in one job: enough to hide NumPy's overhead, and still within the cache
# The paper's Q-learning, with one pass or with a hundred.
Q_LEARNING = {"algorithm": "q-learning", "mirror": False, "normalise": False, "shuffle": False}


class Method(NamedTuple):
    """A line of the plot. `learner` overrides the task's; a slow one may use fewer data sets."""

    label: str
    learner: Mapping[str, Any]
    sizes: Sequence[int]  # episodes
    ours: bool = False
    most_runs: int | None = None


class Scores(NamedTuple):
    """Means over the tests, as [data set, size]."""

    method: Method
    steps: Floats
    success: Floats
    ended: Floats  # before the time limit

    def curve(self, values: Floats) -> Curve:
        return Curve(self.method.label, self.method.sizes, values, self.method.ours)


def learn_and_test(
    bench: Bench, task_name: str, methods: Sequence[Method], seeds: range, tests: int
) -> list[Scores]:
    """Every method sees the same data sets, and a smaller size is the start of a larger one."""
    jobs = [
        (
            task_name,
            {i: m for i, m in enumerate(methods) if run < (m.most_runs or len(seeds))},
            seed,
            tests,
        )
        for run, seed in enumerate(seeds)
    ]
    scores = [np.zeros((3, len(seeds[: m.most_runs]), len(m.sizes))) for m in methods]
    # Policies over one basis can be tested together.
    alike = defaultdict(list)
    for run, learned in enumerate(bench.map("learning", _learn, jobs)):
        for method, size, basis, numbers in learned:
            if basis is None:
                scores[method][:, run, size] = numbers
            else:
                alike[basis].append(((method, run, size), numbers))
    length = max(_FLEET // tests, 1)
    batches = [
        (basis, *zip(*policies[at : at + length], strict=True))
        for basis, policies in alike.items()
        for at in range(0, len(policies), length)
    ]
    test_jobs = [
        (task_name, basis, np.array(weights), tests, [seeds[0], *places[0]])
        for basis, places, weights in batches
    ]
    for batch, means in zip(batches, bench.map("testing", _test, test_jobs), strict=True):
        for (method, run, size), mean in zip(batch[1], means.T, strict=True):
            scores[method][:, run, size] = mean
    return [Scores(method, *score) for method, score in zip(methods, scores, strict=True)]


def _learn(
    task_name: str, methods: Mapping[int, Method], seed: int, tests: int
) -> list[tuple[int, int, str | None, Floats]]:
    """Each greedy policy's basis and weights. Any other is tested here: no basis, and its means."""
    samples = collect(load_task(task_name), max(max(m.sizes) for m in methods.values()), seed)
    learned: list[tuple[int, int, str | None, Floats]] = []
    for index, method in methods.items():
        task = load_task(task_name, {"learner": dict(method.learner)})
        for size, episodes in enumerate(method.sizes):
            policy = train(task, samples[samples.episodes < episodes], seed=seed).policy
            if isinstance(policy, GreedyPolicy):
                learned.append((index, size, json.dumps(policy.basis.to_json()), policy.weights))
            else:
                found = evaluate(task, policy, episodes=tests, seed=seed + 1)
                ended = np.mean(np.array(found.steps) < task.max_steps)
                means = np.array([found.mean_steps, found.success_rate, ended])
                learned.append((index, size, None, means))
    return learned


def _test(task_name: str, basis: str, weights: Floats, tests: int, seed: list[int]) -> Floats:
    task, rng = load_task(task_name), np.random.default_rng([*seed, 3])
    steps, success = run_batch(task, Basis.from_json(json.loads(basis)), weights, tests, rng)
    return np.asarray(np.array([steps, success, steps < task.max_steps]).mean(axis=2))
