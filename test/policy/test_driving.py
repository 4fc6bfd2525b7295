from io import BytesIO

import numpy as np
import pytest
from buildings import NORTH_DOOR, SOUTH_DOOR, TWO_ROOMS, office, two_rooms, write_map

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.policy.base import read_policy
from bagpilot.samples.transitions import Samples
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

ACROSS = {"x": 2, "y": 0.8, "yaw": 0, "goal_x": 6, "goal_y": 0.8}


@pytest.fixture
def building(tmp_path_factory):
    return two_rooms(tmp_path_factory.getbasetemp())


def drive(task, policy):
    """The observations of one episode, which must be free of collisions; and whether it arrived."""
    with Simulation(task) as simulation:
        steps = list(play(simulation, policy.start(), 0))
        assert simulation.world.figures(False) == {"collisions": 0}
    return np.array([step.observation for step in steps]), steps[-1].terminated


def changed(samples, change, commands=None):
    left, reached = change(samples.observations.copy()), change(samples.next_observations.copy())
    commands = samples.commands if commands is None else commands
    return Samples(left, commands, samples.rewards, reached, samples.terminated)


def test_the_explorer_sees_everything_in_minutes_and_then_visits_the_goal(building):
    path, samples, policy = building
    assert len(samples) * 0.2 / 60 < 10 * 32 / 100
    assert samples.rewards[-1] == 1
    assert policy.review(office(path), samples) == [
        ("The recording covers 32 m², with 2 regions and 2 doorways.", ""),
        ("The lidar has seen all that the robot can get to.", ""),
    ]
    assert sorted(policy.doorways, key=np.imag) == pytest.approx(
        [4.05 + 0.75j, 4.05 + 3.25j], abs=0.2
    )
    west, east, *nowhere = policy.region_of([(0.3, 0.3), (7.8, 3.7), (9, 2), (np.nan, 0)])
    assert ({west, east}, nowhere) == ({0, 1}, [-1, -1])


def test_without_a_goal_the_explorer_ends_by_itself(tmp_path):
    far = {"observation__goal_x": None, "observation__goal_y": None, "terminated": "0"}
    samples = bagpilot.collect(office(write_map(tmp_path, (7, 2)), ready=None, **far))
    assert samples.truncated[-1] and len(samples) < 300


def test_a_stored_policy_reaches_goals_by_short_smooth_paths(building):
    path, _, policy = building
    stored = read_policy(BytesIO(policy.to_bytes()), "stored")
    outcome = bagpilot.evaluate(office(path), stored, 6).summary()
    assert (outcome["success_rate"], outcome["collisions"]) == (1, 0)
    assert 0.99 < outcome["path_ratio"] < 1.08
    seen, _ = drive(office(path, world__start=ACROSS), stored)
    assert np.abs(np.diff(seen[:, 2])).sum() < 0.5


def test_latency_and_a_noisy_pose_do_no_harm(building):
    noise = {"sensor": {"x": 0.03, "y": 0.03, "yaw": 0.02}, "command": [0.02, 0.1]}
    start = {**ACROSS, "y": 2, "goal_y": 2}
    task = office(building[0], world__start=start, world__delay=0.3, world__noise=noise)
    assert drive(task, building[2])[1]


@pytest.mark.parametrize("goal", [(1000, 1000), (12, 2), (2, 0.8)])
def test_it_stands_still_without_a_goal_that_it_can_go_to(building, goal):
    with Simulation(office(building[0], world__start=ACROSS)) as simulation:
        seen = simulation.reset(0).observation
    agent = building[2].start()
    assert agent.act([*seen[:3], *goal, *seen[5:]]) == (0, 0)
    assert agent.act(seen)[0] > 0.2


def test_it_comes_to_rest_before_a_goal_in_a_wall(building):
    with Simulation(office(building[0], world__start=ACROSS)) as simulation:
        agent, step = building[2].start(), simulation.reset(0)
        for _ in range(70):
            step = simulation.step(
                agent.act([*step.observation[:3], -0.3, 1, *step.observation[5:]])
            )
        assert simulation.world.figures(False) == {"collisions": 0}
    assert step.observation[0] < 0.35 and not any(step.command)


