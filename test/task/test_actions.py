"""Real-valued commands, their limits, and their mirror images."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot.policy.agents import start_agent
from bagpilot.task.episode import Episode
from bagpilot.task.loading import make_task

REAL = ["actions=null", "command.range=[-50, 50]"]


def two_wheels(**more):
    command = {"columns": ["left", "right"], "range": [[-1, 2], [-1, 2]], "slew": [3, 5]}
    return make_task(
        {"name": "t", "period": 0.1, "observation": ["a", "b"], "command": command, **more}
    )


@given(st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 2), min_size=1, max_size=30))
def test_no_command_passes_its_range_or_slew_and_rows_agree(wanted):
    task, signals = two_wheels(), {"a": 0.0, "b": 0.0}
    episode, sent = Episode(task), [(0, 0)]
    episode.reset(signals)
    for command in wanted:
        episode.begin(command)
        sent.append(episode.tick(signals, 0.1).command)
    sent = np.array(sent)
    assert sent.min() >= -1 and sent.max() <= 2
    assert (np.abs(np.diff(sent, axis=0)) <= np.array([0.3, 0.5]) + 1e-12).all()
    assert np.array_equal(task.command_limits.apply_rows(np.array(wanted), sent[:-1]), sent[1:])


def test_stop_is_exempt_from_slew_and_the_next_command_starts_from_it():
    episode, signals = Episode(two_wheels()), {"a": 0.0, "b": 0.0}
    episode.reset(signals)
    for _ in range(10):
        episode.begin([2, 2])
        episode.tick(signals, 0.1)
    episode.hold_stop()
    assert episode.command == (0, 0)
    episode.tick(signals, 0.1)
    episode.begin([2, -2])
    assert episode.command == pytest.approx((0.3, -0.5))


@pytest.mark.parametrize("action", [[1], [1, np.nan], [np.inf, 0], "ab", None, 1])
def test_a_malformed_command_is_refused(action):
    with pytest.raises(bagpilot.BagpilotError, match="2 finite number"):
        two_wheels().actions.checked(action)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["actions=null"], "or command.range"),
        (["command.range=[-10, 10]"], "'left' lies outside"),
        ([*REAL, "command.slew=[1, 2]"], "command.slew: has 2 values"),
        (["actions=null", "command.range=[1, 1]"], "above its low"),
        (["actions=null", "command.range=5"], r"\[low, high\]"),
    ],
)
def test_a_wrong_command_is_named(overrides, cause):
    with pytest.raises(bagpilot.BagpilotError, match=cause):
        bagpilot.load_task("cartpole_rail", overrides)


def test_a_mirror_swaps_or_negates_the_values_of_a_command():
    swapped = two_wheels(mirror={"negate": ["b"], "swap": [["left", "right"]]}).mirror
    negated = two_wheels(mirror={"negate": ["b", "right"]}).mirror
    assert swapped.of_commands(np.array([[1, 0.5]])).tolist() == [[0.5, 1]]
    assert negated.of_commands(np.array([[1, 0.5]])).tolist() == [[1, -0.5]]
    with pytest.raises(bagpilot.BagpilotError, match="left, right too"):
        two_wheels(mirror={"negate": ["b"]})


def test_a_bag_keeps_the_commands_sent_and_exploration_holds_them(tmp_path):
    task = bagpilot.load_task("cartpole_rail", [*REAL, "command.slew=600"])
    live = bagpilot.collect(task, 20, bag=tmp_path / "bag")
    assert bagpilot.load_samples(task, tmp_path / "bag").digest() == live.digest()
    changes = np.abs(np.diff(live.commands[:, 0]))[live.follows[1:]]
    assert changes.max() == pytest.approx(30) and (changes == 0).mean() > 0.3
    assert len(np.unique(live.commands)) > 40


@pytest.mark.parametrize(("task", "small"), [("balancer", 7 / 12), ("cartpole_swing", 1 / 4)])
def test_exploration_varies_its_amplitude_where_there_are_set_points(task, small):
    task = bagpilot.load_task(task)
    agent = start_agent(task, None, 1.0, 0, 0)
    sizes = np.abs([agent.act([]) for _ in range(20_000)]) / task.actions.high
    assert (sizes < 0.25).mean() == pytest.approx(small, abs=0.04)
    assert 0.99 < sizes.max() <= 1


def test_a_recording_serves_other_actions(tmp_path):
    previous = "observation.last={previous_action: true}"
    live = bagpilot.collect(
        bagpilot.load_task("cartpole_rail", [previous]), 5, bag=tmp_path / "bag"
    )
    fewer = bagpilot.load_task(
        "cartpole_rail", [previous, "actions.left=null", "command.tolerance=1"]
    )
    samples = bagpilot.load_samples(fewer, tmp_path / "bag")
    assert np.array_equal(samples.commands, live.commands)
    assert np.array_equal(samples.actions, live.actions - 1)
    assert len(samples.with_actions()) == np.count_nonzero(live.actions)
    real = bagpilot.load_samples(
        bagpilot.load_task("cartpole_rail", [previous, *REAL]), tmp_path / "bag"
    )
    assert np.array_equal(real.actions, live.commands)
