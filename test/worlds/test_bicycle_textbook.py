import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import bagpilot
from bagpilot.worlds.simulation import Simulation

NAMES = ("steer", "steer_rate", "lean", "lean_rate", "heading")
TASK = bagpilot.load_task("bicycle_textbook")
small = st.floats(-0.2, 0.2)


def after(state, command, seconds=0.01):
    with Simulation(TASK) as simulation:
        simulation.world.reset(dict(zip(NAMES, state, strict=True)), None)
        simulation.world.advance(command, seconds)
        signals = simulation.world.signals()
    return [signals[name] for name in NAMES]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ((2, 0), (0.0229128672, 0.291286722, 0.0104978621, 0.0497862089, 1.57136982)),
        ((0, 0.02), (0.020877451, 0.087745098, 0.0105077016, 0.0507701629, 1.57131886)),
    ],
)
def test_one_step_matches_an_independent_implementation(command, expected):
    state = (0.02, 0.1, 0.01, 0.05, math.pi / 2)
    assert after(state, command) == pytest.approx(expected, rel=1e-8)


@given(st.tuples(*[small] * 5), st.floats(-2, 2), st.floats(-0.04, 0.04))
def test_left_and_right_are_alike(state, torque, shift):
    mirrored = after([-value for value in state], (-torque, -shift), 0.05)
    assert [-value for value in mirrored] == pytest.approx(after(state, (torque, shift), 0.05))


def test_a_longer_period_is_several_of_the_models_steps():
    state = (0.02, 0.1, 0.01, 0.05, 1.0)
    assert after(state, (2, 0), 0.02) == pytest.approx(after(after(state, (2, 0)), (2, 0)))


@pytest.mark.parametrize("side", [-1, 1])
def test_the_handlebar_stops_at_80_degrees(side):
    assert after((1.39 * side, 5 * side, 0, 0, 0), (0, 0))[0] == pytest.approx(1.3963 * side)


def test_odometry_gives_the_pose_and_how_it_changes():
    with Simulation(TASK) as simulation:
        world = simulation.world
        world.reset({"heading": 2, "lean": 0.15, "lean_rate": 0.3, "steer": 0.2}, None)
        before = world.odometry()
        world.advance((0, 0), 1e-6)
        later = world.odometry()
    pose = Rotation.from_quat(before.orientation)
    assert pose.as_euler("xyz") == pytest.approx([-0.15, 0, 2])
    turn = (pose.inv() * Rotation.from_quat(later.orientation)).as_rotvec()
    travel = pose.inv().apply(np.subtract(later.position, before.position))
    assert turn / 1e-6 == pytest.approx(before.angular, abs=1e-4)
    assert travel / 1e-6 == pytest.approx(before.linear, abs=1e-4)


def test_lspi_rides_to_the_goal_from_500_random_episodes():
    policy = bagpilot.train(TASK, bagpilot.collect(TASK, 500, seed=0)).policy
    ride = bagpilot.evaluate(TASK, policy, 1)
    assert ride.successes == [True]
    assert 985 < ride.steps[0] / 36 < 1050  # metres


def test_an_unknown_signal_is_refused_with_the_nearest():
    task = bagpilot.load_task("bicycle_textbook", ["signals.leen={}"])
    with pytest.raises(bagpilot.BagpilotError, match=r"leen.*lean"):
        Simulation(task)
