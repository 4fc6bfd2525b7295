"""Least-squares policy iteration (Lagoudakis and Parr, 2003)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.errors import BagpilotError
from bagpilot.learn.linear.iteration import Iteration, iterate
from bagpilot.learn.linear.lstdq import Lstdq
from bagpilot.learn.linear.quadratic_lstdq import QuadraticLstdq, rising_discounts
from bagpilot.learn.linear.system import System
from bagpilot.learn.result import Result
from bagpilot.parallel import Progress, silent
from bagpilot.policy.base import Policy, PolicyInfo
from bagpilot.policy.bases.builders import build_basis
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.policy.quadratic import QuadraticForm, QuadraticPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.learners import LspiSettings
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas

_ILL_CONDITIONED = 1e13


def lspi(
    lstdq: Lstdq | QuadraticLstdq,
    gammas: Sequence[float],
    *,
    ridge: float = 1e-3,
    iterations: int = 20,
    tolerance: float = 1e-6,
    scale: bool = False,
    progress: Progress = silent,
) -> tuple[Iteration, System]:
    """Iterate from zero weights, up to `iterations` times for each discount in turn.

    Gives all iterates, shaped as `lstdq.shape`, with why the last stage stopped, and the last
    system. `lstdq` may be used again, with other settings.
    """
    weights, system, done = np.zeros(lstdq.shape), None, 0

    def improve(gamma: float, old: Floats) -> Floats:
        nonlocal system, done
        progress("LSPI", done, iterations * len(gammas))
        done += 1
        lstdq.follow(old)
        system = lstdq.system(gamma, ridge, scale)
        return system.solve().reshape(lstdq.shape)

    run = Iteration([], [], "")
    with serial_blas():
        for gamma in gammas:
            stage = iterate(partial(improve, gamma), weights, iterations, tolerance)
            run = Iteration(
                run.iterates + stage.iterates, run.changes + stage.changes, stage.stopped
            )
            weights = run.iterates[-1]
    assert system is not None
    return run, system


def learn(
    task: Task, samples: Samples, settings: LspiSettings, seed: int, progress: Progress
) -> Result:
    """The `lspi` algorithm, over a given basis."""
    assert settings.basis is not None
    basis = build_basis(settings.basis, task.observation_names, samples.observations)
    info = PolicyInfo.of(task, samples, settings.algorithm, settings.mirror)
    iterate_on = partial(
        lspi,
        ridge=settings.ridge,
        iterations=settings.iterations,
        tolerance=settings.tolerance,
        scale=settings.scale,
        progress=progress,
    )
    policy: Policy
    if task.actions.discrete:
        mirror = task.mirror[:2] if task.mirror and settings.mirror else None
        run, system = iterate_on(
            Lstdq(samples, basis, len(task.action_names), mirror), settings.gamma
        )
        policy = GreedyPolicy(info, basis, run.iterates[-1], run.iterates)
    else:
        samples = samples.mirrored(task) if settings.mirror else samples
        form, gammas = QuadraticForm.over(basis, task.actions, samples.commands), settings.gamma
        stages = gammas if len(gammas) > 1 else rising_discounts(gammas[0])
        run, system = iterate_on(QuadraticLstdq(samples, form), stages)
        concave = [weights for weights in run.iterates if form.gains(weights) is not None]
        if not concave:
            raise BagpilotError(
                "no value that LSPI found is concave in the command, so none has a best command: "
                "let the reward charge for the command's square, or give no learner.basis"
            )
        policy = QuadraticPolicy(info, form, concave[-1])
    with serial_blas():
        condition = system.condition()
    result = Result(policy, len(run.iterates), run.stopped, condition, run.changes)
    if condition > _ILL_CONDITIONED:
        result.warnings.append(
            f"the system is ill conditioned ({condition:.0e}): raise learner.ridge, set "
            "learner.scale, or use fewer features"
        )
    return result
