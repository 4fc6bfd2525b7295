import json
import subprocess
import sys

import numpy as np
import pytest

from bagpilot import load_task
from bagpilot.textbook import data_curves
from bagpilot.textbook.bench import Bench
from bagpilot.textbook.data_curves import Method, learn_and_test
from bagpilot.textbook.outcome import interval
from bagpilot.textbook.reproduce import EXPERIMENTS, reproduce


def measured(name, **sizes):
    summary = reproduce(name, Bench(quick=True, workers=1, **sizes)).summary()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    return summary["measured"]


def test_grid():
    found = measured("grid", runs=3)
    assert round(found["utility_1_1"], 4) == 0.7053
    assert found["optimistic_adp_near_optimal_100_trials"] == 1


def test_boyan():
    found = measured("boyan", runs=6)
    assert found["lstd_weights"] == pytest.approx([-24, -16, -8, 0], abs=0.1)
    for n in (10, 100, 1000):
        assert found[f"lstd_error_{n}_episodes"] < found[f"best_td_error_{n}_episodes"]


def test_pendulum():
    found = measured("pendulum", runs=1, tests=2)
    assert found["lspi_steps_1000_episodes"] == 3000
    assert found["q_learning_replay_steps_1000_episodes"] == 3000
    assert found["q_learning_steps_1000_episodes"] < 100


def test_bicycle_with_a_nearer_goal(monkeypatch):
    def nearer(name, overrides=None):
        return load_task(name, {"signals.goal_x": 200, "max_steps": 9000, **(overrides or {})})

    monkeypatch.setattr(data_curves, "load_task", nearer)
    found = measured("bicycle", runs=1)
    assert found["ours_mirrored_lspi_goal_5000_episodes"] == 1
    assert found["q_learning_goal_5000_episodes"] == 0


def test_tetris():
    pytest.importorskip("numba")
    found = measured("tetris", runs=1, tests=2)
    assert found["ours_search_lines"] > 100_000


def test_four_rooms():
    pytest.importorskip("numba")
    found = measured("four_rooms", runs=1)
    assert min(found["dpc_hrl_success"], found["kmeans_hrl_success"]) > 0.5 > found["sarsa_success"]


def test_the_command_gives_the_same_figures_on_any_number_of_workers(cli):
    one, two = (cli.json("reproduce", "chain", "--runs", 4, "--workers", n) for n in (1, 2))
    assert (one["measured"], one["curves"]) == (two["measured"], two["curves"])
    assert one["published"].keys() == one["measured"].keys()
    assert one["measured"]["20_states_optimal"] == 1
    assert one["measured"]["50_polynomial_optimal"] == 0
    assert (cli.folder / one["plot"]).read_bytes().startswith(b"\x89PNG")
    assert json.loads((cli.folder / one["figures"]).read_text())["measured"] == one["measured"]


def test_data_curves_keep_each_policys_place_on_any_number_of_workers():
    methods = [
        Method(
            "short-sighted", {"gamma": 0, "algorithm": "q-learning", "passes": 1}, (5,), most_runs=1
        ),
        Method("LSPI", {}, (3, 300)),
    ]
    one, two = (
        learn_and_test(Bench(workers=n), "pendulum_textbook", methods, range(2), 2) for n in (1, 2)
    )
    assert [score.steps.tolist() for score in one] == [score.steps.tolist() for score in two]
    assert one[0].steps.shape == (1, 1)
    assert one[0].steps.max() < 100
    assert one[1].steps[:, 1].tolist() == [3000, 3000]


def test_the_table_shows_published_beside_measured(cli):
    lines = cli.run("reproduce", "grid", "--runs", 1, "--workers", 1).stdout.splitlines()
    assert lines[0].split()[:2] == ["published", "measured"]
    assert lines[1].split() == ["utility", "1", "1", "0.705", "0.7053"]


def test_mistakes_are_refused_before_any_work(cli):
    assert "Did you mean 'tetris'" in cli.refusal("reproduce", "tetros")
    assert "runs must be" in cli.refusal("reproduce", "grid", "--runs", 0)
    assert not list(cli.folder.iterdir())
    assert all(name in cli.run("reproduce", "--help").stdout for name in EXPERIMENTS)


def test_an_experiment_that_needs_numba_says_so(tmp_path):
    script = "import sys; sys.modules['numba'] = None; from bagpilot.cli.main import main; main()"
    command = [sys.executable, "-c", script, "reproduce", "tetris"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert "needs Numba" in done.stderr


def test_seeds_share_no_runs():
    assert not set(Bench(runs=10_000).seeds(1, 1)) & set(Bench(seed=1).seeds(100, 1))


def test_the_interval_of_a_large_sample_is_the_normal_one():
    runs = np.random.default_rng(1).normal(size=(400, 3))
    half = 1.96 * runs.std(axis=0) / 20
    assert interval(runs) == pytest.approx(runs.mean(axis=0) + np.outer([-1, 1], half), abs=0.012)
