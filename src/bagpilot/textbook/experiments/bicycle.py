"""The bicycle of Lagoudakis and Parr (2003): rides that reach the goal, against episodes seen."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

from bagpilot.textbook.bench import Bench
from bagpilot.textbook.data_curves import Q_LEARNING, Method, learn_and_test
from bagpilot.textbook.outcome import Outcome, Plot, Row

_BALANCE = ("lean", "lean_rate", "steer", "steer_rate")
# The authors' code gives its features this in place of the angle to the goal.
_PSEUDO_ANGLE = "(sign(psi) * (1 - cos(psi)))"
_PUBLISHED = {
    "lspi_goal_500_episodes": "occasional",
    "lspi_goal_5000_episodes": 0.95,
    "q_learning_goal_5000_episodes": 0,
    "q_learning_replay_goal_5000_episodes": 0,
}


def _written(features: Sequence[str]) -> dict[str, Any]:
    return {"kind": "expressions", "features": list(features)}


def _paper_learner(angle: str) -> dict[str, Any]:
    """The paper's twenty features and its discount, with `angle` for the goal's direction."""
    features = ["1", "lean * steer", "lean * steer ** 2", "lean ** 2 * steer"]
    for name in ("lean", "steer"):
        rate = f"{name}_rate"
        features += [name, rate, f"{name} ** 2", f"{rate} ** 2", f"{name} * {rate}"]
    for direction in (angle, f"((pi if psi > 0 else -pi) - {angle})"):
        features += [direction, f"{direction} ** 2", f"{direction} * steer"]
    return {"basis": _written(features), "gamma": 0.8, "mirror": False}


def _our_learner() -> dict[str, Any]:
    """The task's own basis written out, so that it is the same for every data set."""
    products = map(" * ".join, combinations_with_replacement(("1", *_BALANCE), 2))
    steering = (f"sin(psi) * {name}" for name in _BALANCE)
    return {"basis": _written([*products, "sin(psi)", "cos(psi)", *steering])}


def run(bench: Bench) -> Outcome:
    seeds, tests = bench.seeds(100, 3), bench.test_count(3, 1)
    sizes = bench.size((100, 250, 500, 1000, 2500, 5000), (500, 5000))
    pseudo, true = _paper_learner(_PSEUDO_ANGLE), _paper_learner("psi")
    lspi = {"scale": False, "ridge": 1e-6, "iterations": 15, "tolerance": 1e-4}
    # The paper's first step, 0.5, diverges on these features unless it is normalised.
    q_learning = {**pseudo, **Q_LEARNING, "last_step": 0.005, "normalise": True}
    replay, replay_runs = {**q_learning, "passes": 100}, bench.size(10, 1)
    methods = {
        "lspi": Method("LSPI", {**pseudo, **lspi}, sizes),
        "lspi_true_angle": Method("LSPI, true angle", {**true, **lspi}, sizes),
        "q_learning": Method("Q-learning", {**q_learning, "passes": 1}, sizes),
        "q_learning_replay": Method("Q-learning with replay", replay, sizes, most_runs=replay_runs),
        "ours_mirrored_lspi": Method("LSPI, mirrored, 21 features", _our_learner(), sizes, True),
    }
    scores = learn_and_test(bench, "bicycle_textbook", list(methods.values()), seeds, tests)
    rows = []
    for key, score in zip(methods, scores, strict=True):
        for episodes in (5000,) if key.startswith("q_") else (500, 5000):
            name, runs = f"{key}_goal_{episodes}_episodes", score.success[:, sizes.index(episodes)]
            rows.append(Row.mean(name, _PUBLISHED.get(name), runs))
    crashes = [score.ended - score.success for score in scores]
    rows.append(Row.mean("lspi_crashes_5000_episodes", None, crashes[0][:, -1]))
    episodes_label = "random episodes of 20 steps"
    arriving = [score.curve(score.success) for score in scores]
    crashing = [score.curve(share) for score, share in zip(scores, crashes, strict=True)]
    plots = [
        Plot("Reaching the goal", episodes_label, "share of rides", arriving),
        Plot("Crashing", episodes_label, "share of rides", crashing),
    ]
    protocol = {"runs": len(seeds), "runs_with_replay": len(seeds[:replay_runs]), "tests": tests}
    return Outcome(protocol, rows, plots)
