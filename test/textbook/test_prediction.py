import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagpilot import Samples
from bagpilot.policy.bases.features import Tabular
from bagpilot.textbook.mdp import policy_iteration
from bagpilot.textbook.prediction import (
    direct_utilities,
    harmonic,
    lstd_lambda,
    passive_adp,
    td_lambda,
)
from bagpilot.textbook.problems import boyan_basis, boyan_chain, grid


def grid_trials(count, seed):
    mdp = grid()
    return mdp, mdp.sample(policy_iteration(mdp).policy, count, np.random.default_rng(seed))


def test_direct_estimation_of_the_lectures_first_trial():
    mdp = grid()
    cells = ["(1,1)", "(1,2)", "(1,3)", "(1,2)", "(1,3)", "(2,3)", "(3,3)", "(4,3)"]
    states = [mdp.names.index(cell) for cell in cells]
    trial = Samples(states, [0] * 8, mdp.rewards[states, 0], [*states[1:], 0], [0] * 7 + [1])
    utilities = direct_utilities(trial, mdp.size, 1.0)
    assert utilities[states[:3]] == pytest.approx([0.72, (0.76 + 0.84) / 2, (0.80 + 0.88) / 2])
    assert np.isnan(utilities[mdp.names.index("(4,1)")])
    assert np.isnan(direct_utilities(trial[:5], mdp.size, 1.0)).all()  # cut short: no return


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([0.9, 1.0]))
def test_tabular_lstd_is_adp_at_lambda_0_and_direct_estimation_at_1(seed, trials, gamma):
    mdp, samples = grid_trials(trials, seed)
    for trace, estimate in ((0.0, passive_adp), (1.0, direct_utilities)):
        expected = np.nan_to_num(estimate(samples, mdp.size, gamma))
        assert lstd_lambda(samples, mdp.table, gamma, trace) == pytest.approx(expected, abs=1e-8)


def test_td_updates_as_worked_by_hand():
    # Twice 0 -> 1 -> end, with a reward of 1 at the end; gamma 0.9, lambda 0.5, steps 1 then 1/2.
    samples = Samples([0, 1, 0, 1], [0] * 4, [0, 1, 0, 1], [1, 1, 1, 1], [0, 1, 0, 1])
    weights = td_lambda(samples, Tabular([[0.5]]), 0.9, 0.5, harmonic(1, 0))
    assert weights == pytest.approx(np.array([[0.45, 1], [0.45 + (0.9 - 0.45) / 2, 1]]))


@pytest.mark.parametrize("trace", [0.0, 0.7])
def test_tabular_td_approaches_the_utilities(trace):
    mdp, samples = grid_trials(1500, 0)
    values = td_lambda(samples, mdp.table, 1.0, trace, harmonic(1, 5))[-1]
    often = [0, 4, 7, 8, 9, 10]
    assert values[often] == pytest.approx(policy_iteration(mdp).values[often], abs=0.04)


def test_linear_methods_approach_boyans_weights():
    samples, basis = boyan_chain().sample(None, 1500, np.random.default_rng(0)), boyan_basis()
    exact = [-24, -16, -8, 0]
    assert lstd_lambda(samples, basis, 1.0, 0.4) == pytest.approx(exact, abs=0.15)
    for per_episode in (False, True):
        weights = td_lambda(samples, basis, 1.0, 0.4, harmonic(0.1, 100), per_episode=per_episode)
        assert weights[-1] == pytest.approx(exact, abs=0.4)