def test_it_goes_round_a_shut_door_and_waits_if_all_are_shut(building):
    path, _, policy = building
    seen, arrived = drive(office(path, world__start=ACROSS, world__shut=[SOUTH_DOOR]), policy)
    assert arrived and seen[:, 1].max() > 2.9
    doors = [SOUTH_DOOR, NORTH_DOOR]
    assert not drive(office(path, world__start=ACROSS, world__shut=doors, max_steps=250), policy)[1]


def test_it_passes_something_new_in_a_doorway(building, tmp_path):
    boxes = [*TWO_ROOMS["boxes"], (3.9, 0.3, 4.2, 0.65), (2.9, 0.6, 3.1, 1)]
    task = office(write_map(tmp_path, (8.1, 4), boxes), world__start=ACROSS)
    seen, arrived = drive(task, building[2])
    assert arrived and seen[:, 1].max() < 2


def test_the_newer_recording_decides_about_a_door(building):
    path, opened, _ = building
    shut = bagpilot.collect(office(path, world__shut=[SOUTH_DOOR]), seed=1)
    for recordings, doorways in (([opened, shut], 1), ([shut, opened], 2)):
        result = bagpilot.train(office(path), Samples.concatenate(recordings))
        assert result.details["doorways"] == doorways


def test_a_short_drive_is_told_where_to_go_on(building):
    path, samples, _ = building
    policy = bagpilot.train(office(path), samples[:25]).policy
    finding, advice = policy.review(office(path), samples)[-1]
    assert "ends without a wall" in finding
    x, y = map(float, advice.partition("(")[2].partition(")")[0].split(","))
    assert policy.region_of([(x, y)]) >= 0
    assert np.hypot(*(samples.observations[:25, :2] - (x, y)).T).min() > 1


def test_without_a_scan_it_keeps_to_the_recorded_tracks(building):
    path, samples, _ = building
    (x, y, *_), (goal_x, goal_y, *_) = samples.observations[[-1, 0]]
    start = {"x": x, "y": y, "goal_x": goal_x, "goal_y": goal_y}
    task = office(path, observation__scan=None, world__start=start)
    policy = bagpilot.train(task, changed(samples, lambda seen: seen[:, :5])).policy
    seen, arrived = drive(task, policy)
    gaps = np.linalg.norm(seen[:, None, :2] - samples.observations[:, :2], axis=2).min(axis=1)
    assert arrived and np.median(gaps) < 0.05 and gaps.max() < 0.2


def test_a_lidar_that_faces_backwards_is_described_in_the_task(building):
    path, samples, policy = building
    turned = changed(samples, lambda seen: np.c_[seen[:, :5], np.roll(seen[:, 5:], 60, axis=1)])
    other = bagpilot.train(office(path, learner__lidar=[0, 0, np.pi]), turned).policy
    assert len(other.places) == pytest.approx(len(policy.places), rel=0.01)


def test_a_pose_that_does_not_follow_the_commands_is_refused(building):
    path, samples, _ = building
    with pytest.raises(BagpilotError, match="turns against"):
        bagpilot.train(
            office(path), changed(samples, lambda seen: seen, samples.commands * (1, -1))
        )
    with pytest.raises(BagpilotError, match="-90 degrees to its heading"):
        bagpilot.train(
            office(path), changed(samples, lambda seen: seen + np.eye(125)[2] * np.pi / 2)
        )


@pytest.mark.parametrize("hazard", [0, 3])
def test_an_errand_is_found_in_one_drive_even_with_a_hazard_on_the_key(building, hazard):
    reward = f"10 * (has_key - prev.has_key) + 40 * terminated - {5 * hazard} * at_key"
    task = office(building[0], "office_errand", reward=reward)
    result = bagpilot.train(task, bagpilot.collect(task))
    events = [f"{10 - 5 * hazard:+} at (key_x, key_y)", "+40 at (lock_x, lock_y)"]
    assert list(result.details["events"]) == events
    outcome = bagpilot.evaluate(task, result.policy, 2).summary()
    assert (outcome["success_rate"], outcome["collisions"]) == (1, 0)
