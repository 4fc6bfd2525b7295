import math

import numpy as np
import pytest

import bagpilot
from bagpilot import BagpilotError
from bagpilot.drafts.writing import write_draft
from bagpilot.worlds.plant import Plant
from bagpilot.worlds.simulation import Simulation

PENDULUM = """<robot name="p" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find my_robot)/urdf/sizes.xacro"/>
  <link name="base">
    <visual><geometry><mesh filename="package://elsewhere/base.stl"/></geometry></visual>
  </link>
  <link name="bob">
    <inertial><origin xyz="0 0 ${-length}"/><mass value="0.1"/>
      <inertia ixx="1e-6" iyy="1e-6" izz="1e-6" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <link name="camera"/>
  <joint name="hinge" type="continuous">
    <parent link="base"/><child link="bob"/><axis xyz="0 1 0"/>
  </joint>
  <joint name="mount" type="fixed">
    <parent link="bob"/><child link="camera"/><origin xyz="0 0 -0.1"/>
  </joint>
  <gazebo><plugin><parameters>$(find not_installed)/gains.yaml</parameters></plugin></gazebo>
</robot>"""
SIZES = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="length" value="0.5"/></robot>"""
INERTIAL = """<inertial><mass value="1"/>
  <inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>"""
ROVER = f'<robot name="r"><link name="body">{INERTIAL}</link>' + "".join(
    f"""<link name="w{n}">{INERTIAL}<collision><geometry><sphere radius="0.1"/></geometry>
    </collision></link><joint name="wheel{n}" type="continuous"><parent link="body"/>
    <child link="w{n}"/><origin xyz="{n // 2 - 0.5} {n % 2 - 0.5} 0"/><axis xyz="0 1 0"/></joint>"""
    for n in range(4)
)


@pytest.fixture
def draft(tmp_path):
    def draft(source, *overrides, arguments=()):
        write_draft("new", source, tmp_path / "new.yaml", arguments)
        return bagpilot.load_task(tmp_path / "new.yaml", overrides)

    return draft


@pytest.fixture
def pendulum(tmp_path):
    (folder := tmp_path / "my_robot/urdf").mkdir(parents=True)
    (folder / "sizes.xacro").write_text(SIZES)
    (folder / "p.urdf.xacro").write_text(PENDULUM)
    return folder / "p.urdf.xacro"


def test_a_xacro_pendulum_is_measured_from_upright_and_obeys_its_equation(pendulum, draft):
    task = draft(pendulum, "world.time_step=1e-4")
    assert task.derived["hinge_position"].canonical == "wrap(hinge_raw - pi)"
    plant = Plant(task)
    plant.world.reset({"hinge_raw": math.pi + 0.3}, None)
    plant.world.advance([0.2], 0.002)
    acceleration = (0.2 + 0.1 * 9.81 * 0.5 * math.sin(0.3)) / (0.1 * 0.5**2)
    assert plant.sense()["hinge_velocity"] == pytest.approx(0.002 * acceleration, rel=1e-3)
    plant.world.close()


def test_a_description_is_inspected_and_is_no_recording(cli, pendulum, cartpole):
    assert cli.json("inspect", pendulum) == {"joints": {"hinge": "continuous"}}
    with pytest.raises(BagpilotError, match="CSV log"):
        bagpilot.load_samples(cartpole, pendulum)


def test_a_draft_without_a_reward_is_not_trained_on(pendulum, draft, tmp_path):
    task = draft(pendulum, "max_steps=5")
    bagpilot.collect(task, 2, bag=tmp_path / "bag")
    with pytest.raises(BagpilotError, match="every reward is zero"):
        bagpilot.load_samples(task, tmp_path / "bag")
    rewarded = bagpilot.load_task(tmp_path / "new.yaml", ["reward=hinge_position"])
    samples = bagpilot.load_samples(rewarded, tmp_path / "bag")
    np.testing.assert_allclose(samples.rewards, samples.next_observations[:, 0])


def test_a_slow_pendulum_starts_nearer_to_upright(pendulum, draft):
    pendulum.write_text(PENDULUM.replace('"1e-6"', '"0.975"'))  # as if it were 20 m long
    start = draft(pendulum).spec.world.start
    assert start["hinge_raw"] == pytest.approx((math.pi - 0.01, math.pi + 0.01), abs=1e-5)


def test_a_wheeled_robot_drives_on_the_ground(tmp_path, draft):
    (urdf := tmp_path / "rover.urdf").write_text(ROVER + "</robot>")
    task = draft(urdf)
    plant = Plant(task)
    plant.reset(0, 0, exploring=False)
    plant.world.advance(task.actions.high, 1.0)
    assert plant.sense()["speed"] == pytest.approx(5 * 0.1, rel=0.05)
    plant.world.close()


def test_a_description_that_cannot_be_used_leaves_no_file(pendulum, tmp_path, draft):
    for text, cause in {
        PENDULUM.replace("my_robot", "absent"): "package absent is not installed",
        PENDULUM.replace("continuous", "fixed"): "no revolute",
        PENDULUM[:-9]: "not valid XML",
        SIZES: "not a whole URDF",
    }.items():
        pendulum.write_text(text)
        with pytest.raises(BagpilotError, match=cause):
            draft(pendulum)
    assert not (tmp_path / "new.yaml").exists()


@pytest.mark.parametrize("name", ["bullet_cartpole.urdf", "gz_pendulum_effort.xacro.urdf"])
def test_the_public_cart_poles_start_upright_and_fall(public_data, draft, name):
    task = draft(public_data / "urdf" / name)
    plant, sensed = Plant(task), list(task.sensed)
    plant.reset(0, 0, exploring=False)
    (angle,) = [n for n in sensed if n in ("cart_to_pole_position", "cart_to_pendulum_raw")]
    start, tilt = plant.sense()[angle], 0
    for _ in range(200):
        plant.advance(0.05)
        tilt = max(tilt, abs(plant.sense()[angle] - start))
    assert tilt > 1
    plant.world.close()


def swing(inside="", kind="continuous", mass="0.2"):
    return f"""<link name="base"/><link name="bob"><inertial><origin xyz="0 0 -0.3"/>
    <mass value="{mass}"/><inertia ixx="1e-3" iyy="1e-3" izz="1e-3" ixy="0" ixz="0" iyz="0"/>
    </inertial></link><joint name="hinge" type="{kind}"><parent link="base"/><child link="bob"/>
    <axis xyz="1 0 0"/>{inside}</joint>"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<robot name="r" xmlns:xacro="http://ros.org/wiki/xacro">{content}</robot>')
    return path


