"""Q-learning (Watkins, 1989) with linear features and experience replay."""

from collections.abc import Callable
from functools import cache

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.learn.auto import scaled_bases
from bagpilot.learn.linear.iteration import Iteration, iterate
from bagpilot.learn.linear.lstdq import CACHE_BYTES
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress, silent
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.bases.builders import build_basis
from bagpilot.policy.bases.features import Basis
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.q_learning import QLearningSettings
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas

MAX_UPDATES = 10**9
_DEFAULT_UPDATES, _MOST_DEFAULT_PASSES = 1_000_000, 500
_COMPILED_FROM = 100_000  # updates; fewer are over before Numba has loaded
_BLOCK = 4096  # samples
_KEPT_ITERATES = 20
_GAUSSIANS, _OVERLAP = 100, 2.0  # of the default basis


def q_learning(
    samples: Samples,
    basis: Basis,
    action_count: int,
    settings: QLearningSettings,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Iteration:
    """Start at zero; give the weights, shaped (actions, features), after the passes."""
    count = len(samples)
    passes = settings.passes or min(-(-_DEFAULT_UPDATES // count), _MOST_DEFAULT_PASSES)
    if (updates := passes * count) > MAX_UPDATES:
        raise BagpilotError(
            f"{passes} passes over {count} samples are over the limit of {MAX_UPDATES:.0e} "
            "updates: lower learner.passes"
        )
    update = _compiled() if updates >= _COMPILED_FROM else _update
    arrange = rng.permutation if settings.shuffle else np.arange
    blocks = np.array_split(arrange(count), -(-count // _BLOCK))

    def prepare(block: int) -> tuple[Floats, Floats, Ints, Floats, Floats]:
        rows = blocks[block]
        features = np.ascontiguousarray(basis(samples.observations[rows]))
        discounts = settings.gamma[-1] * ~samples.terminated[rows, None]
        ahead = np.ascontiguousarray(basis(samples.next_observations[rows]) * discounts)
        if not (np.isfinite(features).all() and np.isfinite(ahead).all()):
            raise BagpilotError("a feature is not finite on these samples: check the basis")
        squares = np.einsum("ij,ij->i", features, features) * settings.normalise
        # Only long ones are shortened: a step towards a faint feature would fling its weight far.
        return features, ahead, samples.actions[rows], samples.rewards[rows], squares.clip(min=1)

    prepared = cache(prepare) if 16 * count * basis.size <= CACHE_BYTES else prepare
    slowing = (1 / settings.last_step - 1 / settings.first_step) / max(updates - 1, 1)
    done = 0

    def replay(old: Floats) -> Floats:
        """The passes between two kept iterates."""
        nonlocal done
        weights, until = old.copy(), min(done + stride * count, updates)
        while done < until:
            for block in arrange(len(blocks)):
                progress("Q-learning", done, updates)
                features, ahead, actions, rewards, divisors = prepared(block)
                order = arrange(len(actions))
                steps = 1 / (1 / settings.first_step + slowing * (done + np.arange(len(order))))
                update(weights, features, ahead, actions, rewards, order, steps / divisors[order])
                done += len(order)
        if not np.abs(weights).max() < 1e100:
            raise BagpilotError(
                "Q-learning diverged: lower learner.first_step and learner.last_step or "
                "learner.gamma, or use the algorithm lspi"
            )
        return weights

    stride = -(-passes // _KEPT_ITERATES)
    with serial_blas(), np.errstate(all="ignore"):
        return iterate(replay, np.zeros((action_count, basis.size)), -(-passes // stride), -1)


def _update(
    weights: Floats,
    features: Floats,
    ahead: Floats,
    actions: Ints,
    rewards: Floats,
    order: Ints,
    steps: Floats,
) -> None:
    """`ahead` holds the next state's features, discounted. Runs as it is, or compiled."""
    for index in range(len(order)):
        row = order[index]
        taken, left = weights[actions[row]], features[row]
        error = rewards[row] + max(np.dot(weights, ahead[row])) - np.dot(taken, left)
        taken += steps[index] * error * left


@cache
def _compiled() -> Callable[..., None]:
    try:
        from numba import njit
    except ImportError:
        return _update
    compiled: Callable[..., None] = njit(cache=True)(_update)
    return compiled


def learn(
    task: Task, samples: Samples, settings: QLearningSettings, seed: int, progress: Progress
) -> Result:
    """The `q-learning` algorithm."""
    rng = np.random.default_rng(seed)
    replayed = samples.mirrored(task) if settings.mirror else samples
    if settings.basis is None:
        basis = scaled_bases.gaussians(replayed.observations, _GAUSSIANS, rng, _OVERLAP)
    else:
        basis = build_basis(settings.basis, task.observation_names, samples.observations)
    run = q_learning(replayed, basis, len(task.action_names), settings, rng, progress)
    info = PolicyInfo.of(task, samples, settings.algorithm, settings.mirror)
    policy = GreedyPolicy(info, basis, run.iterates[-1], run.iterates)
    return Result(policy, len(run.iterates), run.stopped, changes=run.changes)
