import shutil
from contextlib import closing

import numpy as np
import pytest
from robot_bags import STORE, assert_same, joints, robot_task, write_bag

import bagpilot
from bagpilot import BagpilotError, load_samples
from bagpilot.samples.bags.writer import BagWriter
from bagpilot.samples.vectors import VectorWriter, state_names

TASK = robot_task()


def states(topic="/robot/state", run=1, offset=0.0, steps=60, period=0.1, extra=()):
    names = [*state_names(TASK), *extra]
    rows = [
        [
            run,
            0,
            n,
            n % 3 if n else -1,
            period * bool(n),
            0,
            0,
            0,
            offset + n,
            -n,
            *[0] * len(extra),
        ]
        for n in range(steps + 1)
    ]
    return [(n / 10, topic, joints(names, row)) for n, row in enumerate(rows)]


def load(tmp_path, events, storage="mcap"):
    return load_samples(TASK, write_bag(tmp_path / "bag", events, storage))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_another_recorders_bag_equals_our_own_and_trains(tmp_path, storage):
    with closing(BagWriter(tmp_path / "own", TASK)) as writer:
        for _, topic, state in states():
            writer.write(topic, 1, VectorWriter(state.name).pack(1, state.position))
    samples = load(tmp_path, states(), storage)
    assert_same(samples, load_samples(TASK, tmp_path / "own"))
    assert samples.observations[:, 0].tolist() == list(range(60))
    task = robot_task(learner={"algorithm": "lspi", "basis": {"kind": "polynomial"}})
    assert bagpilot.train(task, samples).policy.act([1.0, -1.0]) in (0, 1, 2)


def test_lost_repeated_and_damaged_messages_are_counted(tmp_path):
    events = states()
    cut = bytes(STORE.serialize_cdr(events[30][2], "sensor_msgs/msg/JointState"))[:-30]
    events[30] = (3.0, "/robot/state", cut)
    samples = load(tmp_path, events[:10] + events[11:21] + events[20:])
    assert samples.dropped == {"gap": 4, "damaged message": 1}
    assert (samples.rewards == 1).all()


def test_a_step_in_which_the_bridge_was_held_up_is_dropped(tmp_path):
    events = states()
    events[7][2].position[4] = 0.3
    samples = load(tmp_path, events)
    assert samples.dropped == {"not one period long": 1}
    assert 7 not in samples.next_observations[:, 0]


def test_robots_of_one_task_are_all_used_even_with_the_same_run(tmp_path):
    samples = load(tmp_path, states("/a/state") + states("/b/state", offset=500))
    assert (len(samples), samples.episode_count) == (120, 2)
    assert (samples.rewards == 1).all()


def test_two_publishers_that_cannot_be_told_apart_are_refused(tmp_path):
    with pytest.raises(BagpilotError, match="run id of its own"):
        load(tmp_path, states() + states(offset=500))


@pytest.mark.parametrize(
    ("own", "other", "cause"),
    [
        ("/robot/state", {}, "not in the namespace robot"),
        ("/a/state", {"period": 0.05}, "steps of 0.05 s"),
        ("/a/state", {"extra": ["x"]}, "other signals"),
    ],
)
def test_another_tasks_states_are_left_out(tmp_path, own, other, cause):
    gripper = [(0, "/gripper/state", joints(["finger"], [], [1]))]
    samples = load(tmp_path, gripper + states(own) + states("/b/state", 2, 500, **other))
    assert samples.observations[:, 0].tolist() == list(range(60))
    assert [cause in note for note in samples.notes] == [True]


def test_a_bag_of_another_task_alone_is_refused(tmp_path):
    with pytest.raises(BagpilotError, match=r"not a recording of task robot.*steps of 0\.5 s"):
        load(tmp_path, states(period=0.5))


@pytest.mark.parametrize("steps", [3, 60])
def test_a_recording_counts_once(tmp_path, steps):
    bag = write_bag(tmp_path / "bag", states(steps=steps))
    other = write_bag(tmp_path / "other", states(steps=steps, offset=0.5))
    copy = shutil.copytree(bag, tmp_path / "copy")
    samples = load_samples(TASK, bag, other, copy, next(bag.glob("*.mcap")))
    assert (len(samples), samples.episode_count) == (2 * steps, 2)
    assert samples.dropped == {"duplicate": 2 * steps}


def test_chance_repeats_in_a_small_world_are_kept(tmp_path):
    rng = np.random.default_rng(0)
    for name in "ab":
        events = states(steps=500)
        for _, _, state in events:
            state.position[-2:] = rng.integers(2), 0
        write_bag(tmp_path / name, events)
    assert len(load_samples(TASK, tmp_path / "a", tmp_path / "b")) == 1000


ADDED = [
    "observation.swing={difference: angle}",
    "observation.calm={lowpass: swing, seconds: 0.3}",
    "observation.sum={integral: angle}",
    "observation.last={previous_action: true}",
    "observation.off=angle - prev.rate",
]


def test_a_bag_gives_added_signals_as_if_they_had_been_recorded(tmp_path):
    old = bagpilot.load_task("pendulum_textbook")
    changes = [*ADDED, "mirror=null", "learner=null"]
    new = bagpilot.load_task("pendulum_textbook", changes)
    for task, name in ((old, "old"), (new, "new")):
        bagpilot.collect(task, 5, seed=3, bag=tmp_path / name)
    assert_same(load_samples(new, tmp_path / "old"), load_samples(new, tmp_path / "new"))
    real = bagpilot.load_task(
        "pendulum_textbook", [*changes, "actions=null", "command.range=[-50, 50]"]
    )
    assert set(load_samples(real, tmp_path / "old").actions[:, 0]) == {-50, 0, 50}


def test_an_added_difference_is_never_taken_across_a_gap(tmp_path):
    events = states()
    task = robot_task(
        observation={
            **TASK.spec.model_dump(exclude_unset=True)["observation"],
            "speed": {"difference": "angle"},
        }
    )
    samples = load_samples(
        task, write_bag(tmp_path / "bag", events[:10] + events[11:21] + events[20:])
    )
    assert samples.dropped == {"gap": 3}
    np.testing.assert_allclose(samples.observations[1:, 2], 10)
