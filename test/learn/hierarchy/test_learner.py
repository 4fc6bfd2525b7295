import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.files import share_folder
from bagpilot.learn.hierarchy.events import anomaly_threshold
from bagpilot.samples.transitions import Samples
from bagpilot.task.loading import make_task
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation


def grid(*overrides):
    return bagpilot.load_task("four_rooms_grid", overrides)


@pytest.fixture(scope="module")
def samples():
    return bagpilot.collect(grid(), 25, seed=1)


@pytest.fixture(scope="module")
def policy(samples):
    return bagpilot.train(grid(), samples).policy


@pytest.fixture
def shut_grid(tmp_path):
    rows = (share_folder() / "config/four_rooms.txt").read_text().splitlines()
    rows[7] = rows[8] = "##############.#"
    (tmp_path / "shut.txt").write_text("\n".join(rows))
    return grid(f"world.map={tmp_path / 'shut.txt'}")


def path_ratio(task, policy, episodes=40):
    """Moves over the fewest possible; every episode must succeed."""
    moves = fewest = 0
    with Simulation(task) as simulation:
        for episode in range(episodes):
            *_, last = play(simulation, policy.start(), 7, episode)
            assert last.terminated
            moves, fewest = moves + last.number, fewest + simulation.world.floor.fewest_moves()
    return moves / fewest


def changed(samples, columns=slice(None), rewards=None):
    return Samples(
        samples.observations[:, columns],
        samples.actions,
        samples.rewards if rewards is None else rewards,
        samples.next_observations[:, columns],
        samples.terminated,
        samples.truncated,
    )


def plain_task(names, **learner):
    """No world, no map, no behaviour."""
    actions = {name: [index] for index, name in enumerate("abcd")}
    learner = {"algorithm": "dpc-hrl", **learner}
    return make_task(
        {
            "name": "t",
            "period": 1,
            "observation": list(names),
            "actions": actions,
            "learner": learner,
        }
    )


@given(
    prizes=st.integers(1, 40),
    penalties=st.integers(0, 90),
    penalty=st.sampled_from([-0.2, -2, -1000]),
    noise=st.sampled_from([0, 0.1]),
)
def test_prizes_are_anomalies_however_frequent(prizes, penalties, penalty, noise):
    rewards = np.repeat([10, 40, penalty, 0.0], [prizes, prizes, penalties, 200])
    noisy = rewards + noise * np.random.default_rng(0).normal(size=len(rewards))
    assert ((noisy > anomaly_threshold(noisy)) == (rewards > 0)).all()


def test_threshold_of_gaussian_rewards_is_five_deviations():
    rewards = np.random.default_rng(0).normal(1, 2, 50_000)
    assert anomaly_threshold(rewards) == pytest.approx(11, abs=0.1)


@pytest.mark.parametrize(
    ("name", "rooms", "doorways"),
    [("four_rooms", 4, 4), ("unequal_rooms", 4, 4), ("six_rooms", 6, 7)],
)
def test_rooms_are_found_and_the_lock_is_opened(name, rooms, doorways):
    task = grid(f"world.map={name}.txt")
    result = bagpilot.train(task, bagpilot.collect(task, 25))
    assert (result.details["regions"], result.details["doorways"]) == (rooms, doorways)
    assert (result.stopped, result.warnings) == ("converged", [])
    assert path_ratio(task, result.policy) <= 1.01


def test_one_room_is_one_region(tmp_path):
    (tmp_path / "hall.txt").write_text(".......\n" * 6)
    task = grid(f"world.map={tmp_path / 'hall.txt'}")
    result = bagpilot.train(task, bagpilot.collect(task, 25))
    assert (result.details["regions"], result.details["doorways"]) == (1, 0)
    assert path_ratio(task, result.policy) <= 1.01


@pytest.mark.parametrize(
    "setting",
    [
        "learner=kmeans-hrl",
        "learner.density=cutoff",
        "learner.clusters=7",
        "learner.variant=global",
        "world.fixed=[key, lock]",
        "explore={kind: random, episodes: 100}",
        "world.noise.sensor=0.01",
        "behaviour.cell=3",
        "reward=10 * (has_key - prev.has_key) + 40 * opened - 500 * bumped - 0.1",
    ],
)
def test_other_settings_open_the_lock(setting):
    task = grid(setting)
    assert path_ratio(task, bagpilot.train(task, bagpilot.collect(task)).policy, 20) <= 1.1


def test_the_two_levels_together_give_the_shortest_paths():
    policy = bagpilot.train(grid(), bagpilot.collect(grid(), 100)).policy
    with Simulation(grid()) as simulation:
        floor = simulation.world.floor
    cells = [floor.cell_at(place.real, place.imag) for place in policy.places]
    for goal in range(0, len(cells), 19):
        exact, starts = floor.distances(cells[goal]), range(0, len(cells), 7)
        costs = [policy.options.cost(start, goal) for start in starts]
        assert costs == pytest.approx([0.5 * exact[cells[start]] for start in starts])


def test_the_subgoal_is_a_doorway_until_the_target_is_in_the_same_region(policy):
    entered = 0
    with Simulation(grid()) as simulation:
        for episode in range(20):
            agent, step = policy.start(), simulation.reset(0, episode)
            while not step.last:
                seen, action = np.array(step.observation), agent.act(step.observation)
                here, there = policy.region_of([seen[:2], agent.event.target(seen)])
                if here != there:
                    doorway, region = agent.subgoal()
                    assert region not in (None, here)
                    assert np.abs(policy.doorways - doorway).min() < 0.5
                    entered += 1
                step = simulation.step(action)
    assert entered > 100


