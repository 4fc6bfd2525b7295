"""The four rooms of the DPC-HRL paper: return and success while learning online."""

import numpy as np

from bagpilot.textbook.bench import Bench
from bagpilot.textbook.online_hrl import episodes_to_success, learning_curve
from bagpilot.textbook.outcome import Curve, Outcome, Plot, Row

_WINDOW = 200  # episodes in each point of a curve
_LABELS = {"dpc-hrl": "DPC-HRL", "kmeans-hrl": "K-means HRL", "sarsa": "SARSA"}
# The DPC-HRL paper's text has no figures; these are those of Rafati and Noelle (2019).
_PUBLISHED = {
    "dpc_hrl_episodes_to_90_percent": "fewer than K-means",
    "kmeans_hrl_episodes_to_90_percent": "25,000 to 28,000",
    "kmeans_hrl_success": "0.95 to 1",
    "sarsa_success": 0,
    "sarsa_return": 9,
}


def run(bench: Bench) -> Outcome:
    seeds, episodes = bench.seeds(12, 2), bench.size(10_000, 5000)
    ends = np.arange(_WINDOW, episodes + 1, _WINDOW)
    rows, return_curves, success_curves = [], [], []
    for method, label in _LABELS.items():
        runs = bench.map(label, learning_curve, [(method, seed, episodes) for seed in seeds])
        returns, successes = np.reshape(runs, (len(seeds), 2, -1, _WINDOW)).mean(3).swapaxes(0, 1)
        return_curves.append(Curve(label, ends, returns))
        success_curves.append(Curve(label, ends, successes))
        needed = [episodes_to_success(run.successes) for run in runs]
        figures = {
            "success": successes[:, -1],
            "return": returns[:, -1],
            "runs_reaching_90_percent": np.array([count is not None for count in needed]),
            "episodes_to_90_percent": np.array([count for count in needed if count is not None]),
        }
        for name, values in figures.items():
            key = f"{method.replace('-', '_')}_{name}"
            if len(values):
                rows.append(Row.mean(key, _PUBLISHED.get(key), values))
    plots = [
        Plot("Return", "episodes", f"mean over {_WINDOW} episodes", return_curves, "linear"),
        Plot("Success", "episodes", f"share of {_WINDOW} episodes", success_curves, "linear"),
    ]
    return Outcome({"runs": len(seeds), "episodes": episodes}, rows, plots)
