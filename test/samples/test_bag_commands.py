import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from robot_bags import TASK, in_order, joints, message, number, robot_task, write_bag

from bagpilot import load_samples
from bagpilot.samples.sources.command_streams import steady
from bagpilot.samples.sources.decisions import Series

REAL = {"topic": "push", "type": "Float64", "range": [-10, 10]}


def readings(seconds):
    times = np.arange(50 * seconds + 1) / 50
    return [(time, "/joint_states", joints(["hinge"], [time], [0])) for time in times]


@pytest.fixture
def load(tmp_path):
    def load(commands, seconds=3, **changes):
        bag = write_bag(tmp_path / "bag", in_order(readings(seconds) + commands))
        return load_samples(robot_task(**changes), bag)

    return load


def pushes(values, interval=0.1, topic="/push", start=0.005, kind=number):
    return [(start + at * interval, topic, kind(value)) for at, value in enumerate(values)]


def test_real_valued_commands_are_kept_as_sent_even_beyond_the_range(load):
    sent = np.random.default_rng(0).uniform(-12, 12, 30)
    samples = load(pushes(sent), command=REAL, actions=None)
    assert samples.commands[:, 0].tolist() == sent[:-1].tolist()
    assert "outside command.range" in samples.notes[0]


@pytest.mark.parametrize("listed", [True, False])
def test_commands_that_change_within_a_period_count_by_their_mean(load, listed):
    sent = 14 * np.sin(np.arange(121) / 9) ** 3 + 3
    changes = {} if listed else {"command": REAL, "actions": None}
    samples = load(pushes(sent, 0.025), **changes)
    np.testing.assert_allclose(samples.commands[:, 0], sent[:120].reshape(30, 4).mean(axis=1))


def test_a_rate_that_does_not_divide_the_period_gives_whole_periods(load):
    samples = load(pushes(np.arange(72) / 24, 1 / 24), command=REAL, actions=None)
    assert len(samples) == 29
    np.testing.assert_allclose(samples.rewards, 0.1)


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([0, 0.4, 9]))
def test_an_irregular_stream_gives_each_periods_mean(seed, hold):
    rng, task = np.random.default_rng(seed), robot_task(command=REAL | {"hold": hold}, actions=None)
    times = np.cumsum(rng.choice([0.001, 0.01, 0.03, 0.07, 0.5], 200, p=[0.3, 0.3, 0.2, 0.1, 0.1]))
    values = rng.uniform(-1, 1, 200)
    grid, ends = steady(task, Series(times, values[:, None]), times[-1:] + 1, "")
    begins = grid.times[~np.isin(grid.times, ends)]
    within = begins[:, None] + np.linspace(0, 0.1, 2001)[:-1] + 1e-9
    newest = np.searchsorted(times, within) - 1
    assert (within - times[newest]).max() <= max(hold, 0.15) + 1e-6
    found = grid.values[~np.isin(grid.times, ends), 0]
    np.testing.assert_allclose(found, values[newest].mean(axis=1), atol=5e-3)
    assert len(begins) >= 0.9 * len(np.unique(times // 0.1))


def test_a_slewed_command_stands_for_the_action_that_gives_it(load):
    sent = [4, 8, 10, 6, 2, 0, -4, -1, 0]
    samples = load(pushes(sent), command={**TASK["command"], "slew": 40})
    assert samples.commands[:, 0].tolist() == sent[:-1]
    assert samples.actions.tolist() == [2, 2, 2, 1, 1, 1, 0, -1]


def test_a_command_on_two_topics_is_one_command(load):
    def small(value):
        return message("std_msgs/Int16", int(value))

    left, right = np.arange(20) % 3 - 1.0, np.arange(20) % 2
    events = pushes(left, topic="/left") + pushes(
        right[:15], topic="/right", start=0.0053, kind=small
    )
    command = {"topic": ["right", "left"], "type": ["Int16", "Float64"], "range": [[-1, 1]] * 2}
    samples = load(events, command=command, actions=None)
    assert (
        samples.commands.tolist() == np.column_stack([right[[*range(15), 14]], left[:16]]).tolist()
    )
    assert samples.dropped == {"unknown command": 3}


@pytest.mark.parametrize(("speeds", "count"), [([2] * 6, 5), ([0, 0, 2, 2, 0, 0], 3)])
def test_a_field_that_the_task_leaves_out_may_be_constant(load, speeds, count):
    events = pushes(speeds, kind=lambda speed: message("kart_msgs/Drive", 10.0, float(speed), 0.0))
    samples = load(
        events, command={"topic": "push", "type": "kart_msgs/Drive", "fields": ["steering"]}
    )
    assert len(samples) == count
    assert ("speed on push is 2 throughout" in " ".join(samples.notes)) == (count == 5)


def test_the_public_joystick_bag_gives_a_step_for_each_commanded_period(public_data):
    task = robot_task(
        observation={"angle": {"topic": "odom", "field": "twist.twist.angular.z"}},
        command={"topic": "cmd_vel", "type": "Twist", "range": [[-1, 1]] * 2},
        actions=None,
    )
    samples = load_samples(task, public_data / "ros1/fuse_turtlebot3.bag")
    assert len(samples) > 0.9 * 440  # the periods in which a command came
    assert np.corrcoef(samples.commands[:, 1], samples.next_observations[:, 0])[0, 1] > 0.85
