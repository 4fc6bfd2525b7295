"""Each kind of signal, against an independent calculation, and the same live as in a bag."""

import math
from itertools import pairwise

import numpy as np
import pytest
from robot_bags import (
    dynamic_joints,
    imu,
    in_order,
    joints,
    number,
    pose,
    robot_task,
    scan,
    transforms,
    twist,
    write_bag,
)
from scipy.spatial.transform import Rotation

from bagpilot import BagpilotError, load_samples
from bagpilot.task.episode import Episode
from bagpilot.task.messages.sensing import Sensors

ANGLE = {"topic": "joint_states", "joint": "hinge", "field": "position"}
STEPS = 12
TIMES = np.arange(STEPS + 1) / 10
COMMANDS = [(time + 0.05, "/push", number(0)) for time in TIMES]
HINGE = [(time, "/joint_states", joints(["hinge"], [time])) for time in TIMES]


def live(task, events):
    """What a bridge would observe at each command; None where it could not decide."""
    sensors, episode, seen = Sensors(task), Episode(task), []
    spelled = {"/" + topic.lstrip("/"): topic for topic in sensors.topics}
    for time, topic, content in events:
        if topic in spelled:
            sensors.update(spelled[topic], content, time)
        elif topic == "/push" and sensors.faults(time):
            seen.append(None)
        elif topic == "/push" and (not seen or seen[-1] is None):
            seen.append(episode.reset(sensors.read(time)).observation)
        elif topic == "/push":
            episode.begin(1)
            seen.append(episode.tick(sensors.read(time), 0.1).observation)
    return seen, sensors


@pytest.fixture
def observed(tmp_path):
    """The observation at each usable command, after checking that live and bag agree."""

    def observed(events, observation, **changes):
        task, events = (
            robot_task(observation=observation, reward=1, **changes),
            in_order(events + COMMANDS),
        )
        samples = load_samples(task, write_bag(tmp_path / str(len([*tmp_path.iterdir()])), events))
        seen, sensors = live(task, events)
        pairs = [pair for pair in pairwise(seen) if None not in pair]
        recorded = np.stack([samples.observations, samples.next_observations], axis=1)
        np.testing.assert_allclose(recorded, pairs, atol=1e-6)
        observed.notes, observed.warnings = " ".join(samples.notes), " ".join(sensors.warnings)
        return np.array([one for one in seen if one is not None])

    return observed


def test_roll_and_pitch(observed):
    angles = np.random.default_rng(0).uniform(-1.5, 1.5, (STEPS + 1, 3))
    turns = Rotation.from_euler("xyz", angles).as_quat()
    events = [(time, "/imu", imu(turn)) for time, turn in zip(TIMES, turns, strict=True)]
    source = {"topic": "imu", "field": "orientation"}
    signals = {name: {**source, name: True} for name in ("roll", "pitch", "yaw")}
    np.testing.assert_allclose(observed(events, signals), angles)


def test_a_difference_is_over_the_stamps_and_filters_follow_it(observed):
    stamps = TIMES - np.random.default_rng(1).uniform(0, 0.04, len(TIMES))
    events = [
        (time, "/joint_states", joints(["hinge"], [25 * stamp], stamp=stamp))
        for time, stamp in zip(TIMES, stamps, strict=True)
    ]
    signals = {
        "angle": ANGLE,
        "rate": {"difference": "angle"},
        "smooth": {"lowpass": "rate", "seconds": 0.2},
        "total": {"integral": "rate", "limit": 20},
    }
    expected = [25 * (TIMES > 0), 25 * (1 - np.exp(-TIMES / 0.2)), np.minimum(25 * TIMES, 20)]
    np.testing.assert_allclose(observed(events, signals)[:, 1:].T, expected, atol=1e-6)


