import csv
import json
import subprocess
import sys
import time

import numpy as np
import pytest

import bagpilot
from bagpilot.report.sweep_table import spreadsheet

SWEEP = ["sweep", "cartpole", "--vary", "episodes=5,60", "--vary", "learner.gamma=0.9,0.95"]
SWEEP += ["--seeds", "2", "--tests", "2", "--set", "max_steps=100"]


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A real scheduler and two worker processes, on loopback."""
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", str(file)]
    module = [sys.executable, "-m"]
    first = [
        *module,
        "distributed.cli.dask_scheduler",
        "--port",
        "0",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = [*module, "distributed.cli.dask_worker", "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen(["timeout", "170", *command, *common])
        for command in (first, worker, worker)
    ]
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


def test_results_are_the_same_here_on_two_workers_and_on_a_cluster(cli, scheduler):
    alone = cli.json(*SWEEP, "--workers", 1, "--out", "alone")
    assert alone["runs"] == 8 and len(alone["summary"]) == 4
    assert cli.json(*SWEEP, "--workers", 2, "--out", "two")["summary"] == alone["summary"]
    assert cli.json(*SWEEP, "--scheduler", scheduler, "--out", "far")["summary"] == alone["summary"]

    task = bagpilot.load_task("cartpole", ["max_steps=100", "learner.gamma=0.9"])
    policy = bagpilot.train(task, bagpilot.collect(task, 5, seed=1)).policy
    with (cli.folder / "alone/runs.csv").open() as table:
        second = list(csv.DictReader(table))[1]
    assert float(second["mean_steps"]) == bagpilot.evaluate(task, policy, 2, seed=1).mean_steps


def test_a_cluster_collects_the_same_samples(cli, cartpole, scheduler):
    cli.json("collect", "cartpole", "-o", "bag", "--episodes", 90, "--scheduler", scheduler)
    recorded = bagpilot.load_samples(cartpole, cli.folder / "bag")
    np.testing.assert_array_equal(
        recorded.observations, bagpilot.collect(cartpole, 90).observations
    )


def test_a_sweep_resumes_and_never_takes_another_settings_result(tmp_path):
    def runs_done(*overrides):
        done = []
        arguments = {"workers": 1, "tests": 1, "overrides": ["max_steps=50", *overrides]}
        bagpilot.sweep(
            "cartpole",
            {"episodes": [5, 10]},
            [0, 1],
            tmp_path,
            progress=lambda *x: done.append(x),
            **arguments,
        )
        return len(done)

    assert runs_done() == 4
    next((tmp_path / "runs").iterdir()).unlink()
    assert runs_done() == 1
    assert runs_done("learner.ridge=1") == 4


def test_a_sweep_of_recordings_notices_a_change_in_the_last_state_alone(tmp_path):
    def runs_done(last_rate):
        rows = [f"{step / 10},{step / 100},0,{(step % 3 - 1) * 50}" for step in range(9)]
        log = tmp_path / "log.csv"
        log.write_text("\n".join(["time,angle,rate,force", *rows, f"0.9,0.09,{last_rate},0"]))
        done = []
        options = {"recordings": [log], "workers": 1, "tests": 1, "overrides": ["max_steps=20"]}
        varied = {"learner.gamma": [0.9, 0.95]}
        bagpilot.sweep(
            "cartpole", varied, [0], tmp_path, progress=lambda *x: done.append(x), **options
        )
        return len(done)

    assert [runs_done(rate) for rate in (0, 0, 1)] == [2, 0, 2]


def test_a_wrong_setting_is_refused_before_any_run(cli):
    assert "Did you mean 'gamma'" in cli.refusal("sweep", "cartpole", "--vary", "learner.gama=0.9")
    assert not list(cli.folder.iterdir())


def test_text_stays_text_in_the_spreadsheet():
    rows = spreadsheet([{"settings": {"reward": "-abs(angle)"}, "mean_return": -1.5}]).decode()
    assert rows.splitlines()[1] == "'-abs(angle),-1.5"
