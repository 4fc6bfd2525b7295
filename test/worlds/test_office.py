import cmath
import math

import numpy as np
import pytest
from buildings import TWO_ROOMS, office, write_map
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bagpilot.errors import BagpilotError
from bagpilot.task.settings.office import LidarSettings
from bagpilot.worlds.office.building import Building
from bagpilot.worlds.office.lidar import Lidar
from bagpilot.worlds.office.nav2_map import Nav2Map, read_map
from bagpilot.worlds.simulation import Simulation


def cells_of(tmp_path, pixels, keys=""):
    Image.fromarray(np.array(pixels, np.uint8)).save(tmp_path / "m.png")
    (tmp_path / "m.yaml").write_text(
        "image: m.png\nresolution: 0.1\norigin: [1, 2, 0]\noccupied_thresh: 0.65\n"
        f"free_thresh: 0.196\n{keys}"
    )
    return read_map(tmp_path / "m.yaml").cells.tolist()


@pytest.mark.parametrize(
    ("pixels", "keys", "cells"),
    [
        ([[0, 205], [254, 90]], "", [[0, -1], [100, -1]]),
        ([[0, 128, 254]], "negate: 1", [[0, -1, 100]]),
        ([[0, 147, 254]], "mode: scale", [[100, 50, 0]]),
        ([[0, 60, 255]], "mode: raw", [[0, 60, -1]]),
        ([[(255, 0, 0), (255, 255, 200)]], "", [[100, 0]]),
        ([[(205, 205, 205, 255), (255, 255, 255, 0)]], "", [[0, -1]]),
        ([[(255, 255, 255, 255), (255, 255, 255, 9)]], "mode: Scale", [[0, -1]]),
    ],
)
def test_pixels_are_read_as_map_server_reads_them(tmp_path, pixels, keys, cells):
    assert cells_of(tmp_path, pixels, keys) == cells


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("map.pgm", "lost.pgm", "lost.pgm"),
        ("map.pgm", "map.yaml", "cannot identify image"),
        ("resolution: 0.05\n", "", "resolution: is missing"),
        ("negate: 0", "negate: 1", "no free cell"),
        ("0.05", "0.005", "no room for a robot"),
    ],
)
def test_a_wrong_map_is_refused_with_its_cause(tmp_path, old, new, cause):
    path = write_map(tmp_path, (3, 3))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BagpilotError, match=cause):
        Simulation(office(path))


@given(seed=st.integers(0, 1000), turn=st.floats(-3, 3), yaw=st.floats(-4, 4))
def test_the_lidar_agrees_with_small_steps_along_each_beam(seed, turn, yaw):
    rng = np.random.default_rng(seed)
    cells = np.int8(100) * (rng.random((30, 40)) < 0.03)
    cells[15, 20] = 0
    plan = Nav2Map(cells, 0.05, 3 - 2j, turn)
    position = plan.to_map(complex(20, 15) + complex(*rng.uniform(0.1, 0.9, 2)))
    lidar = Lidar(LidarSettings(noise=0, range=(0, 9), beams=24), *Building(plan, []).walls())
    steps = np.arange(1, 3000) * 0.0005
    beams = np.exp(1j * (yaw + np.arange(24) * math.tau / 24))
    pixels = plan.to_pixels(position + beams[:, None] * steps)
    rows, columns = np.floor(pixels.imag).clip(-1, 30), np.floor(pixels.real).clip(-1, 40)
    walls = np.pad(cells, 1, constant_values=100)[rows.astype(int) + 1, columns.astype(int) + 1]
    errors = lidar.scan(position, yaw, rng).ranges - steps[(walls > 0).argmax(axis=1)]
    assert np.count_nonzero(np.abs(errors) > 0.001) <= 1  # the steps may miss a corner's tip


def test_a_turned_map_is_sensed_in_the_maps_frame(tmp_path):
    path = write_map(tmp_path, (6, 2), origin=(10, 5, math.pi / 2))
    start = {"x": 9.5, "y": 6, "yaw": math.pi / 2}
    with Simulation(office(path, world__start=start)) as simulation:
        seen = simulation.reset(0).values
    assert [seen[name] for name in start] == pytest.approx(list(start.values()), abs=1e-6)
    behind, right, ahead, left = (seen[f"scan_{index}"] for index in (0, 30, 60, 90))
    assert (behind, right, ahead, left) == pytest.approx((1, 0.5, 3.5, 1.5), abs=0.04)


def test_a_wall_stops_the_robot_and_counts_as_a_collision(tmp_path):
    start = {"x": 2.5, "y": 1, "yaw": 0, "goal_x": 0.5, "goal_y": 0.5}
    with Simulation(office(write_map(tmp_path, (3, 2)), world__start=start)) as simulation:
        simulation.reset(0)
        *_, near = (simulation.step([0.22, 0]) for _ in range(7))
        assert near.values["x"] == pytest.approx(2.5 + 0.22 * 1.4, abs=0.02)
        assert simulation.world.figures(False) == {"collisions": 0}
        *_, last = (simulation.step([0.22, 0]) for _ in range(10))
        assert last.values["x"] == pytest.approx(3 - 0.15, abs=0.01)
        assert simulation.world.figures(False)["collisions"] >= 1


def test_the_shortest_way_is_two_tangents_and_an_arc(tmp_path):
    building = Building(read_map(write_map(tmp_path, (6, 6), [(2.95, 0, 3.05, 3)])), [])
    leg, radius = 1.95 + 2j, 0.15  # from the start to the wall's corner
    arc = cmath.phase(leg) + math.asin(radius / abs(leg))
    exact = 2 * (math.sqrt(abs(leg) ** 2 - radius**2) + radius * arc) + 0.1
    assert building.shortest(1 + 1j, 5 + 1j, radius, 9) == pytest.approx(exact, rel=0.01)
    assert building.shortest(1 + 4j, 5.3 + 5j, radius, 9) == pytest.approx(abs(4.3 + 1j))


def test_goals_are_put_only_where_the_robot_can_get_to(tmp_path):
    path = write_map(tmp_path, **TWO_ROOMS)
    task = office(path, world__shut=[[4.05, 0, 4.05, 4]], world__start={"x": 6, "y": 2})
    with Simulation(task) as simulation:
        assert min(simulation.reset(0, episode).values["goal_x"] for episode in range(20)) > 4.3
    with (
        Simulation(office(path, world__start={"x": 4.05, "y": 2})) as simulation,
        pytest.raises(BagpilotError, match=r"start at \(4.05, 2\) is in or too near a wall"),
    ):
        simulation.reset(0)
