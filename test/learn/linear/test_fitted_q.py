import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot.learn.linear import fitted_q as module
from bagpilot.learn.linear.fitted_q import fitted_q
from bagpilot.policy.bases.features import Tabular

STATES, ACTIONS = 5, 2
CELLS = Tabular([np.arange(STATES - 1) + 0.5])


def random_problem(seed):
    rng = np.random.default_rng(seed)
    states, actions = np.divmod(np.arange(STATES * ACTIONS), ACTIONS)
    reached, ended = rng.integers(STATES, size=len(states)), rng.random(len(states)) < 0.2
    return bagpilot.Samples(states, actions, rng.normal(size=len(states)), reached, ended)


@given(st.integers(0, 10**6))
def test_a_tabular_basis_gives_the_values_of_value_iteration(seed):
    samples, exact = random_problem(seed), np.zeros(STATES * ACTIONS)
    for _ in range(200):
        ahead = exact.reshape(STATES, ACTIONS).max(axis=1)[
            samples.next_observations[:, 0].astype(int)
        ]
        exact = samples.rewards + 0.8 * ahead * ~samples.terminated
    run, _ = fitted_q(samples, CELLS, ACTIONS, 0.8, ridge=0, sweeps=200, tolerance=1e-7)
    assert np.allclose(run.iterates[-1].T.ravel(), exact, atol=1e-4)


def test_the_papers_basis_with_mirroring_balances_the_pendulum():
    task = bagpilot.load_task("pendulum_textbook")
    result = bagpilot.train(task, bagpilot.collect(task, 50, seed=1), "fqi")
    assert result.algorithm == "fqi"
    assert "candidates" not in result.details
    assert bagpilot.evaluate(task, result.policy, 3).success_rate == 1


def test_refuses_what_would_not_fit_in_memory(monkeypatch):
    monkeypatch.setattr(module, "MAX_VALUES", 10)
    with pytest.raises(bagpilot.BagpilotError, match="smaller basis"):
        fitted_q(random_problem(0), CELLS, ACTIONS, 0.8)
