import math
from pathlib import Path

import pytest

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.task.safety import Bounds, check_for_robot, command_timeout

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("command.topic=null", "needs command.topic"),
        ("command.stop=null", "would move a position controller"),
        ("command.timeout=0.01", "at least one period"),
        ("period=0.001", "at least 0.002"),
        ("observation.angle.topic=null", "'angle' needs a 'topic'"),
        ("command.type=Twist", "unknown field 'data"),
    ],
)
def test_a_task_that_cannot_drive_a_robot_safely_is_refused(override, cause):
    with pytest.raises(BagpilotError, match=cause):
        check_for_robot(bagpilot.load_task("cartpole", [override]))


def test_a_twist_stops_at_zero_unless_told_otherwise():
    task = bagpilot.load_task("four_rooms", ["command.stop=null"])
    check_for_robot(task)
    assert task.stop == (0, 0)
    assert command_timeout(task) == 2 * task.period


@pytest.mark.parametrize("name", ["ros2_control_cartpole", "turtlebot_rooms", "four_rooms_robot"])
def test_the_examples_fit_a_robot_and_stay_within_their_limits_in_their_worlds(name):
    task = bagpilot.load_task(EXAMPLES / f"{name}.yaml", ["max_steps=10"])
    check_for_robot(task)
    limits = Bounds(task, task.spec.limits)
    for observation in bagpilot.collect(task, 2).observations:
        assert not limits.passed(dict(zip(task.observation_names, observation, strict=True)))


def test_bounds_wrap_angles_and_count_nan_as_outside(cartpole):
    bounds = Bounds(cartpole, {"angle": (-1, 1), "rate": (-2, 2)})
    assert not bounds.passed({"angle": math.tau + 0.5, "rate": 2})
    assert bounds.passed({"angle": math.nan, "rate": math.tau}) == {
        "angle": "'angle' is nan, outside [-1, 1]",
        "rate": "'rate' is 6.283, outside [-2, 2]",
    }


def test_the_range_of_data_has_a_margin_even_where_it_has_no_width(cartpole):
    bounds = Bounds.around(cartpole, {"angle": (0.3, 0.3), "rate": (0, 10)})
    assert not bounds.passed({"angle": 0.1 + 0.2, "rate": 10.4})
    assert list(bounds.passed({"angle": 0.31, "rate": -0.6})) == ["angle", "rate"]
