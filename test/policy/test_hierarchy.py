from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.files import share_folder
from bagpilot.policy.base import read_policy


@pytest.fixture(scope="module")
def task():
    return bagpilot.load_task("four_rooms_grid")


@pytest.fixture(scope="module")
def policy(task):
    return bagpilot.train(task, bagpilot.collect(task, 25)).policy


def test_a_saved_policy_acts_the_same(task, policy, tmp_path):
    loaded = bagpilot.load_policy(policy.save(tmp_path / "policy.npz"), task)
    assert bagpilot.evaluate(task, loaded, 20) == bagpilot.evaluate(task, policy, 20)


def test_a_grid_policy_drives_the_robot(policy):
    outcome = bagpilot.evaluate(bagpilot.load_task("four_rooms"), policy, 5)
    assert outcome.returns == [50] * 5


def test_targets_and_starts_that_were_never_visited_are_reached(task):
    samples = bagpilot.collect(task, 40)
    ends = np.stack([samples.observations[:, :2], samples.next_observations[:, :2]])
    in_corner = (ends < 1.6).all(axis=2).any(axis=0)  # three cells by three
    policy = bagpilot.train(task, samples[~in_corner]).policy
    assert len(policy.places) == 152 - 9
    assert bagpilot.evaluate(task, policy, 100).success_rate == 1


def test_a_new_obstacle_is_driven_around(policy, tmp_path):
    rows = (share_folder() / "config/four_rooms.txt").read_text().splitlines()
    rows[5], rows[12] = "#..#...##..#...#", "#...#..##...#..#"
    (tmp_path / "map.txt").write_text("\n".join(rows))
    task = bagpilot.load_task("four_rooms_grid", {"world.map": str(tmp_path / "map.txt")})
    outcome = bagpilot.evaluate(task, policy, 50)
    assert outcome.success_rate == 1
    assert min(outcome.returns) < 50


def test_the_marker_shows_the_subgoal(policy):
    agent = policy.start()
    assert agent.markers() == []
    agent.act([1, 1, 0, 2, 2.5, 6, 6])
    assert agent.markers()[0].points[0][:2] == (2, 2.5)
    agent.act([2, 2.5, 1, 2, 2.5, 6, 1])
    x, y, _ = agent.markers()[0].points[0]
    assert 3.5 <= x <= 4.5 and y == 1  # the doorway to the room with the lock


def test_both_formats_tell_the_region_of_a_point(policy):
    stored = bagpilot.load_policy(Path(__file__).parents[1] / "formats/1/hierarchy.npz")
    for each in (policy, stored):
        rooms = each.region_of([(1, 1), (6, 1), (1, 6), (6, 6), (2.9, 2.9), (3.75, 3.75), (-9, 0)])
        assert sorted(rooms[:4]) == [0, 1, 2, 3]
        assert rooms[4:].tolist() == [rooms[0], -1, -1]


def test_misuse_is_explained(policy):
    with pytest.raises(BagpilotError, match=r"policy\.start"):
        policy.act([0] * 7)
    for observation in ([0] * 6, [np.nan] * 7):
        with pytest.raises(BagpilotError, match="finite number"):
            policy.start().act(observation)


@pytest.mark.parametrize(
    "name", ["places", "links", "costs", "moves", "centres", "sections", "crossings", "durations"]
)
def test_tables_that_do_not_fit_are_refused(policy, name):
    arrays = dict(np.load(BytesIO(policy.to_bytes())))
    arrays[name] = arrays[name] + 1000 if name == "crossings" else arrays[name][1:]
    np.savez(damaged := BytesIO(), **arrays)
    with pytest.raises(BagpilotError, match="not a usable policy"):
        read_policy(damaged, "damaged")
