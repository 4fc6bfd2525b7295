import numpy as np
import pytest

import bagpilot
from bagpilot.errors import BagpilotError
from bagpilot.files import share_folder
from bagpilot.worlds.simulation import Simulation

NORTH, SOUTH, EAST, WEST = range(4)
TASKS = ["four_rooms", "four_rooms_grid"]


def simulate(name, *overrides):
    return Simulation(bagpilot.load_task(name, overrides))


@pytest.mark.parametrize("name", TASKS)
def test_a_walk_through_a_small_map(name, tmp_path):
    (tmp_path / "map.txt").write_text("K#\nSL\n")
    with simulate(name, f"world.map={tmp_path}/map.txt", "world.fixed=[start, key, lock]") as world:
        assert world.reset(0).observation == pytest.approx([0, 0, 0, 0, 0.5, 0.5, 0])
        assert world.world.floor.fewest_moves() == 3
        steps = [world.step(a) for a in (EAST, NORTH, WEST, WEST, NORTH, SOUTH, EAST)]
    assert [step.reward for step in steps] == [0, -2, 0, -2, 10, 0, 40]
    assert [step.terminated for step in steps] == [False] * 6 + [True]


@pytest.mark.parametrize(
    "settings", [[], ["signals.bumper=null"], ["world.delay=0.05", "world.noise.sensor=0.003"]]
)
def test_the_robot_ends_each_move_where_the_grid_does(settings):
    actions = np.random.default_rng(0).integers(4, size=150).tolist()
    with simulate("four_rooms", *settings) as robot, simulate("four_rooms_grid") as grid:
        for episode in range(2):
            robot.reset(3, episode), grid.reset(3, episode)
            for action in actions:
                driven, jumped = robot.step(action), grid.step(action)
                assert driven.observation == pytest.approx(jumped.observation, abs=0.08)
                assert driven.reward == jumped.reward


def test_the_wheels_move_the_robot_by_friction():
    with simulate("four_rooms", "world.fixed=start") as simulation:
        world, first = simulation.world, simulation.reset(0)
        simulation.step(EAST)
        assert world.joints().positions == pytest.approx([0.5 / 0.05] * 2, rel=0.1)
        simulation.reset(0)
        for wheel in world.joint_indices.values():
            world.call("changeDynamics", world.body, wheel, lateralFriction=0)
        assert simulation.step(EAST).observation[0] == pytest.approx(first.observation[0], abs=0.05)


@pytest.mark.parametrize("name", TASKS)
def test_an_episode_does_not_depend_on_those_before(name):
    with simulate(name) as simulation:

        def run(episode):
            simulation.reset(5, episode)
            return [simulation.step(action).observation for action in [WEST] * 8 + [NORTH] * 3]

        first = run(0)
        assert run(1) != first
        assert run(0) == first


def test_things_are_placed_anew_on_distinct_free_cells_unless_fixed():
    with (
        simulate("four_rooms_grid") as loose,
        simulate("four_rooms_grid", "world.fixed=key") as fixed,
    ):
        floor, keys = loose.world.floor, set()
        assert len(floor.free) == 152
        for episode in range(300):
            loose.reset(0, episode)
            assert len(set(floor.placed.values()) & set(floor.free)) == 3
            keys.add(floor.placed["key"])
            assert fixed.reset(0, episode).observation[3:5] == [1, 2]
    assert len(keys) > 120


def test_key_and_lock_given_as_numbers_are_put_there():
    with simulate(share_folder() / "examples/four_rooms_robot.yaml") as simulation:
        simulation.reset(0)
        shown = {marker.name: marker.points for marker in simulation.world.markers()}
    assert (shown["key"][0][:2], shown["lock"][0][:2]) == ((1, 2), (5.5, 2.5))
    assert len(shown["walls"]) == 16 * 16 - 152


@pytest.mark.parametrize("name", TASKS)
def test_the_picture_shows_the_lock(name):
    with simulate(name) as simulation:
        simulation.reset(0)
        red, green, _ = simulation.world.render(200, 130).astype(int).T
    assert 4 < (red > 2 * green + 20).sum() < 200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a free cell each"),
        ("..K#..", "cannot be reached"),
        ("..\n.x", "line 2 has 'x'"),
        ("....", "exactly one 'K'"),
        ("." * 20_000, "over 10000"),
    ],
    ids=lambda text: text[:12],
)
def test_bad_maps_are_refused(text, cause, tmp_path):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(BagpilotError, match=cause):
        simulate("four_rooms_grid", f"world.map={tmp_path}/map.txt", "world.fixed=key")


@pytest.mark.parametrize(
    ("name", "setting", "cause"),
    [
        ("four_rooms", "behaviour.cell=0.3", "scrape"),
        ("four_rooms", "behaviour.jump=true", "cannot jump"),
        ("four_rooms", "world.wheels=[a, b]", "unknown joint"),
        ("four_rooms", "world.map=nowhere.txt", "cannot find"),
        ("four_rooms_grid", "behaviour.jump=false", "no wheels"),
    ],
)
def test_bad_settings_are_refused(name, setting, cause):
    with pytest.raises(BagpilotError, match=cause):
        simulate(name, setting)