@pytest.mark.parametrize("stops", ["", 'lower="-3.14159" upper="3.14159"'])
def test_a_revolute_joint_that_turns_whole_is_wrapped_and_upright(tmp_path, draft, stops):
    weld = '<joint name="w" type="fixed"><parent link="world"/><child link="base"/></joint>'
    parts = weld + swing(f'<limit effort="2" velocity="30" {stops}/>', "revolute")
    samples = bagpilot.collect(task := draft(write(tmp_path / "r.urdf", parts), "max_steps=20"), 4)
    assert task.wrapped == ("hinge_position",)
    assert np.abs(samples.observations[samples.steps == 0]).max() <= 0.05
    assert samples.observations[:, 0].min() < -2 and samples.observations[:, 0].max() > 2


def test_xacro_arguments_are_asked_for_and_kept(tmp_path, draft, cli):
    urdf = write(
        tmp_path / "r.xacro", '<xacro:arg name="kg" default="0"/>' + swing(mass="$(arg kg)")
    )
    for arguments, cause in {
        (): "mass of 0: its arguments are kg:=0",
        ("kh:=2",): "argument 'kh'",
    }.items():
        with pytest.raises(BagpilotError, match=cause):
            draft(urdf, arguments=arguments)
    assert cli.json("init", "new", "--from", urdf, "kg:=2")["checked"]["usable"]
    task = bagpilot.load_task(tmp_path / "new.yaml")
    assert (task.spec.world.arguments, task.actions.high) == ({"kg": "2"}, [6])


def test_packages_are_found_by_name_in_a_plain_checkout(tmp_path, draft):
    for folder, name in {"robots/one": "my_arm", "shared/bits": "my_parts"}.items():
        (package := tmp_path / "checkout" / folder).mkdir(parents=True)
        (package / "package.xml").write_text(f"<package><name>{name}</name></package>")
    (tmp_path / "checkout/.git").mkdir()
    write(tmp_path / "checkout/shared/bits/description/urdf/swing.xacro", swing())
    include = '<xacro:include filename="$(find my_parts)/urdf/swing.xacro"/>'
    task = draft(write(tmp_path / "checkout/robots/one/model/urdf/arm.xacro", include))
    assert task.spec.world.joints == {"hinge": "effort"}


def two_wheeler(more=""):
    wheels = "".join(
        f"""<link name="{side}_tyre">{INERTIAL}<collision><geometry><sphere radius="0.1"/>
        </geometry></collision></link><joint name="{side}_wheel" type="continuous">
        <parent link="shin"/><child link="{side}_tyre"/><origin xyz="0 {0.2 * sign} -0.2"/>
        <axis xyz="0 {sign} 0"/></joint>"""
        for side, sign in (("left", 1), ("right", -1))
    )
    return f"""<link name="body">{INERTIAL}</link><link name="shin">{INERTIAL}{more}</link>
    <joint name="knee" type="continuous"><parent link="body"/><child link="shin"/>
    <origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/></joint>{wheels}"""


def test_a_two_wheeler_is_drafted_as_a_balancer(tmp_path, draft):
    task = draft(write(tmp_path / "r.urdf", two_wheeler()))
    assert (list(task.spec.track), task.spec.world.locked) == (["speed", "turn_rate"], ["knee"])
    with Simulation(task) as simulation:
        step = simulation.reset(0)
        assert 0 < abs(step.values["pitch"]) <= 0.05
        for _ in range(250):
            pitch, rate, speed = step.observation[:3]
            torque = 6 * pitch + 1.2 * rate + 0.8 * (speed - 0.3)
            step = simulation.step([torque, -torque])
            assert not step.terminated
        assert step.values["speed"] == pytest.approx(0.3, abs=0.02)
        assert simulation.world.odometry().linear[0] == pytest.approx(0.3, abs=0.02)


def test_two_wheels_and_a_skid_are_a_rover(tmp_path, draft):
    skid = '<collision><origin xyz="0.2 0 -0.28"/><geometry><sphere radius="0.02"/></geometry>'
    skid += "</collision>"
    task = draft(write(tmp_path / "r.urdf", two_wheeler(skid)))
    assert task.observation_names[:3] == ("x", "y", "yaw")
