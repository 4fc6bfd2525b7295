"""Odometry, the IMU and tf of a body whose centre of mass is off its frame, and turned."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from bagpilot.task.loading import make_task
from bagpilot.worlds.simulation import Simulation

BODY = """<robot name="r"><link name="body"><inertial><origin xyz="0.05 0 0.2" rpy="0.3 0.2 0.1"/>
<mass value="1"/><inertia ixx=".02" iyy=".03" izz=".04" ixy=".004" ixz="0" iyz="0"/></inertial>
<collision><geometry><box size="0.6 0.6 0.1"/></geometry></collision></link>
<link name="disc"><inertial><mass value="0.1"/>
<inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j" type="continuous"><parent link="body"/><child link="disc"/>
<origin xyz="0 0.1 0.3"/><axis xyz="0 0 1"/></joint><link name="chip"/>
<joint name="glue" type="fixed"><parent link="disc"/><child link="chip"/><origin xyz="0.2 0 0"/>
</joint></robot>"""
ANGLES = ("roll", "pitch", "yaw")
SIGNALS = {
    **{angle: {"field": "orientation", angle: True} for angle in ANGLES},
    **{axis: {"field": f"pose.pose.position.{axis}"} for axis in "xyz"},
    **{f"v{axis}": {"field": f"twist.twist.linear.{axis}"} for axis in "xyz"},
    **{f"w{axis}": {"field": f"angular_velocity.{axis}"} for axis in "xyz"},
    **{f"a{axis}": {"field": f"linear_acceleration.{axis}"} for axis in "xyz"},
    "chip_y": {"tf": ["body", "chip"], "field": "y"},
    "chip_z": {"tf": ["odom", "chip"], "field": "z"},
}


@pytest.fixture
def simulation(tmp_path):
    (urdf := tmp_path / "r.urdf").write_text(BODY)

    def simulation(**world):
        world = {"urdf": str(urdf), "joints": {"j": "velocity"}, "fixed_base": False, **world}
        task = {"name": "t", "period": 0.01, "observation": SIGNALS, "command": {"range": [-9, 9]}}
        return Simulation(make_task(task | {"world": world}))

    return simulation


def vector(step, prefix):
    return np.array([step.values[prefix + axis] for axis in "xyz"])


def test_at_rest_the_frame_stands_on_the_ground_and_feels_gravity(simulation):
    with simulation() as run:
        for step in (run.reset(0), [run.step([0]) for _ in range(30)][-1]):
            assert vector(step, "") == approx([0, 0, 0.05], abs=1e-3)
            assert vector(step, "a") == approx([0, 0, 9.81], abs=0.02)
            assert [step.values[angle] for angle in ANGLES] == approx([0, 0, 0], abs=1e-3)
            assert step.values["chip_z"] == approx(0.35, abs=1e-3)


def test_a_tilted_start_just_touches_the_ground(simulation):
    with simulation(start={"pitch": 0.3, "base_yaw": 1, "x": 2}) as run:
        step = run.reset(0)
    assert [step.values[angle] for angle in ANGLES] == approx([0, 0.3, 1], abs=1e-6)
    assert vector(step, "") == approx([2, 0, 0.3 * math.sin(0.3) + 0.05 * math.cos(0.3)], abs=1e-3)


def test_velocities_are_those_of_the_frame_in_the_frame(simulation):
    with simulation(base_height=50, start={"roll": 0.4}, time_step=2e-4) as run:
        run.reset(0)
        before, now, after = [run.step([9]) for _ in range(20)][-3:]
    turns = [
        Rotation.from_euler("xyz", [s.values[a] for a in ANGLES]) for s in (before, now, after)
    ]
    moved = turns[1].inv().apply(vector(after, "") - vector(before, ""))
    assert vector(now, "v") == approx(moved / 0.02, abs=2e-3)
    assert vector(now, "w") == approx((turns[0].inv() * turns[2]).as_rotvec() / 0.02, abs=2e-3)
    assert abs(now.values["wz"]) > 1


def test_an_imu_on_a_turning_link_feels_the_centripetal_acceleration(simulation):
    with simulation(imu="chip") as run:
        run.reset(0)
        step = [run.step([2]) for _ in range(50)][-1]
        angle = run.world.joints().positions[0]
        transforms = {each.child: each for each in run.world.transforms()}
    assert vector(step, "a") == approx([-0.2 * 2**2, 0, 9.81], abs=0.02)
    assert step.values["chip_y"] == approx(0.1 + 0.2 * math.sin(angle), abs=1e-6)
    assert (transforms["body"].parent, transforms["disc"].parent) == (None, "body")
    assert transforms["disc"].position == approx([0, 0.1, 0.3], abs=1e-6)
    assert transforms["disc"].orientation[2] == approx(math.sin(angle / 2), abs=1e-6)
