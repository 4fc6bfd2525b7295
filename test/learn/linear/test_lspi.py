import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot import BagpilotError, Samples, threads
from bagpilot.learn.linear import lstdq as blocked
from bagpilot.learn.linear.iteration import iterate
from bagpilot.learn.linear.lspi import lspi
from bagpilot.policy.bases.features import Radial
from bagpilot.task.loading import make_task


def dense_lstdq(samples, basis, weights, gamma, ridge):
    """The paper's algorithm, a sample at a time."""
    matrix, vector = ridge * np.eye(weights.size), np.zeros(weights.size)
    features, next_features = basis(samples.observations), basis(samples.next_observations)
    for row in range(len(samples)):
        phi, next_phi = np.zeros(weights.shape), np.zeros(weights.shape)
        phi[samples.actions[row]] = features[row]
        if not samples.terminated[row]:
            next_phi[np.argmax(weights @ next_features[row])] = next_features[row]
        matrix += np.outer(phi, phi - gamma * next_phi)
        vector += phi.ravel() * samples.rewards[row]
    return np.linalg.solve(matrix, vector).reshape(weights.shape)


def random_samples(rng, count, actions):
    states = rng.normal(size=(count, 2))
    reached = states + rng.normal(size=(count, 2)) / 3
    ends = rng.random((2, count)) < 0.1
    return Samples(
        states, rng.integers(actions, size=count), rng.normal(size=count), reached, *ends
    )


@given(st.integers(0, 2**32), st.integers(2, 5), st.sampled_from([0, 2**30]))
def test_each_iterate_equals_dense_lstdq(seed, actions, cache_bytes):
    rng = np.random.default_rng(seed)
    samples, basis = random_samples(rng, 150, actions), Radial(rng.normal(size=(4, 2)), 1.0)
    run, _ = lspi(
        blocked.Lstdq(samples, basis, actions, cache_bytes=cache_bytes),
        [0.9],
        ridge=0.01,
        iterations=5,
    )
    for before, after in zip([np.zeros((actions, 5)), *run.iterates], run.iterates, strict=False):
        np.testing.assert_allclose(
            after, dense_lstdq(samples, basis, before, 0.9, 0.01), atol=1e-8, rtol=1e-9
        )


def test_mirroring_many_blocks_on_threads_equals_dense_lstdq_on_doubled_samples(monkeypatch):
    monkeypatch.setattr(blocked, "BLOCK_FEATURES", 500)
    monkeypatch.setattr(blocked, "_THREADED_FROM", 0)
    libraries = threads._blas()[0]
    monkeypatch.setattr(threads, "_blas", lambda: (libraries, 2))
    task = bagpilot.load_task("pendulum_textbook")
    samples = bagpilot.collect(task, 100)
    policy = bagpilot.train(task, samples, "lspi").policy
    expected = dense_lstdq(samples.mirrored(task), policy.basis, policy.iterates[-2], 0.95, 1e-3)
    np.testing.assert_allclose(policy.weights, expected, atol=1e-8, rtol=1e-8)


@given(st.integers(0, 2**32))
def test_a_table_gives_value_iterations_answer_on_an_episodic_mdp(seed):
    rng = np.random.default_rng(seed)
    # Four equally likely outcomes of each action in each of six states; state 6 is the end.
    outcomes, rewards = rng.integers(7, size=(6, 3, 4)), rng.normal(size=(6, 3, 4))
    exact = np.zeros((6, 3))
    for _ in range(400):
        exact = (rewards + 0.9 * np.append(exact.max(axis=1), 0)[outcomes]).mean(axis=2)
    states, actions, _ = np.indices(outcomes.shape).reshape(3, -1)
    cut = rng.random(len(states)) < 0.3  # a cut is no end, and must change nothing
    samples = Samples(
        states, actions, rewards.ravel(), outcomes.ravel(), outcomes.ravel() == 6, cut
    )
    learner = {"algorithm": "lspi", "gamma": 0.9, "ridge": 0, "basis": {"kind": "tabular"}}
    task = make_task(
        {
            "name": "mdp",
            "period": 1,
            "observation": ["s"],
            "actions": {"a": 0, "b": 1, "c": 2},
            "learner": learner,
        }
    )
    result = bagpilot.train(task, samples)
    assert result.stopped == "converged"
    np.testing.assert_allclose(result.policy.values(np.arange(6.0)[:, None]), exact, atol=1e-8)


@pytest.mark.parametrize(
    ("improve", "stopped", "count"),
    [
        (np.ones_like, "converged", 2),
        (lambda w: (w + 1) % 3, "cycle", 3),
        (lambda w: w + 1, "max_iterations", 9),
    ],
)
def test_iteration_says_why_it_stopped(improve, stopped, count):
    run = iterate(improve, np.zeros(2), 9, 1e-9)
    assert (run.stopped, len(run.iterates)) == (stopped, count)


def test_scaling_makes_the_ridge_blind_to_a_features_unit(cartpole):
    samples = bagpilot.collect(cartpole, 50)

    def values(factor):
        basis = f"learner.basis={{kind: expressions, features: [1, {factor} * angle, rate ** 2]}}"
        task = bagpilot.load_task("cartpole", [basis, "learner.scale=true", "learner.ridge=10"])
        return bagpilot.train(task, samples).policy.values(samples.observations)

    np.testing.assert_allclose(values(1), values(1e-6), atol=1e-9)


def test_a_singular_system_is_solved_and_reported(cartpole):
    basis = "learner.basis={kind: expressions, features: [1, angle, 2 * angle]}"
    result = bagpilot.train(
        bagpilot.load_task("cartpole", [basis, "learner.ridge=0"]), bagpilot.collect(cartpole, 20)
    )
    assert np.isfinite(result.policy.weights).all()
    assert result.condition > 1e13 and "ill conditioned" in result.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": [[0, 0], [0, np.nan], [0, 0]]}, "observations[1, 1] is nan"),
        ({"rewards": [0, 1e30, 0]}, "rewards[1] is 1e+30"),
        ({"actions": [0, 0, 2]}, "'none' was never tried"),
        ({"actions": [0, 1, 3]}, "action 3"),
        ({"actions": [0, 1.5, 2]}, "actions[1] is 1.5"),
        ({"rewards": [0, 0]}, "rewards has 2 rows"),
        (
            {"observations": np.zeros((3, 1)), "next_observations": np.zeros((3, 1))},
            "have 1 observations",
        ),
    ],
)
def test_bad_samples_are_named(cartpole, change, message):
    states = np.zeros((3, 2))
    given = {
        "observations": states,
        "actions": [0, 1, 2],
        "rewards": [0, 0, 1],
        "next_observations": states,
    }
    with pytest.raises(BagpilotError, match=re.escape(message)):
        bagpilot.train(cartpole, Samples(**{**given, **change}, terminated=[0, 0, 1]))


@pytest.mark.parametrize(
    "basis",
    [
        "{kind: rbf, centres: {angle: 1000000000, rate: 1000000000}}",
        "{kind: polynomial, degree: 100}",
        "{kind: fourier, order: 100}",
        "{kind: tabular, bins: {angle: 100000000000}}",
        "{kind: fourier, order: 50}",
    ],
)
def test_an_enormous_basis_is_refused(cartpole, basis):
    with pytest.raises(BagpilotError, match="limit"):
        bagpilot.train(
            bagpilot.load_task("cartpole", [f"learner.basis={basis}"]),
            bagpilot.collect(cartpole, 5),
        )
