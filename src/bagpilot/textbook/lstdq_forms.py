"""The other two forms of LSTDQ in Lagoudakis and Parr (2003): recursive, and from a model."""

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.policy.bases.features import Basis
from bagpilot.samples.transitions import Samples
from bagpilot.textbook.mdp import Mdp
from bagpilot.textbook.prediction import features_of, fixed_point


def recursive_lstdq(
    samples: Samples, basis: Basis, weights: Floats, gamma: float, ridge: float = 1e-3
) -> Floats:
    """The weights of the value of the policy that is greedy for `weights[action, feature]`.

    It keeps the inverse of the matrix, sample by sample (Sherman and Morrison), and solves nothing.
    """
    if ridge <= 0:
        raise BagpilotError(
            "recursive LSTDQ starts from the inverse of the ridge: make it positive"
        )
    features, next_features = features_of(samples, basis)
    greedy = (next_features @ weights.T).argmax(axis=1)
    taken = _in_blocks(features, samples.actions, len(weights))
    differences = taken - gamma * _in_blocks(next_features, greedy, len(weights))
    inverse = np.eye(weights.size) / ridge
    for row, difference in zip(taken, differences, strict=True):
        gain = inverse @ row
        inverse -= np.outer(gain, difference @ inverse) / (1 + difference @ gain)
    return np.asarray(inverse @ (samples.rewards @ taken)).reshape(weights.shape)


def model_lstdq(mdp: Mdp, basis: Basis, weights: Floats, ridge: float = 0.0) -> Floats:
    """The same weights from no samples: each state and action once, with what it leads to."""
    features, action_count = basis(mdp.states), len(weights)
    greedy = _in_blocks(features, (features @ weights.T).argmax(axis=1), action_count)
    actions = np.tile(np.arange(action_count), mdp.size)
    taken = _in_blocks(features.repeat(action_count, axis=0), actions, action_count)
    expected = mdp.transitions.reshape(-1, mdp.size) @ greedy
    system = fixed_point(taken, expected, mdp.rewards.ravel(), mdp.gamma, ridge)
    return system.solve().reshape(weights.shape)


def _in_blocks(features: Floats, actions: Ints, action_count: int) -> Floats:
    """Each row's features in the block of its action, and zero in the others."""
    blocks = np.zeros((len(features), action_count, features.shape[1]))
    blocks[np.arange(len(features)), actions] = features
    return blocks.reshape(len(features), -1)
