from pathlib import Path

import pytest

pytest.importorskip("rclpy")


def test_the_nodes_explore_learn_and_ride_to_a_moved_goal(cli, ros_domain):
    goal = ("--set", "signals.goal_x=40", "--set", "animation_speed=20")
    done = cli.json("demo", "bicycle", "--episodes", 250, *goal)
    assert done["success_rate"] == 1
    assert 1080 < done["mean_steps"] < 2000  # 30 m in a straight line take 1,080
    assert [Path(picture).name for picture in done["pictures"]] == ["tracks.png"]
