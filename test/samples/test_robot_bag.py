import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from robot_bags import (
    STORE,
    TASK,
    assert_same,
    drive,
    in_order,
    joints,
    number,
    robot_task,
    twist,
    write_bag,
)

from bagpilot import BagpilotError, load_samples
from bagpilot.samples.sources.decisions import Series
from bagpilot.samples.sources.joining import join
from bagpilot.task.episode import Episode


@pytest.fixture
def load(tmp_path):
    def load(events, **changes):
        bag = write_bag(tmp_path / f"bag{len(list(tmp_path.iterdir()))}", events)
        return load_samples(robot_task(**changes), bag)

    return load


def without(events, topic, start, end):
    return [event for event in events if not (event[1] == topic and start <= event[0] < end)]


def sensed_only(steps):
    return without(drive(steps), "/push", 0, math.inf)


def test_a_decision_sees_the_newest_signal_before_its_command(load):
    samples = load(drive(6))
    np.testing.assert_allclose(samples.observations, [[n / 10, 5 * n] for n in range(6)])
    np.testing.assert_allclose(samples.next_observations[:, 1], range(5, 35, 5))
    assert samples.actions.tolist() == [0, 1, 2, 0, 1, 2]
    assert samples.truncated.tolist() == [False] * 5 + [True]
    assert samples.dropped == {}


@pytest.mark.parametrize(("command_first", "seen"), [(False, [0, 5, 10]), (True, [4, 9])])
def test_where_receive_times_tie_the_files_order_decides(load, command_first, seen):
    commands = [(n / 10, "/push", number(0)) for n in range(4)]
    events = commands + sensed_only(3) if command_first else sensed_only(3) + commands
    assert load(in_order(events)).observations[:, 1].tolist() == seen


def test_stale_signals_are_dropped_with_the_differences_taken_from_them(load):
    events = without(drive(20), "/joint_states", 0.41, 0.75)
    assert load(events).dropped == {"stale or missing signal": 3}
    observation = {**TASK["observation"], "speed": {"difference": "angle"}}
    assert load(events, observation=observation).dropped == {"stale or missing signal": 4}


@given(st.sampled_from([1, 4]), st.sets(st.integers(1, 29), max_size=8), st.floats(0.01, 0.4))
def test_a_command_heard_ahead_of_its_reading_is_never_paired_with_an_older_one(rate, late, lag):
    """The controller answers each period's reading in 1 ms; the recorder hears some late."""
    task, interval, steps = robot_task(), 0.1 / rate, np.arange(31)
    true_times = np.arange(30 * rate + 1) * interval
    heard = true_times.copy()
    heard[[step * rate for step in late]] += 0.001 + lag * interval
    samples = join(
        task,
        Series(steps * 0.1 + 0.001, task.actions.table[steps % 3]),
        dict.fromkeys(task.sensed, Series(heard, true_times / 10)),
        source="",
        simultaneous=False,
        max_age=task.max_age,
        ends=np.array([30 * 0.1 + 0.001]),
    )
    kept = np.array([step for step in range(30) if not late & {step, step + 1}])
    np.testing.assert_allclose(samples.observations[:, 0], kept / 100)
    np.testing.assert_allclose(samples.next_observations[:, 0], (kept + 1) / 100)
    assert samples.dropped == ({"command ahead of its signal": 30 - len(kept)} if late else {})


@given(st.floats(0.021, 0.099))
def test_commands_on_a_timer_of_their_own_lose_nothing_to_that_rule(phase):
    task, times = robot_task(), np.arange(31) * 0.1
    commands = Series(times + phase, task.actions.table[np.arange(31) % 3])
    signals = dict.fromkeys(task.sensed, Series(times, times / 10))
    options = {"source": "", "simultaneous": False, "max_age": task.max_age}
    assert len(join(task, commands, signals, ends=commands.times[-1:], **options)) == 30


def test_silence_ends_an_episode(load):
    samples = load(without(drive(20), "/push", 0.95, 1.25))
    assert np.unique(samples.episodes, return_counts=True)[1].tolist() == [9, 7]
    assert samples.dropped == {"no next command": 1}
    np.testing.assert_allclose(samples.rewards, 0.1)


def test_nothing_is_learned_from_a_terminal_state(load):
    samples = load(drive(20), terminated="0.45 < angle < 0.95")
    assert samples.next_observations[samples.terminated, 0].tolist() == [0.5]
    assert not ((samples.observations[:, 0] > 0.45) & (samples.observations[:, 0] < 0.95)).any()
    assert (len(samples), samples.dropped) == (15, {"after termination": 5})


def test_a_command_stands_for_the_nearest_action_within_the_tolerance():
    commands = np.array([[-15.1], [-14.9], [-5.1], [4.9], [12], [math.nan], [math.inf]])
    assert robot_task().actions.recognise(commands).tolist() == [-1, 0, 0, 1, 2, -1, -1]
    strict = robot_task(command={"tolerance": 2})
    assert strict.actions.recognise(commands, strict.spec.command.tolerance).tolist() == [
        -1,
        -1,
        -1,
        -1,
        2,
        -1,
        -1,
    ]


def test_a_twist_that_also_drives_another_axis_fits_no_action(load):
    sent = [twist(x=10.0), twist(x=10.0, turn=1.0), twist(), twist()]
    events = sensed_only(3) + [(n / 10 + 0.005, "/push", one) for n, one in enumerate(sent)]
    samples = load(in_order(events), command={"topic": "push", "type": "TwistStamped"})
    assert (samples.actions.tolist(), samples.dropped) == ([2, 1], {"unknown command": 1})


