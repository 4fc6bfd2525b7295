"""The value of the policy that made the samples. With a tabular basis, a weight is a value."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.linear.system import System
from bagpilot.policy.bases.features import Basis
from bagpilot.samples.transitions import Samples
from bagpilot.textbook.mdp import Mdp, policy_values

# From how often something has happened, counting this time, to a step size.
Schedule = Callable[[Floats], Floats]


def harmonic(first: float, patience: float) -> Schedule:
    """Step sizes that begin at `first`, and have about halved after `patience` steps."""
    return lambda count: first * (patience + 1) / (patience + count)


def direct_utilities(samples: Samples, state_count: int, gamma: float) -> Floats:
    """The mean of the returns that follow each visit, in episodes that ran to their end.

    NaN for a state that none of them visits.
    """
    totals, visits = np.zeros(state_count), np.zeros(state_count)
    states, rewards = samples.observations[:, 0].astype(int).tolist(), samples.rewards.tolist()
    for rows in _episodes(samples):
        following = 0.0
        for row in reversed(rows) if samples.terminated[rows[-1]] else ():
            following = rewards[row] + gamma * following
            totals[states[row]] += following
            visits[states[row]] += 1
    return totals / np.where(visits > 0, visits, np.nan)


def passive_adp(samples: Samples, state_count: int, gamma: float) -> Floats:
    """The exact values of the model that counts the transitions. NaN for a state never left."""
    left = samples.observations[:, 0].astype(int)
    reached, onward = samples.next_observations[:, 0].astype(int), ~samples.terminated
    counts = np.zeros((state_count, 1, state_count))
    np.add.at(counts[:, 0], (left[onward], reached[onward]), 1)
    visits = np.bincount(left, minlength=state_count)
    divisors = np.maximum(visits, 1)[:, None]
    rewards = np.bincount(left, samples.rewards, state_count)[:, None] / divisors
    model = Mdp(counts / divisors[:, None], rewards, gamma)
    return np.where(visits > 0, policy_values(model, np.zeros(state_count, int)), np.nan)


def td_lambda(
    samples: Samples,
    basis: Basis,
    gamma: float,
    trace: float,
    schedule: Schedule,
    *,
    per_episode: bool = False,
) -> Floats:
    """TD(lambda) from zero; the weights after each episode, a row each.

    It updates at every step, each weight at the step size for the visits of its feature; or, as
    Boyan does, once `per_episode`, at the step size for the number of episodes.
    """
    features, next_features = features_of(samples, basis)
    traces = eligibility(samples, features, gamma * trace)
    differences, rewards = features - gamma * next_features, samples.rewards
    if per_episode:
        traces *= schedule(np.unique(samples.episodes, return_inverse=True)[1].astype(float) + 1)[
            :, None
        ]
    else:
        traces *= schedule(np.maximum((features != 0).cumsum(axis=0), 1.0))
    weights, history = np.zeros(basis.size), []
    for rows in _episodes(samples):
        for batch in [list(rows)] if per_episode else rows:
            errors = rewards[batch] - differences[batch] @ weights
            weights = weights + np.dot(errors, traces[batch])
        history.append(weights)
    return np.array(history)


def lstd_lambda(
    samples: Samples, basis: Basis, gamma: float, trace: float, ridge: float = 0.0
) -> Floats:
    """LSTD(lambda): the weights at which TD(lambda)'s updates over these samples sum to zero."""
    features, next_features = features_of(samples, basis)
    traces = eligibility(samples, features, gamma * trace)
    return fixed_point(features, next_features, samples.rewards, gamma, ridge, traces).solve()


def fixed_point(
    features: Floats,
    next_features: Floats,
    rewards: Floats,
    gamma: float,
    ridge: float = 0.0,
    traces: Floats | None = None,
) -> System:
    """LSTD's system for any features, a row a sample, where `Lstdq` has a block an action."""
    traces = features if traces is None else traces
    return System(traces.T @ (features - gamma * next_features), traces.T @ rewards, ridge)


def features_of(samples: Samples, basis: Basis) -> tuple[Floats, Floats]:
    """Of the states left and of those reached; zero where the episode ended."""
    onward = ~samples.terminated[:, None]
    return basis(samples.observations), basis(samples.next_observations) * onward


def eligibility(samples: Samples, features: Floats, decay: float) -> Floats:
    """The accumulating trace at each step. It starts anew with each episode."""
    traces = np.array(features)
    for rows in _episodes(samples) if decay else ():
        for row in rows[1:]:
            traces[row] += decay * traces[row - 1]
    return traces


def _episodes(samples: Samples) -> Iterator[range]:
    starts = np.flatnonzero(np.diff(samples.episodes)) + 1
    return (range(*ends) for ends in pairwise([0, *starts.tolist(), len(samples)]))
