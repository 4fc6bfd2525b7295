"""Boyan's chain: LSTD(lambda) against TD(lambda) with each of his six schedules."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.textbook.bench import Bench
from bagpilot.textbook.mdp import value_iteration
from bagpilot.textbook.outcome import Curve, Outcome, Plot, Row
from bagpilot.textbook.prediction import harmonic, lstd_lambda, td_lambda
from bagpilot.textbook.problems import boyan_basis, boyan_chain

_TRACE = 0.4
_EPISODES = (3, 10, 30, 100, 300, 1000)
_SCHEDULES = [(first, patience) for first in (0.1, 0.01) for patience in (10**2, 10**3, 10**6)]


def run(bench: Bench) -> Outcome:
    mdp, seeds = boyan_chain(), bench.seeds(100, 20)
    # [run, method, episodes, feature], LSTD first
    weights = np.array(bench.map("predicting", _predict, [(seed,) for seed in seeds]))
    misses = weights @ boyan_basis()(mdp.states).T - value_iteration(mdp).values
    lstd, *tds = np.sqrt(np.square(misses).mean(axis=-1)).swapaxes(0, 1)
    rows = [Row("lstd_weights", [-24, -16, -8, 0], weights[:, 0, -1].mean(axis=0).tolist())]
    for episodes in (10, 100, 1000):
        at = _EPISODES.index(episodes)
        best = min((td[:, at] for td in tds), key=np.mean)
        rows.append(Row.mean(f"lstd_error_{episodes}_episodes", "below TD's", lstd[:, at]))
        rows.append(Row.mean(f"best_td_error_{episodes}_episodes", None, best))
    labels = ["LSTD", *(f"TD, a0 = {first}, n0 = {patience:,}" for first, patience in _SCHEDULES)]
    curves = [
        Curve(label, _EPISODES, runs) for label, runs in zip(labels, [lstd, *tds], strict=True)
    ]
    plot = Plot("Boyan's chain", "episodes", "RMS error over the states", curves, y_scale="log")
    return Outcome({"runs": len(seeds), "lambda": _TRACE}, rows, [plot])


def _predict(seed: int) -> Floats:
    mdp, basis = boyan_chain(), boyan_basis()
    samples = mdp.sample(None, _EPISODES[-1], np.random.default_rng(seed))
    weights = [
        [lstd_lambda(samples[samples.episodes < n], basis, mdp.gamma, _TRACE) for n in _EPISODES]
    ]
    for schedule in _SCHEDULES:
        td = td_lambda(samples, basis, mdp.gamma, _TRACE, harmonic(*schedule), per_episode=True)
        weights.append([td[n - 1] for n in _EPISODES])
    return np.array(weights)
