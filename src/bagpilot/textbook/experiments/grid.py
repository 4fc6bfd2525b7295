"""The 4 x 3 grid: exact utilities, three ways to predict them, and six to learn to act."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.textbook import control, prediction
from bagpilot.textbook.bench import Bench
from bagpilot.textbook.mdp import Mdp, policy_iteration, policy_values, value_iteration
from bagpilot.textbook.outcome import Curve, Outcome, Plot, Row
from bagpilot.textbook.problems import grid

# Russell and Norvig's, in the order of the states.
_UTILITIES = (0.705, 0.655, 0.611, 0.388, 0.762, 0.660, -1, 0.812, 0.868, 0.918, 1)
_PASSIVE_TRIALS = (2, 5, 10, 20, 50, 100, 200, 500)
_ACTIVE_TRIALS = (1, 2, 5, 10, 15, 20, 30, 50, 70, 100)
_NEAR_OPTIMAL = 0.05  # the most that the policy may lose at the start
_PREDICTORS = {"direct": "direct estimation", "adp": "passive ADP", "td": "TD(0)"}
_AGENTS: dict[str, tuple[str, Callable[[Mdp, np.random.Generator], control.OnlineAgent]]] = {
    "optimistic_adp": ("optimistic ADP", control.OptimisticAdp),
    "glie_adp": ("GLIE ADP", control.GlieAdp),
    "greedy_adp": ("greedy ADP", control.GreedyAdp),
    "q_learning": ("Q-learning", control.QLearning),
    "q_learning_replay": ("Q-learning with replay", partial(control.QLearning, replay=5)),
    "sarsa": ("SARSA", control.Sarsa),
}
_CLAIMS = {"optimistic_adp": "after 18 trials", "greedy_adp": "misled by early trials"}


def run(bench: Bench) -> Outcome:
    mdp, seeds = grid(), bench.seeds(200, 30)
    jobs = [(seed,) for seed in seeds]
    errors = np.array(bench.map("predicting", _predict, jobs)).swapaxes(0, 1)
    good = np.array(bench.map("acting", _act, jobs)).swapaxes(0, 1)
    utilities = zip(mdp.names, _UTILITIES, value_iteration(mdp).values.tolist(), strict=True)
    rows = [Row(f"utility_{name[1]}_{name[3]}", known, found) for name, known, found in utilities]
    at_100 = _PASSIVE_TRIALS.index(100)
    for key, runs in zip(_PREDICTORS, errors, strict=True):
        rows.append(Row.mean(f"{key}_error_100_trials", None, runs[:, at_100]))
    for key, runs in zip(_AGENTS, good, strict=True):
        rows.append(Row.mean(f"{key}_near_optimal_100_trials", _CLAIMS.get(key), runs[:, -1]))
    passive = zip(_PREDICTORS.values(), errors, strict=True)
    active = zip(_AGENTS.values(), good, strict=True)
    plots = [
        Plot(
            "Prediction",
            "trials",
            "absolute error of U(1,1)",
            [Curve(label, _PASSIVE_TRIALS, runs) for label, runs in passive],
            y_scale="log",
        ),
        Plot(
            "Control",
            "trials",
            f"share of runs that lose under {_NEAR_OPTIMAL}",
            [Curve(label, _ACTIVE_TRIALS, runs) for (label, _), runs in active],
        ),
    ]
    return Outcome({"runs": len(seeds)}, rows, plots)


def _predict(seed: int) -> Floats:
    mdp = grid()
    best = policy_iteration(mdp)
    samples = mdp.sample(best.policy, _PASSIVE_TRIALS[-1], np.random.default_rng(seed))
    td = prediction.td_lambda(samples, mdp.table, mdp.gamma, 0.0, prediction.harmonic(1, 59))
    estimates = []
    for trials in _PASSIVE_TRIALS:
        seen = samples[samples.episodes < trials]
        direct = prediction.direct_utilities(seen, mdp.size, mdp.gamma)
        estimates.append(
            [direct, prediction.passive_adp(seen, mdp.size, mdp.gamma), td[trials - 1]]
        )
    return np.asarray(np.abs(np.array(estimates) - best.values)[..., mdp.start].T)


def _act(seed: int) -> list[list[bool]]:
    mdp = grid()
    enough = policy_iteration(mdp).values[mdp.start] - _NEAR_OPTIMAL

    def near_optimal(agent: control.OnlineAgent, trials: int) -> bool:
        while agent.trials < trials:
            agent.trial()
        return bool(policy_values(mdp, agent.policy())[mdp.start] > enough)

    agents = [build(mdp, np.random.default_rng(seed)) for _, build in _AGENTS.values()]
    return [[near_optimal(agent, trials) for trials in _ACTIVE_TRIALS] for agent in agents]