def test_repeated_commands_find_their_phase(load):
    repeats = [(n / 50 + 0.005, "/push", number((n + 3) // 5 % 2 * 10)) for n in range(53)]
    samples = load(in_order(sensed_only(11) + repeats))
    assert samples.observations[:, 1].tolist() == list(range(2, 52, 5))
    assert samples.actions.tolist() == [2, 1] * 5
    assert samples.dropped == {"not one period long": 1}


def test_commands_sent_only_on_change_need_hold(load):
    keys = [(0.005, "/push", number(10)), (0.505, "/push", number(-10))]
    events = in_order(sensed_only(10) + keys)
    with pytest.raises(BagpilotError, match=r"every 0\.5 s.*command\.hold"):
        load(events)
    samples = load(events, command={**TASK["command"], "hold": 5})
    assert samples.actions.tolist() == [2] * 5 + [0] * 4


def test_another_period_is_refused_unless_it_is_a_multiple(load):
    for period in (0.075, 0.14):
        with pytest.raises(BagpilotError, match=r"every 0\.1 s"):
            load(drive(20), period=period)
    steady = [(t, topic, number(0) if topic == "/push" else m) for t, topic, m in drive(20)]
    np.testing.assert_allclose(load(steady, period=0.2).rewards, [0.2] * 10)


def test_joints_are_merged_by_name_from_several_publishers(load):
    arm = [(n / 50 + 0.001, "/joint_states", joints(["elbow"], [-n])) for n in range(30)]
    elbow = {"topic": "joint_states", "joint": "elbow", "field": "position"}
    samples = load(in_order(drive(3) + arm), observation={**TASK["observation"], "elbow": elbow})
    assert samples.observations[:, 1:].tolist() == [[0, 0], [5, -5], [10, -10]]


def test_the_padding_that_rclpy_leaves_is_no_damage(load):
    def padded(content):
        return bytes(STORE.serialize_cdr(content, content.__msgtype__)) + b"junk"

    events = [(t, topic, m if topic == "/push" else padded(m)) for t, topic, m in drive(3)]
    assert_same(load(events), load(drive(3)))


def test_each_namespace_is_a_robot(load):
    samples = load(in_order(drive(4, "/a") + drive(4, "/b", 0.001, offset=100)))
    np.testing.assert_allclose(samples.rewards, [0.1] * 8)
    assert samples.episode_count == 2
    mixed = without(drive(4, "/a"), "/a/push", 0, 9) + without(drive(4), "/joint_states", 0, 9)
    with pytest.raises(BagpilotError, match="no messages on"):
        load(in_order(mixed))


def test_a_clock_that_is_set_back_does_not_mix_two_stretches(load):
    samples = load(drive(10) + drive(10, start=0.003, offset=100))
    np.testing.assert_allclose(samples.rewards, [0.1] * 20)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"topic": "joint_state", "field": "data"}, "Did you mean '/joint_states'"),
        ({"topic": "joint_states", "joint": "hing", "field": "position"}, "Did you mean 'hinge'"),
        ({"topic": "joint_states", "joint": "hinge", "field": "effort"}, "0 values of effort"),
        ({"topic": "push", "field": "date"}, "Did you mean 'data'"),
        ({}, "each sensed signal a 'topic'"),
    ],
)
def test_what_is_missing_is_named(load, source, cause):
    with pytest.raises(BagpilotError, match=cause):
        load(drive(3), observation={"angle": source})


def test_a_signal_that_is_not_finite_is_refused_or_dropped_on_request(load):
    events = in_order([*drive(5), (0.201, "/joint_states", joints(["hinge"], [0], [math.nan]))])
    with pytest.raises(BagpilotError, match="'rate' is nan"):
        load(events)
    assert load(events, drop_non_finite=True).dropped == {"not finite": 2}


def test_the_same_recording_counts_once_in_any_format(tmp_path):
    whole = write_bag(tmp_path / "whole", drive(200))
    part = write_bag(tmp_path / "part.bag", drive(200)[300:900], "ros1")
    samples = load_samples(robot_task(), whole, part, whole)
    assert_same(samples, load_samples(robot_task(), whole))
    assert samples.dropped == {"duplicate": 299}


LIVE = robot_task(
    signals={"raw": {"wrap": True}},
    observation={
        "angle": "raw / 2",
        "rate": {"difference": "raw"},
        "jerk": {"difference": "rate"},
        "before": {"previous_action": True},
    },
    terminated="angle > 1.2",
    reward="-1 if terminated else force * (angle - prev.angle)",
)


@given(st.lists(st.tuples(st.floats(-9, 9), st.integers(0, 2), st.floats(0.09, 0.11)), min_size=2))
def test_the_join_gives_what_an_episode_gives_step_by_step(rows):
    raw, actions, pauses = map(np.array, zip(*rows, strict=True))
    times = np.cumsum(pauses)
    commands, signals = (
        Series(times, LIVE.actions.table[actions]),
        {"raw": Series(times - 0.01, raw)},
    )
    samples = join(
        LIVE, commands, signals, source="x", simultaneous=False, max_age=0.2, ends=times[-1:]
    )
    episode, live, left = Episode(LIVE), [], None
    for index, value in enumerate(raw):
        if left is None or left.observation[0] > 1.2:
            left = episode.reset({"raw": value})
            continue
        episode.begin(int(actions[index - 1]))
        step = episode.tick({"raw": value}, pauses[index])
        live.append(
            [*left.observation, step.action, step.reward, *step.observation, step.terminated]
        )
        left = step
    columns = ("observations", "actions", "rewards", "next_observations", "terminated")
    joined = np.column_stack([getattr(samples, name) for name in columns])
    np.testing.assert_allclose(joined, np.reshape(live, (-1, 11)), atol=1e-8)