def test_of_two_keys_the_one_that_makes_the_shorter_errand_comes_first():
    """On a line: keys at 2 and 14, either first, and then the lock at 18."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(30):
        x, one, other, opened = int(rng.integers(4, 13)), 0, 0, False
        while not opened:
            action, left = int(rng.integers(2)), [x, 0, one, other]
            x = min(max(x + 2 * action - 1, 0), 19)
            one, other = int(one or x == 2), int(other or x == 14)
            opened = bool(one and other and x == 18)
            reward = 10 * (one + other - sum(left[2:])) + 400 * opened
            rows.append((left, action, reward, [x, 0, one, other], opened))
    task = make_task(
        {
            "name": "t",
            "period": 1,
            "observation": ["x", "y", "one", "other"],
            "actions": {"west": -1, "east": 1},
            "learner": "dpc-hrl",
        }
    )
    policy = bagpilot.train(task, Samples(*zip(*rows, strict=True))).policy
    assert policy.start().act([12, 0, 0, 0]) == 0  # although the other key is nearer


def test_names_and_order_of_the_observations_mean_nothing(samples, policy):
    order = [5, 6, 2, 3, 4, 0, 1]
    result = bagpilot.train(plain_task("pqrstuv", position=["u", "v"]), changed(samples, order))
    assert list(result.details["events"]) == ["+10 at (s, t)", "+40 at (p, q)"]
    np.testing.assert_array_equal(result.policy.options.durations, policy.options.durations)


def test_fixed_places_need_not_be_observed():
    samples = bagpilot.collect(grid("world.fixed=[key, lock]"), 25)
    result = bagpilot.train(plain_task("xyf"), changed(samples, [0, 1, 2]))
    assert list(result.details["events"]) == ["+10 at (1, 2)", "+40 at (5.5, 2.5)"]


def test_data_without_the_final_reward_is_refused_with_advice(samples):
    with pytest.raises(BagpilotError, match=r"never shows the final reward.*least_visited"):
        bagpilot.train(grid("explore=random"), samples[~samples.terminated])
    with pytest.raises(BagpilotError, match="Record more episodes, and"):
        bagpilot.train(grid(), samples[~samples.terminated])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ([0, 1, 3, 4, 5, 6], "Observe a flag"),
        ([0, 1, 2], "neither at a fixed place"),
        ([3, 4, 2], "hardly moves"),
        ([0], "two observations"),
    ],
)
def test_missing_observations_are_named(samples, columns, cause):
    with pytest.raises(BagpilotError, match=cause):
        bagpilot.train(plain_task("pqrstu"[: len(columns)]), changed(samples, columns))


@pytest.mark.parametrize(
    "settings",
    [
        ["reward=40 * opened"],
        ["reward=10 * (has_key - prev.has_key) + 40 * opened - 15 * (x < 2 and y < 2)"],
        [
            "reward=10 * (has_key - prev.has_key) + 40 * opened - 15 * (x == 1 and y == 2)",
            "world.fixed=key",
        ],
    ],
    ids=["unrewarded", "sometimes on a hazard", "always on a hazard"],
)
def test_a_key_that_does_not_pay_is_fetched(settings):
    task = grid(*settings)
    result = bagpilot.train(task, bagpilot.collect(task, 40))
    assert [name.partition(" at ")[2] for name in result.details["events"]] == [
        "(key_x, key_y)",
        "(lock_x, lock_y)",
    ]
    assert path_ratio(task, result.policy, 20) <= 1.1


def test_a_step_that_no_observation_shows_is_noticed():
    samples = bagpilot.collect(grid("reward=40 * opened", "explore=random"), 100)
    with pytest.raises(BagpilotError, match="depends on something else"):
        bagpilot.train(plain_task("xyuv"), changed(samples, [0, 1, 5, 6]))


def test_a_hazard_is_driven_around():
    task = grid("reward=10 * has_key - 10 * prev.has_key + 40 * opened - 30 * (x == 2 and y == 2)")
    policy = bagpilot.train(task, bagpilot.collect(task, 60)).policy
    agent, here = policy.start(), np.array([1.0, 2.0])
    for _ in range(6):
        here += 0.5 * task.actions.table[agent.act([*here, 0, 3, 2, 6, 6])]
        assert here.tolist() != [2, 2]
    assert here.tolist() == [3, 2]


def test_the_newer_recording_decides_about_a_door(samples, shut_grid):
    shut = bagpilot.collect(shut_grid, 25, seed=2)
    for recordings, bumps in (([samples, shut], False), ([shut, samples], True)):
        policy = bagpilot.train(grid(), Samples.concatenate(recordings)).policy
        assert (min(bagpilot.evaluate(shut_grid, policy, 20).returns) < 50) == bumps


def test_a_door_shut_after_training_is_gone_round(policy, shut_grid):
    outcome = bagpilot.evaluate(shut_grid, policy, 60)
    assert outcome.success_rate == 1
    assert 40 <= min(outcome.returns) < 50


def test_too_large_a_floor_is_refused():
    line = np.column_stack([np.arange(2001.0), np.zeros(2001)])
    samples = Samples(line[:-1], np.arange(2000) % 4, np.ones(2000), line[1:], np.zeros(2000))
    with pytest.raises(BagpilotError, match="more than 400 moves"):
        bagpilot.train(plain_task("xy"), samples)


def test_unconnected_parts_are_warned_of(samples):
    west, west_next = samples.observations[:, 0] < 3.7, samples.next_observations[:, 0] < 3.7
    doorway = np.abs(samples.observations[:, 0] - 3.75) < 0.5
    doorway |= np.abs(samples.next_observations[:, 0] - 3.75) < 0.5
    result = bagpilot.train(grid(), samples[(west == west_next) & ~doorway])
    assert "2 parts" in result.warnings[0]
