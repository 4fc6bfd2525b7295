"""collect, train, eval and inspect, as a user types them."""

import signal
import subprocess
import sys
import time

from PIL import Image
from rosbags.highlevel import AnyReader


def test_record_learn_and_balance(cli):
    recorded = cli.json("collect", "cartpole", "-o", "bag", "--episodes", 500, "--seed", 11)
    inspected = cli.json("inspect", "bag", "--task", "cartpole")
    assert inspected["messages"] == {"/cartpole/state": recorded["transitions"] + 500}
    assert sum(inspected["action_counts"].values()) == recorded["transitions"]
    trained = cli.json("train", "cartpole", "bag", "-o", "policy.npz")
    assert (trained["algorithm"], trained["transitions"]) == ("lspi", recorded["transitions"])
    judged = cli.json("eval", "cartpole", "policy.npz", "--episodes", 2, "--gif", "film.gif")
    assert (judged["success_rate"], judged["mean_steps"], judged["mean_return"]) == (1, 3000, 0)
    with Image.open(cli.folder / "film.gif") as film:
        assert film.n_frames > 50
    assert cli.json("inspect", "policy.npz")["observations"] == ["angle", "rate"]
    assert "actions" in cli.refusal("eval", "cartpole", "policy.npz", "--set", "actions.left=-40")

    guided = ["--policy", "policy.npz", "--epsilon", 0.1, "--set", "explore.max_steps=100"]
    more = cli.json("collect", "cartpole", "-o", "more", "--episodes", 5, *guided)
    assert more["transitions"] > 300
    again = cli.json("train", "cartpole", "bag", "more", "-o", "policy.npz")
    assert again["transitions"] == recorded["transitions"] + more["transitions"]


def test_mistakes_get_a_message_and_lose_nothing(cli):
    cli.json("collect", "cartpole", "-o", "bag", "--episodes", 20)
    before = (cli.folder / "bag/bag_0.mcap").read_bytes()
    assert "never overwritten" in cli.refusal("collect", "cartpole", "-o", "bag")
    assert "not a policy" in cli.refusal("train", "cartpole", "bag", "-o", "bag/bag_0.mcap")
    assert "Did you mean 'cartpole'" in cli.refusal("collect", "cartpol", "-o", "other")
    assert "nowhere" in cli.refusal("train", "cartpole", "nowhere", "-o", "p.npz")
    assert "period" in cli.refusal("train", "cartpole", "bag", "-o", "p.npz", "--set", "period=1")
    assert "not a usable policy" in cli.refusal("eval", "cartpole", "bag/metadata.yaml")
    assert (cli.folder / "bag/bag_0.mcap").read_bytes() == before
    assert [path.name for path in cli.folder.iterdir()] == ["bag"]


def test_ctrl_c_leaves_a_whole_bag(tmp_path):
    command = [
        sys.executable,
        "-m",
        "bagpilot",
        "collect",
        "cartpole",
        "-o",
        "bag",
        "--episodes=500000",
    ]
    file = tmp_path / "bag/bag_0.mcap"
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (file.exists() and file.stat().st_size > 50_000):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    with AnyReader([tmp_path / "bag"]) as bag:
        states = [bag.deserialize(raw, topic.msgtype) for topic, _, raw in bag.messages()]
        assert len(states) == bag.message_count > 100
    assert states[-1].position[states[-1].name.index("terminated")] == 1


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bagpilot", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "demo" in done.stdout and "typer" in imported
    assert not imported & {"numpy", "pydantic", "rclpy", "rich.console"}
