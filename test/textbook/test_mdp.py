from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagpilot import BagpilotError
from bagpilot.textbook.mdp import Mdp, policy_iteration, policy_values, value_iteration
from bagpilot.textbook.problems import GRID_MOVES, boyan_chain, chain_walk, grid

PLANNERS = [value_iteration, policy_iteration]


@pytest.mark.parametrize("planner", PLANNERS)
def test_the_grid_has_its_known_utilities_and_policy(planner):
    plan = planner(grid())
    known = [0.7053, 0.6553, 0.6114, 0.3879, 0.7616, 0.6603, -1, 0.8116, 0.8678, 0.9178, 1]
    assert plan.values.round(4).tolist() == known
    moves = [list(GRID_MOVES)[action][0] for action in np.delete(plan.policy, [6, 10])]
    assert "".join(moves) == "ullluurrr"


@pytest.mark.parametrize("planner", PLANNERS)
def test_the_chains_have_their_known_values(planner):
    assert planner(boyan_chain()).values == pytest.approx(-2 * np.arange(13))
    assert planner(chain_walk(4, (2, 3))).values == pytest.approx([8.1, 9.1, 9.1, 8.1])
    assert planner(chain_walk(20, (1, 20))).policy.tolist() == [0] * 10 + [1] * 10
    values = planner(chain_walk(50, (10, 41))).values
    assert values[[0, 9, 24]].round(4).tolist() == [1.5333, 4.8002, 0.7103]


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([0.0, 0.5, 0.95, 1.0]))
def test_planning_finds_the_best_of_all_policies(seed, size, gamma):
    rng = np.random.default_rng(seed)
    transitions = 0.98 * rng.dirichlet(np.ones(size + 1), (size, 2))[..., :size]
    mdp = Mdp(transitions, rng.normal(size=(size, 2)), gamma)
    best = np.max([policy_values(mdp, np.array(p)) for p in product((0, 1), repeat=size)], axis=0)
    for planner in PLANNERS:
        plan = planner(mdp)
        assert plan.values == pytest.approx(best, abs=1e-8)
        assert policy_values(mdp, plan.policy) == pytest.approx(best, abs=1e-8)


def test_a_policy_that_may_never_end_has_no_value_there():
    mdp = grid()
    values = policy_values(mdp, np.full(mdp.size, list(GRID_MOVES).index("left")))
    assert np.flatnonzero(np.isfinite(values)).tolist() == [6, 10]


def test_endless_rewards_are_not_called_solved():
    endless = Mdp(np.ones((1, 1, 1)), np.ones((1, 1)), 1.0)
    assert not value_iteration(endless, max_sweeps=50).converged
    with pytest.raises(BagpilotError, match="gamma below 1"):
        policy_iteration(endless)


def test_sampled_returns_average_to_the_value():
    mdp = grid()
    plan = policy_iteration(mdp)
    samples = mdp.sample(plan.policy, 3000, np.random.default_rng(0))
    assert samples.terminated.sum() == samples.episode_count == 3000
    assert samples.rewards.sum() / 3000 == pytest.approx(plan.values[0], abs=0.015)


@pytest.mark.parametrize(
    ("transitions", "gamma", "cause"),
    [
        (np.ones((2, 1, 2)), 0.9, "more than 1"),
        (np.full((2, 1, 2), np.nan), 0.9, "chances"),
        (np.zeros((2, 2)), 0.9, "next state"),
        (np.zeros((2, 1, 2)), 1.1, "gamma"),
    ],
)
def test_a_malformed_mdp_is_refused(transitions, gamma, cause):
    with pytest.raises(BagpilotError, match=cause):
        Mdp(transitions, np.zeros((2, 1)), gamma)
