import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagpilot import BagpilotError
from bagpilot.learn.linear.lstdq import Lstdq
from bagpilot.policy.bases.features import Polynomial
from bagpilot.textbook.control import GlieAdp, GreedyAdp, OptimisticAdp, QLearning, Sarsa
from bagpilot.textbook.lstdq_forms import model_lstdq, recursive_lstdq
from bagpilot.textbook.mdp import Mdp, policy_iteration, policy_values
from bagpilot.textbook.prediction import harmonic
from bagpilot.textbook.problems import chain_walk, grid


def after(agent, trials, max_steps=1000):
    for _ in range(trials):
        agent.trial(max_steps)
    return agent


def test_optimism_finds_the_grids_best_route_where_greed_mostly_does_not():
    mdp = grid()

    def good_runs(kind):
        agents = (after(kind(mdp, np.random.default_rng(seed)), 50) for seed in range(16))
        return sum(policy_values(mdp, agent.policy())[0] > 0.7053 - 0.05 for agent in agents)

    assert good_runs(OptimisticAdp) >= 14
    assert good_runs(GreedyAdp) < 8


def test_optimism_tries_every_action_as_often_as_asked():
    agent = after(OptimisticAdp(grid(), np.random.default_rng(0), min_tries=7), 60)
    assert np.delete(agent.tries, [6, 10], axis=0).min() >= 7


def test_glie_finds_a_reward_that_greed_never_looks_for():
    # Stop for 0.1, or go on to a state that pays 1.
    transitions = np.zeros((2, 2, 2))
    transitions[0, 1, 1] = 1
    mdp = Mdp(transitions, np.array([[0.1, 0], [1, 1]]), 1.0)
    assert after(GreedyAdp(mdp, np.random.default_rng(0)), 200).policy()[0] == 0
    assert after(GlieAdp(mdp, np.random.default_rng(0)), 200).policy()[0] == 1


@pytest.mark.parametrize("basis", [None, Polynomial([0], 3, 1.5, 1.5)])
def test_q_learning_learns_the_best_policys_values_and_sarsa_its_own(basis):
    mdp = chain_walk(4, (2, 3))
    best = mdp.action_values(policy_iteration(mdp).values)
    coin = Mdp(mdp.transitions.mean(1, keepdims=True), mdp.rewards[:, :1], mdp.gamma)
    random = mdp.action_values(policy_values(coin, np.zeros(4, int)))
    for kind, exact in ((QLearning, best), (Sarsa, random)):
        agent = kind(mdp, np.random.default_rng(0), basis, epsilon=1, schedule=harmonic(0.3, 300))
        assert after(agent, 1, 12_000).values() == pytest.approx(exact, abs=0.5)


def test_replay_learns_more_from_the_same_steps():
    mdp = chain_walk(4, (2, 3))
    best = mdp.action_values(policy_iteration(mdp).values)

    def error(replay):
        agent = QLearning(mdp, np.random.default_rng(0), epsilon=1, replay=replay)
        return np.abs(after(agent, 1, 200).values() - best).mean()

    assert error(20) < error(0) / 3


@given(st.integers(0, 10**6), st.booleans())
def test_recursive_lstdq_equals_the_solved_system(seed, episodic):
    rng, basis = np.random.default_rng(seed), Polynomial([0], 2, 5, 5)
    mdp = grid() if episodic else chain_walk(10, (3,))
    samples, actions = mdp.sample(None, 3, rng, 40), mdp.rewards.shape[1]
    weights, lstdq = rng.normal(size=(actions, 3)), Lstdq(samples, basis, actions)
    lstdq.follow(weights)
    solved = lstdq.system(0.9, 0.01).solve()
    recursive = recursive_lstdq(samples, basis, weights, 0.9, 0.01)
    assert recursive.ravel() == pytest.approx(solved, rel=1e-5, abs=1e-7)


def test_recursive_lstdq_needs_a_ridge():
    mdp = grid()
    samples = mdp.sample(None, 1, np.random.default_rng(0))
    with pytest.raises(BagpilotError, match="ridge"):
        recursive_lstdq(samples, mdp.table, np.zeros((4, 11)), 0.9, 0)


@given(st.integers(0, 10**6))
def test_model_lstdq_on_a_table_gives_the_exact_values(seed):
    mdp, weights = chain_walk(6, (2,)), np.random.default_rng(seed).normal(size=(2, 6))
    exact = mdp.action_values(policy_values(mdp, weights.argmax(axis=0)))
    assert pytest.approx(exact) == model_lstdq(mdp, mdp.table, weights).T
