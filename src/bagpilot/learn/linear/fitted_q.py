"""Linear fitted Q iteration (Ernst, Geurts and Wehenkel, 2005): regress on the last Q's backup."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.learn.linear.iteration import Iteration, iterate
from bagpilot.learn.linear.system import System
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress, silent
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.bases.builders import build_basis
from bagpilot.policy.bases.features import Basis
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.learners import FqiSettings
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas

MAX_VALUES = 200_000_000
"""Samples times features: two arrays of this many single-precision numbers are kept."""
_BLOCK = 20_000


def fitted_q(
    samples: Samples,
    basis: Basis,
    action_count: int,
    gamma: float,
    *,
    ridge: float = 1e-3,
    sweeps: int = 100,
    tolerance: float = 1e-6,
    progress: Progress = silent,
) -> tuple[Iteration, float]:
    """Sweep from zero weights; give the iterates, and the worst regression's condition number."""
    if len(samples) * basis.size > MAX_VALUES:
        raise BagpilotError(
            f"fitted Q iteration keeps samples x features in memory, at most {MAX_VALUES:.0e}: "
            "use a smaller basis, or the algorithm lspi"
        )
    blocks, condition = [], 1.0
    for action in range(action_count):
        rows = np.flatnonzero(samples.actions == action)
        parts = np.array_split(rows, 1 + len(rows) // _BLOCK)
        gram = sum((f := basis(samples.observations[part])).T @ f for part in parts)
        system = System(np.asarray(gram), np.eye(basis.size), ridge)
        inverse, condition = system.solve(), max(condition, system.condition())
        for part in parts:
            fit = (inverse @ basis(samples.observations[part]).T).astype(np.float32)
            ahead = basis(samples.next_observations[part]).T.astype(np.float32)
            discounts = gamma * ~samples.terminated[part]
            blocks.append((action, fit, ahead, samples.rewards[part], discounts))
    low, high = value_range(samples, gamma, sweeps)
    done = 0

    def sweep(old: Floats) -> Floats:
        nonlocal done
        progress("fitted Q", done, sweeps)
        done += 1
        new = np.zeros_like(old)
        for action, fit, ahead, rewards, discounts in blocks:
            # No value can lie outside the range; without the clip, a regression may diverge.
            values = np.clip((old.astype(np.float32) @ ahead).max(axis=0), low, high)
            new[action] += fit @ (rewards + discounts * values).astype(np.float32)
        return new

    return iterate(sweep, np.zeros((action_count, basis.size)), sweeps, tolerance), condition


def value_range(samples: Samples, gamma: float, sweeps: int = 1) -> tuple[float, float]:
    """The least and the most that rewards like these can add up to; undiscounted, in `sweeps`."""
    steps = sweeps if gamma == 1 else 1 / (1 - gamma)
    running, last = samples.rewards[~samples.terminated], samples.rewards[samples.terminated]
    return (
        float(steps * running.min(initial=0) + last.min(initial=0)),
        float(steps * running.max(initial=0) + last.max(initial=0)),
    )


def learn(
    task: Task, samples: Samples, settings: FqiSettings, seed: int, progress: Progress
) -> Result:
    """The `fqi` algorithm, over a given basis."""
    assert settings.basis is not None
    if not task.actions.discrete:
        raise BagpilotError("fqi over a basis needs a list of actions: give 'actions', or use lspi")
    basis = build_basis(settings.basis, task.observation_names, samples.observations)
    with serial_blas():
        run, condition = fitted_q(
            samples.mirrored(task) if settings.mirror else samples,
            basis,
            len(task.action_names),
            settings.gamma[-1],
            ridge=settings.ridge,
            sweeps=settings.sweeps,
            tolerance=settings.tolerance,
            progress=progress,
        )
    info = PolicyInfo.of(task, samples, settings.algorithm, settings.mirror)
    policy = GreedyPolicy(
        info, basis, run.iterates[-1], run.iterates[:: 1 + len(run.iterates) // 20]
    )
    return Result(policy, len(run.iterates), run.stopped, condition, run.changes)
