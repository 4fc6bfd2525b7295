import os
import signal
import time

import pytest
from robot_rig import NUDGED, PATIENT, Rig, command_line, nodes_of, nudging_policy, printed
from ros_probe import named
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

NOT_ON_A_ROBOT = ("scipy", "matplotlib", "mcap", "rosbags", "joblib", "threadpoolctl", "numba")


@pytest.fixture
def policy(tmp_path):
    return nudging_policy(tmp_path / "p.npz")


@pytest.fixture
def robot(ros):
    with Rig(ros, overrides=[*NUDGED, *PATIENT], namespace="cartpole_rail") as rig:
        yield rig.cart()


def deploy(ros, policy, *options):
    return ros.run(
        *command_line(
            "deploy", "cartpole_rail", policy, "--settle=1", *options, sets=NUDGED + PATIENT
        )
    )


def test_a_shadow_commands_nothing_even_if_armed_and_tells_what_it_would_do(ros, robot, policy):
    states = robot.tap(JointState, "state")
    wishes = robot.tap(Float64MultiArray, "shadow_command")
    shadow = deploy(ros, policy, "--shadow", "--arm")
    ros.until(lambda: len(wishes.all()) > 10)
    assert "cannot be armed" in robot.call("arm").message
    assert not ros.node.count_publishers("/cartpole_rail/effort_controller/commands")
    shadow.end()
    assert sum(printed(shadow)["action_counts"].values()) >= 10
    assert abs(wishes.all()[0].message.data[0]) == 1
    assert {named(heard.message)["action"] for heard in states.all()} == {-1}
    assert not robot.commands.all()


def test_leaving_the_training_data_is_reported_and_no_simulator_or_learner_is_imported(
    ros, robot, policy, monkeypatch
):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    running = deploy(ros, policy, "--arm", "--steps=40")  # the pole falls, and the run goes on
    done = printed(running)
    assert (done["steps"], done["stops"]) == (40, [])
    assert done["commands"]["force"]["at_bound"] > 0.5
    assert done["out_of_range"]["angle"] > 0
    assert "outside the training data" in running.output()
    assert not robot.commands.all()[-1].message.data[0]
    assert "bagpilot.nodes.bridge.episodes" in running.output()
    for module in ("pybullet", "bagpilot.learn", "bagpilot.worlds", *NOT_ON_A_ROBOT):
        assert f" {module}" not in running.output()


def test_by_a_setting_leaving_the_training_data_stops_the_robot(ros, robot, policy):
    # The run lasts a few periods, and DDS may need its next announcement, 3 s on, to find our tap.
    running = deploy(ros, policy, "--settle=4", "--arm", "--stop-out-of-range", "-o", "run")
    robot.says("stopped: outside the training data")
    robot.stops(0)
    assert robot.rests(0.3)
    running.end()
    assert printed(running)["bag"] == "run"


@pytest.mark.parametrize("victim", ["deploy", "bridge"])
def test_killing_the_command_or_its_bridge_stops_the_robot_and_ends_all(ros, robot, policy, victim):
    running = deploy(ros, policy, "--arm")
    robot.moves()
    began = time.time_ns()
    os.kill(running.pid if victim == "deploy" else nodes_of(running)["bridge"], signal.SIGKILL)
    robot.stops(began)
    ros.until(lambda: not {"controller", "watchdog"} & set(ros.node.get_node_names()))
    assert running.wait(30) == (-signal.SIGKILL if victim == "deploy" else 2)


def test_a_policy_for_another_task_is_refused(cli, ros_domain, policy):
    assert "does not fit task cartpole" in cli.refusal("deploy", "cartpole", policy, "--arm")


def test_a_poor_policy_is_refused(cli, ros_domain):
    poor = nudging_policy(cli.folder / "poor.npz", verdict="poor")
    overrides = [f"--set={override}" for override in NUDGED]
    assert "--anyway" in cli.refusal("deploy", "cartpole_rail", poor, "--arm", *overrides)
