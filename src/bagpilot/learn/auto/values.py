"""Candidates from LSPI and fitted Q iteration, on the recorded samples and on imagined ones."""

from collections.abc import Callable, Sequence

import numpy as np

from bagpilot.learn.auto import scaled_bases
from bagpilot.learn.auto.selection import Run, Selection
from bagpilot.learn.linear.fitted_q import fitted_q
from bagpilot.learn.linear.lspi import lspi
from bagpilot.learn.linear.lstdq import Lstdq
from bagpilot.model.arrays import Array
from bagpilot.model.environment import ModelEnvironment, Stress
from bagpilot.model.fitted import FittedModel
from bagpilot.policy.bases.features import Basis
from bagpilot.samples.transitions import Samples

Method = Callable[[str, Samples, Basis, int, Sequence[float], Sequence[float]], list[Run]]
"""(description, samples, basis, number of actions, discounts, ridges) to a run for each ridge."""

RECORDED_SAMPLES = 10_000
IMAGINED_SAMPLES = 15_000
IMAGINED_WEIGHTS = 750


def lspi_runs(
    where: str,
    samples: Samples,
    basis: Basis,
    actions: int,
    gammas: Sequence[float],
    ridges: Sequence[float],
    iterations: int = 8,
    scale: bool = False,
) -> list[Run]:
    """LSPI, which passes through the discounts in turn."""
    lstdq, runs = Lstdq(samples, basis, actions), []
    for ridge in ridges:
        run, system = lspi(lstdq, gammas, ridge=ridge, iterations=iterations, scale=scale)
        name = f"LSPI {where}, ridge {ridge:g}"
        runs.append(Run(name, basis, run.iterates, run.stopped, run.changes, system.condition()))
    return runs


def fitted_q_runs(
    where: str,
    samples: Samples,
    basis: Basis,
    actions: int,
    gammas: Sequence[float],
    ridges: Sequence[float],
    sweeps: int = 100,
) -> list[Run]:
    """Fitted Q iteration at the last of the discounts."""
    runs = []
    for ridge in ridges:
        run, condition = fitted_q(samples, basis, actions, gammas[-1], ridge=ridge, sweeps=sweeps)
        name = f"fitted Q {where}, ridge {ridge:g}"
        runs.append(Run(name, basis, run.iterates, run.stopped, run.changes, condition))
    return runs


def on_recording(
    selection: Selection, method: Method, gammas: Sequence[float] = (), *, thorough: bool = False
) -> None:
    """Enter the best of `method` over small bases, which few samples can determine."""
    model, rng = selection.model, selection.rng
    samples = model.recording.samples
    samples = samples[rng.permutation(len(samples))[: RECORDED_SAMPLES * (5 if thorough else 1)]]
    count = int(np.clip(len(samples) / model.actions / 12, 5, min(40, 200 // model.actions)))
    bases = {"radial": scaled_bases.radial(model.recording.states, count, 1.5, rng)}
    if thorough:
        bases["wide radial"] = scaled_bases.radial(model.recording.states, 9, 1.2, rng)
        if len(model.space.centre) <= 10:
            bases["quadratic"] = scaled_bases.polynomial(model.space, model.space.centre, 2)
    gammas = gammas or [0.95 ** (1 / model.steps_to_move(0.25))]
    ridges = (1e-3, 1e-2, 0.1, 1) if thorough else (1e-2,)
    runs = [
        run
        for name, basis in bases.items()
        for run in method(
            f"on the recording, {name} basis", samples, basis, model.actions, gammas, ridges
        )
    ]
    selection.enter(runs, most=12 if thorough else 4)


def on_model(
    selection: Selection, method: Method, gammas: Sequence[float] = (), basis: Basis | None = None
) -> None:
    """Enter the best of `method` on imagined samples, from where the best policy so far goes."""
    model, rng = selection.model, selection.rng
    count = IMAGINED_SAMPLES // model.actions
    trainer = model.training_states(selection.visited, count * 3 // 4, rng)
    trainer = trainer + 0.15 * model.arena.scale * rng.standard_normal(trainer.shape)
    states = np.hstack([model.space.constrain(trainer), model.arena.scatter(count // 4, 0.05, rng)])
    hold = model.steps_to_move(0.2)
    gamma = gammas[-1] if gammas else 1 - 1 / max(min(model.horizon / 2, 50 * hold), 2)
    samples = imagine(model, states, hold, gamma, rng)
    where = "on imagined samples" + ("" if basis else ", radial basis")
    basis = basis or scaled_bases.radial(
        states, min(IMAGINED_WEIGHTS // model.actions, 250), 1.5, rng
    )
    selection.enter(method(where, samples, basis, model.actions, [gamma**hold], [1e-2]), most=5)


def imagine(
    model: FittedModel, states: Array, hold: int, gamma: float, rng: np.random.Generator
) -> Samples:
    """Every action from every state, held for `hold` periods, so that actions differ visibly."""
    count, objective = states.shape[1], model.objective
    actions = np.tile(np.arange(model.actions), count)
    states = np.repeat(states, model.actions, axis=1)
    environment = ModelEnvironment(
        model, states, count, Stress(noise=1, doubt=0, blur=0), rng, common_noise=True
    )
    environment.history = model.dynamics.controls.held(actions)
    earned, over = np.zeros(len(actions)), np.zeros(len(actions), bool)
    for step in range(hold):
        rewards, ended = environment.step(actions)
        failed = ended & ~environment.succeeded(rewards, ended)
        earned += (
            gamma**step * ~over * (rewards + failed * objective.worst_reward / max(1 - gamma, 1e-3))
        )
        over |= ended
    return Samples(states.T, actions, earned / objective.largest_reward, environment.states.T, over)
