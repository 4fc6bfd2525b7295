"""The robot's launch files under `ros2 launch`, where one node's exit shuts the others down."""

import os
import shlex
import shutil
import signal
import time

import pytest
from robot_rig import NUDGED, PATIENT, Rig, nodes_of, nudging_policy

import bagpilot

pytest.importorskip("launch.actions")
pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs ros2launch")


def launch(ros, name, overrides, *arguments):
    given = ["task:=cartpole_rail", f"set:={shlex.join(overrides)}", *arguments]
    return ros.run("ros2", "launch", "--noninteractive", "bagpilot", f"{name}.launch.py", *given)


@pytest.mark.parametrize("victim", ["bridge", "launch"])
def test_deploy_moves_only_when_armed_and_stops_when_a_process_is_killed(ros, victim):
    overrides = NUDGED + PATIENT
    with Rig(ros, overrides=overrides, namespace="cartpole_rail").cart() as robot:
        running = launch(
            ros, "deploy", overrides, f"policy:={nudging_policy(ros.folder / 'p.npz')}"
        )
        ros.until(lambda: "disarmed\n" in running.output())
        assert not robot.commands.all()
        robot.arm()
        robot.moves()
        began = time.time_ns()
        os.kill(nodes_of(running).get(victim, running.pid), signal.SIGKILL)
        robot.stops(began)
        ros.until(lambda: not {"controller", "watchdog"} & set(ros.node.get_node_names()))


def test_record_ends_when_every_robot_has_spent_its_budget(ros):
    overrides = ["period=0.25", "max_age=2", "command.timeout=2", "max_steps=2"]
    for name in "ab":
        launch(ros, "sim", overrides, "mode:=standin", f"namespace:={name}", "delay:=0.02")
    given = ["robots:=a b", "bag:=bag", "episodes:=1", "settle:=2"]
    running = launch(ros, "record", overrides, *given)
    ros.until(lambda: ros.call("/a/arm").success)
    ros.until(lambda: "finished cleanly" in running.output())
    ros.until(lambda: ros.call("/b/arm").success)
    assert running.wait(60) == 0
    task = bagpilot.load_task("cartpole_rail", overrides)
    samples = bagpilot.load_samples(task, ros.folder / "bag")
    assert samples.episode_count == 2
