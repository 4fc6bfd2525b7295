"""The inner loops behind `reproduce`, in CPU seconds: Tetris, Q-learning and test episodes."""

import time
from collections.abc import Callable
from unittest.mock import patch

import numpy as np

import bagpilot
from bagpilot.learn.linear import q_learning
from bagpilot.textbook.batch_tests import run_batch
from bagpilot.textbook.tetris.game import DELLACHERIE_WEIGHTS, Player


def rate(work: Callable[[], float]) -> float:
    """What `work` counts, a second; the first call warms up."""
    work()
    began = time.process_time()
    return work() / (time.process_time() - began)


def main() -> None:
    rng, player = np.random.default_rng(0), Player(DELLACHERIE_WEIGHTS)
    print(f"Tetris: {rate(lambda: player.play(1, rng, 500_000).sum()):,.0f} lines/s")

    task = bagpilot.load_task("pendulum_textbook", {"learner": "q-learning", "learner.passes": 50})
    samples = bagpilot.collect(task, 300)

    def updates() -> int:
        bagpilot.train(task, samples)
        return 50 * 2 * len(samples)

    compiled = rate(updates)
    with patch.object(q_learning, "_COMPILED_FROM", np.inf):
        print(f"Q-learning: {compiled:,.0f} updates/s, without Numba {rate(updates):,.0f}")

    policy = bagpilot.train(task, samples).policy
    batch = rate(lambda: run_batch(task, policy.basis, policy.weights[None], 2000, rng)[0].sum())
    alone = rate(lambda: sum(bagpilot.evaluate(task, policy, 10).steps))
    print(f"Pendulum tests: {batch:,.0f} steps/s, {batch / alone:.0f} times `evaluate`")


if __name__ == "__main__":
    main()
