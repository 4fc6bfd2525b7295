"""The inverted pendulum of Lagoudakis and Parr (2003): steps balanced against episodes seen."""

from bagpilot.textbook.bench import Bench
from bagpilot.textbook.data_curves import Q_LEARNING, Method, learn_and_test
from bagpilot.textbook.outcome import Outcome, Plot, Row

_AUTO = {"algorithm": "auto", "mirror": False}


def run(bench: Bench) -> Outcome:
    seeds, tests = bench.seeds(100, 6), bench.test_count(100, 10)
    sizes = bench.size((10, 25, 50, 100, 200, 400, 700, 1000), (25, 100, 400, 1000))
    methods = [
        Method("LSPI", {"mirror": False}, sizes),
        Method("Q-learning", {**Q_LEARNING, "passes": 1}, sizes),
        Method("Q-learning with replay", {**Q_LEARNING, "passes": 100}, sizes),
        Method("fitted Q, mirrored", {"algorithm": "fqi", "mirror": True}, sizes, ours=True),
        Method("auto", _AUTO, bench.size((10, 25), (25,)), ours=True, most_runs=bench.size(20, 2)),
    ]
    scores = learn_and_test(bench, "pendulum_textbook", methods, seeds, tests)
    lspi, plain, replay, fitted, auto = (score.steps for score in scores)
    few, some = sizes.index(25), sizes.index(400)
    rows = [
        Row.mean("lspi_steps_1000_episodes", 2850, lspi[:, -1]),
        Row("lspi_worst_steps_1000_episodes", "at least 1,500", float(lspi[:, -1].min())),
        Row.mean("q_learning_steps_1000_episodes", "a few dozen", plain[:, -1]),
        Row.mean("q_learning_replay_steps_1000_episodes", 3000, replay[:, -1]),
        Row.mean("q_learning_replay_steps_400_episodes", "near 3,000", replay[:, some]),
        Row.mean("lspi_steps_25_episodes", None, lspi[:, few]),
        Row.mean("ours_mirrored_fitted_q_steps_25_episodes", None, fitted[:, few]),
        Row.mean("ours_auto_steps_25_episodes", None, auto[:, -1]),
    ]
    curves = [score.curve(score.steps) for score in scores]
    plot = Plot("Inverted pendulum", "random episodes", "steps balanced, of 3,000", curves)
    return Outcome({"runs": len(seeds), "runs_of_auto": len(auto), "tests": tests}, rows, [plot])
