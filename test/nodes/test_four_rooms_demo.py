import os

import pytest

pytest.importorskip("rclpy")


def test_the_nodes_explore_learn_and_open_the_lock(cli, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(16 + os.getpid() % 5))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    (cli.folder / "two.txt").write_text("....#....\n.........\n....#....\n....#....\n")
    done = cli.json("demo", "four_rooms", "--episodes", 6, "--set", "world.map=two.txt")
    assert (done["regions"], done["success_rate"], done["mean_return"]) == (2, 1, 50)
