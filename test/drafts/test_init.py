import math

import numpy as np
import pytest
from robot_bags import drive, joints, write_bag

import bagpilot
from bagpilot import BagpilotError
from bagpilot.drafts.writing import write_draft
from bagpilot.samples.summary import summarise
from bagpilot.worlds.plant import Plant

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
    def draft(source, *overrides):
        write_draft("new", source, tmp_path / "new.yaml")
        return bagpilot.load_task(tmp_path / "new.yaml", overrides)

    return draft


@pytest.fixture
def pendulum(tmp_path):
    (folder := tmp_path / "my_robot/urdf").mkdir(parents=True)
    (folder / "sizes.xacro").write_text(SIZES)
    (folder / "p.urdf.xacro").write_text(PENDULUM)
    return folder / "p.urdf.xacro"


def test_from_a_bag_to_transitions_on_the_command_line(cli):
    write_bag(cli.folder / "bag", drive(9))
    assert cli.json("init", "mine", "--from", "bag")["period"] == 0.1
    summary = cli.json("inspect", "bag", "--task", "mine.yaml")
    assert summary["messages"] == {"/joint_states": 46, "/push": 10}
    assert summary["action_counts"] == {"a0": 3, "a1": 3, "a2": 3}
    assert "'reward'" in cli.refusal("train", "mine.yaml", "bag", "-o", "policy.npz")
    # Nothing says that zero halts this robot.
    assert bagpilot.load_task(cli.folder / "mine.yaml").spec.command.stop is None
    (cli.folder / "mine.yaml").write_text("edited")
    assert "never overwritten" in cli.refusal("init", "mine", "--from", "bag")
    assert (cli.folder / "mine.yaml").read_text() == "edited"


def test_an_unpublished_velocity_becomes_a_difference(tmp_path, draft):
    events = [
        (time, topic, joints(["left-wheel"], [2 * time]) if topic != "/push" else content)
        for time, topic, content in drive(5)
    ]
    bag = write_bag(tmp_path / "bag", events)
    samples = bagpilot.load_samples(draft(bag, "reward=0"), bag)
    np.testing.assert_allclose(samples.next_observations[:, 1], [2] * 5)


def test_any_headings_of_a_log_stay_text(tmp_path, draft):
    headings = ["θ: {rad}", "if", "1 # x", "true", "a\nperiod: 5", "step size"]
    head = ",".join(f'"{name}"' for name in ["Time [ms]", *headings, "motor pwm", "note"])
    rows = [",".join(map(str, [20 * n, *[n] * 6, n % 2, "ok"])) for n in range(9)]
    (log := tmp_path / "log.csv").write_text("\n".join([head, *rows]), encoding="utf-8")
    task = draft(log)
    assert [signal.column for signal in task.sensed.values()] == headings
    assert (task.period, task.command_names, task.outcome.reward) == (0.02, ("motor pwm",), None)
    assert summarise(log, task)["action_counts"] == {"a0": 4, "a1": 4}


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
    plant.world.advance(task.spec.actions["plus"], 1.0)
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


def test_the_public_turtlebot_gives_a_transition_between_each_two_commands(public_data, draft):
    bag = public_data / "ros2/tb3_walker_a"
    task = draft(bag)
    assert (task.period, task.actions.table.tolist()) == (0.2, [[0, -0.5], [0, 0.5], [0.2, 0]])
    assert 137 <= summarise(bag, task)["transitions"] <= 139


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