def test_stamps_from_a_slow_clock_do_not_bend_a_difference(observed):
    times = np.arange(65) / 50 + 0.001
    events = [
        (t, "/joint_states", joints(["hinge"], [3 * t], stamp=t // 0.16 * 0.16)) for t in times
    ]
    rates = observed(events, {"angle": ANGLE, "rate": {"difference": "angle"}})[1:, 1]
    np.testing.assert_allclose(rates, 3, atol=1e-6)


def test_stamps_in_the_wrong_unit_are_not_used(observed):
    times = np.arange(-5, 65) / 50 + 0.001
    events = [
        (t, "/joint_states", joints(["hinge"], [3 * t], stamp=t // 1 + t % 1 / 1e6)) for t in times
    ]
    rates = observed(events, {"angle": ANGLE, "rate": {"difference": "angle"}})[1:, 1]
    np.testing.assert_allclose(rates, 3, atol=1e-6)
    assert "not in seconds" in observed.notes
    assert "not in seconds" in observed.warnings


@pytest.mark.parametrize(("first", "sign"), [(0, 1), (-math.pi, 1), (math.pi, -1)])
def test_a_sector_is_the_nearest_return_by_rep_117(observed, first, sign):
    rng, events, expected = np.random.default_rng(2), [], []
    sectors = {"ahead": (-0.3, 0.3), "behind": (2.9, 3.4), "left": (1.0, 1.2)}
    for time in TIMES:
        count = rng.integers(88, 91)  # as cheap lidars vary it
        odd = rng.choice(
            [math.inf, math.nan, 0, 9, -math.inf], count, p=[0.4, 0.2, 0.2, 0.18, 0.02]
        )
        ranges = np.where(rng.random(count) < 0.7, odd, rng.uniform(0.2, 3, count))
        events.append((time, "/scan", scan(ranges, first, sign * math.tau / count)))
        expected.append([])
        for low, high in sectors.values():
            returns = [3.5]
            for beam, found in enumerate(ranges):
                off = math.remainder(
                    first + sign * beam * math.tau / count - (low + high) / 2, math.tau
                )
                if abs(off) <= (high - low) / 2 and (0.125 <= found <= 3.5 or found == -math.inf):
                    returns.append(max(found, 0.125))
            expected[-1].append(min(returns))
    signals = {name: {"topic": "scan", "sector": list(ends)} for name, ends in sectors.items()}
    np.testing.assert_allclose(observed(events, signals), expected, atol=1e-6)


def test_split_sectors_and_single_beams_are_finite(observed):
    events = [(time, "/scan", scan([1, math.inf, math.nan, -math.inf], 0.1)) for time in TIMES]
    signals = {
        "around": {"topic": "scan", "sector": [0, 6.28], "split": 4},
        "beam": {"topic": "scan", "field": "ranges[1]"},
    }
    assert observed(events, signals)[0].tolist() == [1, 3.5, 3.5, 0.125, 3.5]


def test_tf_agrees_with_matrices_on_three_moving_links_and_a_static_one(observed):
    rng = np.random.default_rng(3)

    def link(parent, child):
        turn, shift, matrix = (
            Rotation.from_rotvec(rng.normal(size=3)),
            rng.normal(size=3),
            np.eye(4),
        )
        matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), shift
        return (parent, child, shift, turn.as_quat()), matrix

    camera, mount = link("base_link", "camera")
    events, expected = [(-1.0, "/tf_static", transforms(camera))], []
    for time in TIMES:
        pairs = [("map", "odom"), ("/odom", "base_link"), ("map", "target")]
        links, (drift, base, target) = zip(*(link(*pair) for pair in pairs), strict=True)
        events.append((time, "/tf", transforms(links[1], stamp=time)))
        events.append((time + 0.01, "/tf", transforms(links[2], links[0], stamp=time)))
        seen = np.linalg.inv(drift @ base @ mount) @ target
        expected.append([*seen[:3, 3], *Rotation.from_matrix(seen[:3, :3]).as_euler("xyz")])
    fields = ("x", "y", "z", "roll", "pitch", "yaw")
    signals = {name: {"tf": ["camera", "target"], "field": name} for name in fields}
    found = observed(events, {**signals, "speed": {"difference": "x"}})
    np.testing.assert_allclose(found[:, :6], expected, atol=1e-12)


@pytest.mark.parametrize(("dated_ahead", "usable"), [(0, 2), (0.65, 7)])
def test_tf_is_as_old_as_its_oldest_link_unless_that_is_dated_ahead(observed, dated_ahead, usable):
    events = [(t, "/tf", transforms(("odom", "base_link", [t, 0, 0]), stamp=t)) for t in TIMES]
    events.append((0, "/tf", transforms(("map", "odom", [5, 0, 0]), stamp=dated_ahead)))
    found = observed(events, {"x": {"tf": ["map", "base_link"], "field": "x"}})
    np.testing.assert_allclose(found[:, 0], 5 + TIMES[:usable])


@pytest.mark.parametrize(
    ("frames", "cause"),
    [(["odom", "base"], "Did you mean 'base_link'"), (["map", "base_link"], "no transform joins")],
)
def test_frames_that_are_not_joined_are_named(observed, frames, cause):
    links = ("odom", "base_link", [0, 0, 0]), ("map", "dock", [0, 0, 0])
    events, signals = [(0, "/tf", transforms(*links))], {"x": {"tf": frames, "field": "x"}}
    with pytest.raises(BagpilotError, match=cause):
        observed(events, signals)
    assert cause in live(robot_task(observation=signals, reward=1), events)[1].faults(0)[0].text


def test_a_signals_own_max_age_overrides_the_tasks(observed):
    events = [*HINGE, (0, "/heat", number(40))]
    heat = {"topic": "heat", "field": "data"}
    assert len(observed(events, {"angle": ANGLE, "heat": heat})) == 2
    assert len(observed(events, {"angle": ANGLE, "heat": {**heat, "max_age": 1}})) == 10


def test_a_set_point_holds_from_its_default_on_and_may_fall_back(observed):
    sent = [(0.2, 0.25), (0.4, math.nan), (0.8, 7)]
    events = HINGE + [(time, "/cmd_vel", twist(x=value)) for time, value in sent]
    source = {"topic": "cmd_vel", "field": "linear.x", "set_point": [-0.5, 0.5]}
    signals = {"angle": ANGLE, "held": source, "brief": {**source, "default": -0.1, "max_age": 0.3}}
    _, held, brief = observed(events, signals).T.tolist()
    assert held == [0] * 2 + [0.25] * 6 + [0.5] * 5
    assert brief == [-0.1] * 2 + [0.25] * 3 + [-0.1] * 3 + [0.5] * 3 + [-0.1] * 2
    assert observed(HINGE, signals)[:, 2].tolist() == [-0.1] * 13
    assert "no message has come, so it has its default" in observed.notes


def test_a_goal_is_brought_into_the_robots_frame_or_is_not_used(observed):
    quarter = Rotation.from_euler("z", math.pi / 2).as_quat()
    events = [(t, "/pose", pose("odom", t, 0)) for t in TIMES]
    events += [(t, "/tf", transforms(("map", "odom", [1, 0, 0], quarter))) for t in TIMES[2:]]
    goals = [(0.01, "map", 1, 2), (0.41, "odom", 3, 4), (0.61, "moon", 5, 5), (0.81, "odom", 99, 0)]
    events += [(time, "/goal_pose", pose(*goal)) for time, *goal in goals]
    signals = {"x": {"topic": "pose", "field": "pose.position.x"}} | {
        f"goal_{axis}": {
            "topic": "goal_pose",
            "field": f"pose.position.{axis}",
            "set_point": [-9, 9],
        }
        for axis in "xy"
    }
    found = observed(events, signals)[:, 1:]
    np.testing.assert_allclose(found, [[0, 0]] * 2 + [[2, 0]] * 2 + [[3, 4]] * 9, atol=1e-12)
    assert "in the frame 'moon'" in observed.notes
    assert "'goal_x' would be outside" in observed.notes
    assert "'goal_x' would be outside" in observed.warnings


def dynamic(swapped_from):
    def content(time):
        both = {"cart": {"position": 2}, "pole": {"heat": 40, "position": time}}
        return dynamic_joints(**dict(sorted(both.items(), reverse=bool(time >= swapped_from))))

    return [(time, "/dynamic_joint_states", content(time)) for time in TIMES]


def test_dynamic_joints_are_chosen_by_name(observed):
    source = {"topic": "dynamic_joint_states", "joint": "pole"}
    signals = {name: {**source, "field": name} for name in ("position", "heat")}
    np.testing.assert_allclose(observed(dynamic(0.55), signals).T, [TIMES, [40] * 13])


def test_an_index_whose_name_changes_is_refused(observed, tmp_path):
    signals = {"first": {"topic": "dynamic_joint_states", "field": "interface_values[0].values[0]"}}
    task, cause = (
        robot_task(observation=signals, reward=1),
        "is 'pole/heat', but was 'cart/position'",
    )
    with pytest.raises(BagpilotError, match=cause):
        observed(dynamic(0.55), signals)
    assert cause in live(task, dynamic(0.55))[1].faults(0.5)[0].text
    bags = [write_bag(tmp_path / f"run{at}", in_order(dynamic(at) + COMMANDS)) for at in (9, 0)]
    with pytest.raises(BagpilotError, match=cause):
        load_samples(task, *bags)
    links = [("odom", "base_link", [0, 0, 0]), ("map", "odom", [5, 0, 0])]
    events = [(time, "/tf", transforms(links[at % 2])) for at, time in enumerate(TIMES)]
    with pytest.raises(BagpilotError, match=r"\{tf: "):
        observed(events, {"x": {"topic": "/tf", "field": "transforms[0].transform.translation.x"}})
