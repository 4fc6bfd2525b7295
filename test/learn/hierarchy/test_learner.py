import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot.errors import BagpilotError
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
    assert path_ratio(task, result.policy) <= 1.06


def test_one_room_is_one_region(tmp_path):
    (tmp_path / "hall.txt").write_text(".......\n" * 6)
    task = grid(f"world.map={tmp_path / 'hall.txt'}")
    result = bagpilot.train(task, bagpilot.collect(task, 25))
    assert (result.details["regions"], result.details["doorways"]) == (1, 0)
    assert path_ratio(task, result.policy) <= 1.02


@pytest.mark.parametrize(
    "setting",
    [
        "learner=kmeans-hrl",
        "learner.density=cutoff",
        "learner.clusters=7",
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


def test_lower_level_costs_are_the_shortest_paths():
    task = grid()
    tables = bagpilot.train(task, bagpilot.collect(task, 100)).policy.tables
    with Simulation(task) as simulation:
        floor = simulation.world.floor
    cells = [floor.cell_at(*place) for place in tables.places]
    exact = np.array([[found[cell] for cell in cells] for found in map(floor.distances, cells)])
    to_regions = np.array([exact[tables.regions == region].min(axis=0) for region in range(4)])
    exact = np.vstack([exact, to_regions])
    np.testing.assert_array_equal(tables.lower.min(axis=2)[exact > 0], exact[exact > 0])


def test_upper_level_value_is_the_discounted_return():
    task = grid("world.fixed=[start, key, lock]", "learner.variant=global")
    policy = bagpilot.train(task, bagpilot.collect(task, 60)).policy
    with Simulation(task) as simulation:
        first, *steps = play(simulation, policy.start(), 0)
        assert len(steps) == simulation.world.floor.fewest_moves()
    tables, seen = policy.tables, np.array(first.observation)
    start, key = (np.hypot(*(tables.places - at).T).argmin() for at in (seen[:2], seen[3:5]))
    earned = sum(0.99**index * step.reward for index, step in enumerate(steps))
    assert tables.upper[0, tables.regions[key], start].max() == pytest.approx(earned, rel=0.01)


def test_regions_take_part_until_the_target_is_in_the_same_one(policy):
    tables, entered = policy.tables, 0

    def region_at(position):
        return tables.regions[np.hypot(*(tables.places - position).T).argmin()]

    with Simulation(grid()) as simulation:
        for episode in range(20):
            agent, step = policy.start(), simulation.reset(0, episode)
            while not step.last:
                seen, action = np.array(step.observation), agent.act(step.observation)
                if region_at(seen[:2]) != region_at(agent.event.target(seen)):
                    assert agent.region is not None
                    entered += 1
                step = simulation.step(action)
    assert entered > 100


def test_names_and_order_of_the_observations_mean_nothing(samples, policy):
    order = [5, 6, 2, 3, 4, 0, 1]
    result = bagpilot.train(plain_task("pqrstuv", position=["u", "v"]), changed(samples, order))
    assert list(result.details["events"]) == ["+10 at (s, t)", "+40 at (p, q)"]
    np.testing.assert_array_equal(result.policy.tables.upper, policy.tables.upper)


def test_fixed_places_need_not_be_observed():
    samples = bagpilot.collect(grid("world.fixed=[key, lock]"), 25)
    result = bagpilot.train(plain_task("xyf"), changed(samples, [0, 1, 2]))
    assert list(result.details["events"]) == ["+10 at (1, 2)", "+40 at (5.5, 2.5)"]


def test_data_without_the_final_reward_is_refused_with_advice(samples):
    with pytest.raises(BagpilotError, match=r"never shows the final reward.*least_visited"):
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


def test_an_unrewarded_key_is_noticed():
    samples = bagpilot.collect(grid("reward=40 * opened", "explore=random"), 100)
    with pytest.raises(BagpilotError, match="depends on something else"):
        bagpilot.train(grid(), samples)


def test_too_many_places_are_refused():
    line = np.column_stack([np.arange(2001.0), np.zeros(2001)])
    samples = Samples(line[:-1], np.arange(2000) % 4, np.ones(2000), line[1:], np.zeros(2000))
    with pytest.raises(BagpilotError, match="more than 1500 places"):
        bagpilot.train(plain_task("xy"), samples)


def test_unconnected_parts_are_warned_of(samples):
    west, west_next = samples.observations[:, 0] < 3.7, samples.next_observations[:, 0] < 3.7
    doorway = np.abs(samples.observations[:, 0] - 3.75) < 0.5
    doorway |= np.abs(samples.next_observations[:, 0] - 3.75) < 0.5
    result = bagpilot.train(grid(), samples[(west == west_next) & ~doorway])
    assert "2 parts" in result.warnings[0]
