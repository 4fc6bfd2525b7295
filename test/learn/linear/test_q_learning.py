import subprocess
import sys

import numpy as np
import pytest

import bagpilot
from bagpilot import BagpilotError, Samples
from bagpilot.learn.linear import q_learning as module
from bagpilot.learn.linear.q_learning import q_learning
from bagpilot.policy.bases.features import Polynomial
from bagpilot.task.settings.q_learning import QLearningSettings
from bagpilot.textbook.mdp import policy_iteration
from bagpilot.textbook.problems import chain_walk


def learned(samples, basis, **settings):
    given = QLearningSettings(algorithm="q-learning", **settings)
    return q_learning(samples, basis, 2, given, np.random.default_rng(0)).iterates[-1]


def pendulum(**overrides):
    return bagpilot.load_task("pendulum_textbook", {"max_steps": 200, **overrides})


@pytest.mark.parametrize("passes", [1, 3, 41])
def test_it_equals_the_papers_rule_written_out(passes):
    rng, basis = np.random.default_rng(0), Polynomial([0], 2)
    left, reached = rng.uniform(-1, 1, (2, 30))
    samples = Samples(left, rng.integers(2, size=30), rng.normal(size=30), reached, left > 0.6)
    weights, updates = np.zeros((2, 3)), 30 * passes
    patience = (0.01 * updates - 0.5) / (0.5 - 0.01)
    for time in range(1, updates + 1):
        row = (time - 1) % 30
        here, action = left[row] ** np.arange(3), samples.actions[row]
        ahead = 0 if samples.terminated[row] else max(weights @ reached[row] ** np.arange(3))
        error = samples.rewards[row] + 0.9 * ahead - weights[action] @ here
        weights[action] += 0.5 * (patience + 1) / (patience + time) * error * here
    found = learned(samples, basis, gamma=0.9, passes=passes, normalise=False, shuffle=False)
    assert found == pytest.approx(weights)


def test_a_table_approaches_the_optimal_values_with_or_without_the_cache(monkeypatch):
    mdp = chain_walk(4, (2, 3))
    samples = mdp.sample(None, 1, np.random.default_rng(0), 9000)
    weights = learned(samples, mdp.table, gamma=0.9, passes=30, first_step=1, last_step=0.02)
    assert pytest.approx(mdp.action_values(policy_iteration(mdp).values), abs=0.25) == weights.T
    monkeypatch.setattr(module, "CACHE_BYTES", 0)
    again = learned(samples, mdp.table, gamma=0.9, passes=30, first_step=1, last_step=0.02)
    assert (again == weights).all()


@pytest.mark.parametrize("overrides", [{}, {"learner": None, "mirror": None}])
def test_it_balances_the_pendulum_with_the_tasks_basis_or_with_none(overrides, tmp_path):
    task = pendulum(**overrides)
    result = bagpilot.train(task, bagpilot.collect(task, 300), "q-learning")
    policy = bagpilot.load_policy(result.policy.save(tmp_path / "policy.npz"), task)
    assert policy.info.algorithm == "q-learning"
    assert bagpilot.evaluate(task, policy, 5).success_rate == 1


def test_it_learns_the_same_without_numba():
    script = (
        "import bagpilot as b; t = b.load_task('pendulum_textbook', {'learner': 'q-learning', "
        "'learner.passes': 60}); print(*b.train(t, b.collect(t, 120)).policy.weights.flat)"
    )
    without, with_it = (
        np.array(subprocess.check_output([sys.executable, "-c", start + script]).split(), float)
        for start in ("import sys; sys.modules['numba'] = None; ", "")
    )
    assert without == pytest.approx(with_it, abs=1e-9)
    assert np.abs(without).max() > 0.1


def test_large_features_diverge_only_without_normalising():
    rng = np.random.default_rng(0)
    states = rng.uniform(50, 100, 200)
    samples = Samples(states, rng.integers(2, size=200), np.ones(200), states, np.ones(200))
    assert learned(samples, Polynomial([0], 1), passes=5)[0] @ [1, 75] == pytest.approx(1, abs=0.2)
    with pytest.raises(BagpilotError, match="diverged"):
        learned(samples, Polynomial([0], 1), passes=5, normalise=False)


def test_too_many_updates_are_refused():
    zeros = np.zeros(200_000)
    with pytest.raises(BagpilotError, match=r"lower learner\.passes"):
        learned(Samples(*[zeros] * 5), Polynomial([0], 1), passes=10_000)
