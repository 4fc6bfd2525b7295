"""The behaviour on signals alone: no world takes part."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.files import share_folder
from bagpilot.task.episode import Episode

NORTH, SOUTH, EAST, WEST = range(4)


@pytest.fixture(scope="module")
def task():
    """Key at (1, 2) and lock at (2, 2), on a base with odometry only."""
    path = share_folder() / "examples/four_rooms_robot.yaml"
    return bagpilot.load_task(path, ["observation.lock_x=2", "observation.lock_y=2"])


def move(episode, pose, action, wall_x=math.inf):
    """Integrate the commands as an ideal base would."""
    episode.begin(action)
    while True:
        speed, turn = episode.command
        assert abs(speed) <= 0.2 and abs(turn) <= 1.5
        pose["x"] = min(wall_x, pose["x"] + 0.05 * speed * math.cos(pose["yaw"]))
        pose["y"] += 0.05 * speed * math.sin(pose["yaw"])
        pose["yaw"] = math.remainder(pose["yaw"] + 0.05 * turn, math.tau)
        if step := episode.tick(dict(pose), 0.05):
            assert episode.command == (0, 0)
            return step


def begun(task, x, y, yaw=0.0):
    episode, pose = Episode(task), {"x": x, "y": y, "yaw": yaw}
    episode.reset(dict(pose))
    return episode, pose


@given(
    x=st.floats(-0.2, 0.2), y=st.floats(-0.2, 0.2), yaw=st.floats(-4, 4), action=st.integers(0, 3)
)
def test_a_move_ends_near_the_next_centre_from_any_pose(task, x, y, yaw, action):
    episode, pose = begun(task, x - 3, y - 3, yaw)
    step = move(episode, pose, action)
    assert math.dist(step.observation[:2], 0.5 * task.actions.table[action] - 3) < 0.1
    assert (step.reward, step.last) == (0, False)


def test_the_key_pays_once_and_the_lock_only_with_it(task):
    episode, pose = begun(task, 2.5, 2)
    steps = [move(episode, pose, a) for a in (WEST, WEST, WEST, NORTH, SOUTH, EAST, EAST)]
    assert [step.reward for step in steps] == [0, 0, 10, 0, 0, 0, 40]
    assert [step.terminated for step in steps] == [False] * 6 + [True]
    assert episode.succeeded()
    assert episode.reset(pose).values["has_key"] == 0


def test_without_a_bumper_a_stall_is_a_bump_and_the_robot_backs_off(task):
    episode, pose = begun(task, 0, 0)
    assert move(episode, pose, EAST, wall_x=0.1).reward == -2
    assert abs(pose["x"]) < 0.03
    assert move(episode, pose, NORTH).reward == 0


def test_a_stuck_robot_is_stopped_and_the_episode_cut(task):
    episode, pose = begun(task, 0, 0)
    episode.begin(NORTH)
    while (step := episode.tick(pose, 0.05)) is None:
        pass
    assert (step.truncated, step.terminated, episode.command) == (True, False, (0, 0))
    assert step.duration == pytest.approx(15, abs=0.06)
    assert not episode.succeeded()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("signals.yaw=null", "'yaw'"),
        ("observation.key_x=null", "'key_x'"),
        ("actions.north=[1, 1]", "compass move is"),
    ],
)
def test_a_task_that_lacks_something_is_refused(setting, cause):
    with pytest.raises(BagpilotError, match=cause):
        Episode(bagpilot.load_task("four_rooms", [setting]))
