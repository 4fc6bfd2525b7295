"""Signals with memory, `track` and set points."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot.task.episode import Episode
from bagpilot.task.loading import make_task
from bagpilot.task.signals import stamp_key


def task_of(observation, **more):
    content = {"name": "t", "period": 0.1, "command": {"range": [-1, 1]}}
    return make_task({**content, "observation": observation, **more})


def run(task, states):
    episode = Episode(task)
    steps = [episode.reset(states[0])]
    for state in states[1:]:
        episode.begin([0.5])
        steps.append(episode.tick(state, task.period))
    return episode, np.array([step.observation for step in steps])


MEMORY = task_of(
    {
        "x": {},
        "slow": {"lowpass": "x", "seconds": 0.3},
        "total": {"integral": "slow", "limit": 0.7},
        "rate": {"difference": "x"},
        "last": {"previous_action": True},
    }
)


def test_a_step_gives_the_exponential_and_a_bounded_integral():
    _, rows = run(MEMORY, [{"x": 0.0}] + [{"x": 1.0}] * 20)
    response = 1 - np.exp(-np.arange(21) * 0.1 / 0.3)
    assert rows[:, 1] == pytest.approx(response)
    assert rows[:, 2] == pytest.approx(np.minimum(0.1 * response.cumsum(), 0.7))


@given(st.lists(st.floats(-10, 10), min_size=2, max_size=20))
def test_one_robot_many_robots_and_a_recording_agree(xs):
    _, rows = run(MEMORY, [{"x": x} for x in xs])
    first = np.arange(len(xs)) == 0
    read = {"x": np.array(xs), **MEMORY.action_values(-1.0 * first, [0.5 * ~first], 0.1 * ~first)}
    series, state = MEMORY.derivation.series(read, first), None
    assert np.allclose(np.transpose([series[name] for name in MEMORY.observation_names]), rows)
    for index, row in enumerate(rows):
        state = MEMORY.derivation.batch({k: v[[index]] for k, v in read.items()}, state, 1)
        assert np.allclose([state[name][0] for name in MEMORY.observation_names], row)


def test_a_difference_divides_by_the_time_between_readings_and_stands_without_a_new_one():
    task, times = task_of({"x": {}, "rate": {"difference": "x"}}), [5, 5.03, 5.03, 5.2]
    _, rows = run(task, [{"x": 25 * time, stamp_key("x"): time} for time in times])
    assert rows[:, 1] == pytest.approx([0, 25, 25, 25])


def test_a_lowpass_of_an_angle_goes_the_short_way():
    task = task_of({"x": {"wrap": True}, "slow": {"lowpass": "x", "seconds": 0.2, "wrap": True}})
    assert np.abs(run(task, [{"x": 3.1}] + [{"x": -3.1}] * 9)[1][:, 1]).min() > 3.09


@given(st.lists(st.floats(-4, 4), min_size=14, max_size=14))
def test_track_succeeds_by_the_median_error_of_the_second_half_as_an_angle(xs):
    task = task_of({"x": {"wrap": True}}, track={"x": {"to": 3, "within": 1.5}}, max_steps=14)
    episode, _ = run(task, [{"x": x} for x in (0.0, *xs)])
    errors = np.abs(np.angle(np.exp(1j * (np.array(xs) - 3))))
    assert episode.succeeded() == (np.median(errors[7:]) <= 1.5)
    assert episode.step.reward == pytest.approx(1 / np.hypot(1, errors[-1] / 1.5))


@pytest.mark.parametrize(("outside", "succeeds"), [(1.05, True), (1.2, False)])
def test_the_median_of_an_even_number_of_errors_lies_between_the_middle_two(outside, succeeds):
    task = task_of(["x"], track={"x": {"within": 1}}, max_steps=4)
    episode, _ = run(task, [{"x": x} for x in (0.0, 0.0, 0.0, 0.9, outside)])
    assert episode.succeeded() == succeeds


def test_an_episode_on_track_that_does_not_last_fails():
    task = task_of(["x"], track={"x": {"within": 9}}, terminated="x > 1")
    episode, _ = run(task, [{"x": 0.0}, {"x": 0.0}, {"x": 2.0}])
    assert not episode.succeeded() and episode.step.reward == 0


def test_a_world_steps_a_set_point_through_its_range():
    task = bagpilot.load_task(
        "pendulum_textbook",
        ["observation.goal={set_point: [2, 5]}", "terminated=0", "max_steps=40"],
    )
    samples = bagpilot.collect(task, 30)
    goals = samples.next_observations[:, -1].reshape(30, 40)
    assert 2 <= goals.min() < 2.3 and 4.7 < goals.max() <= 5
    assert {len(set(episode)) for episode in goals.tolist()} <= {3, 4, 5}


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        ({"lowpass": "x"}, "time constant"),
        ({"integral": "nothing"}, "unknown signal 'nothing'"),
        ({"limit": 1}, "belongs with 'integral'"),
        ({"set_point": [0, 1], "default": 2}, "outside"),
        ({"lowpass": "y", "seconds": 1}, "circle"),
        ({"expr": "prev.y + 1"}, "circle"),
    ],
)
def test_a_wrong_signal_is_named(signal, cause):
    with pytest.raises(bagpilot.BagpilotError, match=cause):
        task_of({"x": {}, "y": signal})
