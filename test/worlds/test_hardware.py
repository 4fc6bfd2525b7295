"""Motors and sensors, against closed forms. The world is a unit mass that the command pushes."""

import math

import numpy as np
import pytest
from pytest import approx

from bagpilot import BagpilotError
from bagpilot.task.loading import make_task
from bagpilot.worlds.plant import Plant

SLIDER = """<robot name="r"><link name="rail"/><link name="cart"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j" type="prismatic"><parent link="rail"/><child link="cart"/><axis xyz="1 0 0"/>
<limit lower="-1e9" upper="1e9" effort="0" velocity="0"/></joint></robot>"""


@pytest.fixture
def readings(tmp_path):
    """Gives (steps, 2): position and velocity after each period of 20 ms under one force."""
    (urdf := tmp_path / "r.urdf").write_text(SLIDER)

    def readings(force, steps, seed=0, **world):
        signals = {
            "x": {"joint": "j", "field": "position"},
            "v": {"joint": "j", "field": "velocity"},
        }
        task = {"name": "t", "period": 0.02, "observation": signals, "command": {"range": [-9, 9]}}
        plant = Plant(
            make_task(task | {"world": {"urdf": str(urdf), "joints": {"j": "effort"}, **world}})
        )
        plant.reset(seed, 0, exploring=False)
        plant.send([force])
        rows = [plant.advance(0.02) or list(plant.sense().values()) for _ in range(steps)]
        plant.world.close()
        return np.array(rows)

    return readings


TIMES = 0.02 * np.arange(1, 21)


@pytest.mark.parametrize(("force", "net"), [(0.4, 0), (-0.5, 0), (2, 1.5), (-2, -1.5)])
def test_a_motor_has_a_dead_band_and_lags(readings, force, net):
    speeds = readings(force, 20, motor={"dead_band": 0.5, "lag": 0.1})[:, 1]
    assert speeds == approx(net * (TIMES + 0.1 * np.expm1(-TIMES / 0.1)), abs=1e-9)


def test_a_filtered_rate_trails_a_ramp_by_its_time_constant(readings):
    speeds = readings(2, 20, sensors={"v": {"filter": 0.05}})[:, 1]
    assert speeds == approx(2 * (TIMES + 0.05 * np.expm1(-TIMES / 0.05)), abs=0.002)


def test_a_late_reading_is_the_earlier_value(readings):
    speeds = readings(2, 20, sensors={"v": {"delay": 0.07}})[:, 1]
    assert speeds == approx(2 * np.maximum(TIMES - 0.07, 0), abs=1e-9)


def test_an_encoder_gives_whole_counts_and_a_rate_that_is_right_on_average(readings):
    sensors = {"x": {"counts": 500}, "v": {"counts": 500, "filter": 0.04}}
    places, speeds = readings(0, 400, sensors=sensors, start={"v": 0.3}).T
    assert places * 500 / math.tau == approx(np.round(0.006 * np.arange(1, 401) * 500 / math.tau))
    assert speeds.mean() == approx(0.3, rel=0.01) and speeds.std() > 0.03


def test_a_bias_stays_for_an_episode(readings):
    first, second = (readings(0, 5, seed, sensors={"x": {"bias": [1, 2]}})[:, 0] for seed in (0, 1))
    assert np.ptp(first) == 0 and 1 < first[0] < 2 and first[0] != second[0]


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"sensors": {"y": {}}}, "world.sensors: unknown sensed signal 'y'"),
        ({"sensors": {"v": {"counts": 10}}}, "needs its 'filter'"),
        ({"motor": [{}, {}]}, "world.motor: give one"),
        ({"joints": {"j": "volts"}}, "torque_constant and resistance"),
        ({"motor": {"resistance": 2}}, "drive it in volts"),
        ({"mechanics": {"k": {}}}, "world.mechanics: unknown joint 'k'"),
    ],
)
def test_wrong_hardware_is_named(readings, world, cause):
    with pytest.raises(BagpilotError, match=cause):
        readings(0, 1, **world)
