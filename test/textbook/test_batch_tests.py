import numpy as np
import pytest

import bagpilot
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.textbook.batch_tests import run_batch

CALM = {
    "pendulum_textbook": {"world.start": {"angle": 0.1, "rate": -0.15}, "max_steps": 60},
    "bicycle_textbook": {"world.start.heading": 0.2, "signals.goal_x": 20, "max_steps": 1500},
}


@pytest.mark.parametrize("name", CALM)
def test_without_noise_a_fleet_does_what_evaluate_does(name):
    noisy = bagpilot.load_task(name)
    good = bagpilot.train(noisy, bagpilot.collect(noisy, 500)).policy
    weights = np.array([-good.weights, good.weights, good.iterates[0], 0 * good.weights])
    task = bagpilot.load_task(name, {"world.noise.command": 0, **CALM[name]})
    steps, successes = run_batch(task, good.basis, weights, 2, np.random.default_rng(0))
    for index, each in enumerate(weights):
        alone = bagpilot.evaluate(task, GreedyPolicy(good.info, good.basis, each), 2)
        assert (steps[index].tolist(), successes[index].tolist()) == (alone.steps, alone.successes)
    assert successes[:2, 0].tolist() == [False, True]


def test_its_noise_and_starts_are_the_tasks():
    task = bagpilot.load_task("pendulum_textbook")
    good = bagpilot.train(task, bagpilot.collect(task, 20)).policy
    idle = GreedyPolicy(good.info, good.basis, np.outer([0, 1, 0], np.ones(good.basis.size)))
    for overrides in ({"world.noise.command": 0}, {"world.start": {"angle": 0, "rate": 0}}):
        task = bagpilot.load_task("pendulum_textbook", overrides)
        steps, _ = run_batch(task, idle.basis, idle.weights[None], 5000, np.random.default_rng(0))
        assert steps.mean() == pytest.approx(
            bagpilot.evaluate(task, idle, 600).mean_steps, abs=0.35
        )
