"""`autotune`, in a world and on a stand-in."""

import json

import numpy as np
import pytest

import bagpilot
from bagpilot.learn.rounds.rounds import Rounds
from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.launching.supervisor import node_command
from bagpilot.tuning import run_in_world

# LSPI over a basis, since the rounds are the subject here, and it is the quickest learner.
QUICK = ["max_steps=50"]


def rounds_of(folder, overrides=(), **options):
    rounds = Rounds(
        bagpilot.load_task("pendulum_textbook", [*QUICK, *overrides]), folder, **options
    )
    return rounds, list(run_in_world(rounds, seed=0))


def test_it_ends_at_a_true_good_and_counts_all_robot_time(cli):
    sets = [word for override in QUICK for word in ("--set", override)]
    result = cli.json("autotune", "pendulum_textbook", "-o", "run", *sets)
    task, folder = bagpilot.load_task("pendulum_textbook", QUICK), cli.folder / "run"
    policy, samples = (
        bagpilot.load_policy(cli.folder / result["policy"]),
        bagpilot.load_samples(task, folder / "bag_01"),
    )
    assert result["verdict"] == policy.info.provenance["verdict"] == "good"
    assert bagpilot.evaluate(task, policy, 20, seed=9).success_rate >= 0.9
    assert result["robot_seconds"] == pytest.approx(len(samples) * task.period)
    assert len(list(folder.glob("policy_*.npz"))) == result["rounds"]
    assert "Learning curve" in (folder / "report.html").read_text()


def test_it_keeps_its_budget_and_goes_on_from_there(tmp_path):
    first, _ = rounds_of(tmp_path, budget=7)
    assert 6 <= first.journal.robot_seconds <= 7 + 1e-9 and first.journal.best.verdict != "good"
    kept = (tmp_path / "bag_01" / "metadata.yaml").read_bytes()
    second, episodes = rounds_of(tmp_path)
    assert second.journal.best.verdict == "good" and second.journal.bags == ["bag_01", "bag_02"]
    assert second.journal.episodes == first.journal.episodes + len(episodes)
    assert (tmp_path / "bag_01" / "metadata.yaml").read_bytes() == kept
    assert not rounds_of(tmp_path)[1]


def test_a_poor_policy_is_never_tried(tmp_path):
    rounds, _ = rounds_of(tmp_path, ["reward=terminated"], first_episodes=50, most_rounds=1)
    assert [(one.verdict, one.attempts) for one in rounds.journal.rounds] == [("poor", 0)]


def test_it_begins_from_a_recording_without_exploring(tmp_path):
    samples = bagpilot.collect(bagpilot.load_task("pendulum_textbook"), 200, bag=tmp_path / "old")
    rounds, episodes = rounds_of(tmp_path / "run", data=[tmp_path / "old"])
    assert (rounds.journal.rounds[0].transitions, len(episodes)) == (len(samples), 5)


def test_the_baseline_runs_first_and_is_the_one_to_beat(tmp_path):
    overrides = ["baseline=200 * angle + 40 * rate", "reward=-angle**2"]
    rounds, episodes = rounds_of(tmp_path, overrides, most_rounds=1)
    wanted = [200 * step.values["angle"] + 40 * step.values["rate"] for step in episodes[0][:-1]]
    assert [step.command[0] for step in episodes[0][1:]] == (
        50 * np.clip(np.rint(np.divide(wanted, 50)), -1, 1)
    ).tolist()
    journal = rounds.journal
    assert journal.baseline_return == pytest.approx(sum(step.reward for step in episodes[0]))
    journal.best.mean_return = journal.baseline_return - 1e-6
    assert not journal.summary(tmp_path)["beats_baseline"]


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "policy.npz").write_text("mine")
    with pytest.raises(bagpilot.BagpilotError, match="other files"):
        rounds_of(tmp_path)


def test_on_a_robot_it_explores_and_tries_with_no_episode_while_it_trains(cli, ros):
    sets = [
        "max_steps=20",
        "actions=null",
        "command.range=[-50, 50]",
        "max_age=1",
        "command.timeout=1",
    ]
    parameters = {"task": "cartpole_rail", "set": sets, "mode": "standin"}
    ros.run(*node_command(NodeSpec("simulator", parameters), "robot"))
    options = [word for override in sets for word in ("--set", override)]
    result = cli.json(
        "autotune",
        "cartpole_rail",
        "-o",
        "run",
        "--robot",
        "--arm",
        "--namespace=robot",
        "--settle=2",
        "--budget=30",
        *options,
    )
    assert (result["verdict"], result["stops"]) == ("good", [])
    journal = json.loads((cli.folder / "run" / "rounds.json").read_text())
    assert journal["rounds"][-1]["successes"] == 5 and 7.5 < result["robot_seconds"] <= 30
