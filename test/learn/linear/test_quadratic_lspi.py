"""LSPI with a real-valued command, against the Riccati equation."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import bagpilot
from bagpilot.learn.linear import quadratic_lstdq
from bagpilot.task.loading import make_task

GAMMA = 0.98
Q, R = np.diag([1, 0.5, 2]), np.array([[0.3, 0.1], [0.1, 0.8]])


def plant(seed, basis="polynomial", cost=R):
    """Three states, unstable, with two inputs whose ranges are not centred on zero."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(3, 3)), rng.normal(size=(3, 2))
    a *= 1.3 / np.abs(np.linalg.eigvals(a)).max()
    states, commands = rng.uniform(-1, 1, (400, 3)), rng.uniform(-2, 2, (400, 2))
    rewards = -((states @ Q * states).sum(axis=1) + (commands @ cost * commands).sum(axis=1))
    task = make_task(
        {
            "name": "linear",
            "period": 1,
            "observation": ["x", "y", "z"],
            "command": {"range": [[-40, 60], [-50, 30]]},
            "learner": {"algorithm": "lspi", "basis": basis, "gamma": GAMMA},
        }
    )
    reached = states @ a.T + commands @ b.T
    return task, bagpilot.Samples(states, commands, rewards, reached, np.zeros(400)), a, b


@pytest.mark.parametrize("seed", range(8))
def test_the_gain_is_riccatis(seed, tmp_path):
    task, samples, a, b = plant(seed)
    p = solve_discrete_are(GAMMA**0.5 * a, GAMMA**0.5 * b, Q, R)
    gain = -np.linalg.solve(R + GAMMA * b.T @ p @ b, GAMMA * b.T @ p @ a)
    result = bagpilot.train(task, samples)
    policy = bagpilot.load_policy(result.policy.save(tmp_path / "p.npz"), task)
    assert result.stopped == "converged"
    assert np.abs(np.transpose([policy.act(row) for row in np.eye(3)]) - gain).max() < 1e-6
    assert policy.values(np.eye(3), gain.T) == pytest.approx(-p.diagonal(), rel=1e-5)
    assert policy.act(1e4 * np.linalg.pinv(gain) @ [1, -1]) == [60, -50]


def test_features_that_are_not_kept_give_the_same_weights(monkeypatch):
    task, samples, *_ = plant(0)
    kept = bagpilot.train(task, samples).policy.weights
    monkeypatch.setattr(quadratic_lstdq, "BLOCK_FEATURES", 1000)
    monkeypatch.setattr(quadratic_lstdq, "CACHE_BYTES", 20_000)
    assert bagpilot.train(task, samples).policy.weights == pytest.approx(kept, rel=1e-6, abs=1e-6)


def test_a_value_without_a_best_command_is_refused():
    with pytest.raises(bagpilot.BagpilotError, match="concave"):
        bagpilot.train(*plant(0, cost=-100 * R)[:2])


@pytest.mark.parametrize("algorithm", ["fqi", "q-learning"])
def test_learners_of_listed_actions_say_so(algorithm):
    with pytest.raises(bagpilot.BagpilotError, match="needs a list of actions"):
        bagpilot.train(*plant(0)[:2], algorithm)
