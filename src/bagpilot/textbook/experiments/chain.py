"""The chain walks of Lagoudakis and Parr (2003): how often LSPI finds the optimal policy."""

from functools import partial
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.linear.iteration import iterate
from bagpilot.learn.linear.lspi import lspi
from bagpilot.learn.linear.lstdq import Lstdq
from bagpilot.policy.bases.features import Basis, Polynomial, Radial
from bagpilot.textbook.bench import Bench
from bagpilot.textbook.lstdq_forms import model_lstdq
from bagpilot.textbook.mdp import Mdp, policy_iteration
from bagpilot.textbook.outcome import Curve, Outcome, Plot, Row
from bagpilot.textbook.problems import chain_walk

_STEPS = (20, 50, 200, 500, 2000, 5000, 10_000)
_TIE = 1e-4  # in the long chain's rewarded states, the two actions are this close


class _Walk(NamedTuple):
    label: str
    mdp: Mdp
    basis: Basis
    steps: int  # in the paper
    published: str


def _walks() -> dict[str, _Walk]:
    def powers(length: int, degree: int) -> Basis:
        return Polynomial([0], degree, (length - 1) / 2, (length - 1) / 2)

    long, gaussians = chain_walk(50, (10, 41)), Radial(np.linspace(0, 49, 10)[:, None], 4)
    return {
        "4_states": _Walk("4 states", chain_walk(4, (2, 3)), powers(4, 2), 50, "optimal"),
        "20_states": _Walk("20 states", chain_walk(20, (1, 20)), powers(20, 4), 5000, "optimal"),
        "50_polynomial": _Walk("50 states, polynomial", long, powers(50, 4), 10_000, "not optimal"),
        "50_gaussian": _Walk("50 states, Gaussians", long, gaussians, 10_000, "optimal or nearly"),
    }


def run(bench: Bench) -> Outcome:
    seeds, rows, optimal, mistaken = bench.seeds(300, 30), [], [], []
    for key, walk in _walks().items():
        wrong = np.array(bench.map(walk.label, _learn, [(walk, seed) for seed in seeds]))
        in_paper = wrong[:, _STEPS.index(walk.steps)]
        zeros = np.zeros((2, walk.basis.size))
        modelled = iterate(partial(model_lstdq, walk.mdp, walk.basis), zeros, 20, 1e-6).iterates[-1]
        rows += [
            Row.mean(f"{key}_optimal", walk.published, in_paper == 0),
            Row(f"{key}_median_wrong_states", None, float(np.median(in_paper))),
            Row(f"{key}_wrong_states_with_model", None, _wrong_states(walk, [modelled])[0]),
        ]
        optimal.append(Curve(walk.label, _STEPS, wrong == 0))
        mistaken.append(Curve(walk.label, _STEPS, wrong / walk.mdp.size))
    plots = [
        Plot("Exactly optimal", "steps of one random walk", "share of runs", optimal),
        Plot("Wrong actions", "steps of one random walk", "share of states", mistaken),
    ]
    return Outcome({"runs": len(seeds)}, rows, plots)


def _learn(walk: _Walk, seed: int) -> list[int]:
    samples = walk.mdp.sample(None, 1, np.random.default_rng(seed), _STEPS[-1])
    runs = [lspi(Lstdq(samples[:n], walk.basis, 2), [walk.mdp.gamma], ridge=0)[0] for n in _STEPS]
    return _wrong_states(walk, [run.iterates[-1] for run in runs])


def _wrong_states(walk: _Walk, learned: list[Floats]) -> list[int]:
    best, features = policy_iteration(walk.mdp).values, walk.basis(walk.mdp.states)
    wrong = best[:, None] - walk.mdp.action_values(best) > _TIE
    states = np.arange(walk.mdp.size)
    return [int(wrong[states, (features @ weights.T).argmax(axis=1)].sum()) for weights in learned]
