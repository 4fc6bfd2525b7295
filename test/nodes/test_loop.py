"""Simulator, learner and controller as three processes over DDS."""

import os
import signal
import subprocess
import sys
import time
from itertools import pairwise

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters
from rclpy.serialization import deserialize_message, serialize_message
from ros_probe import named
from rosbags.rosbag2 import Reader
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, UInt8MultiArray

import bagpilot
from bagpilot.nodes.runtime import topics
from bagpilot.samples.vectors import VectorReader, VectorWriter
from bagpilot.task.task import STEP_FIELDS


def diagnostic(arrays, node):
    """The node's latest status, and its values."""
    for array in reversed(arrays):
        for status in array.status:
            if status.name.endswith(node):
                return {
                    "message": status.message,
                    **{item.key: item.value for item in status.values},
                }
    return {}


def vector(**values):
    return JointState(name=list(values), position=[float(value) for value in values.values()])


def state(**values):
    return vector(**{**dict.fromkeys([*STEP_FIELDS, "angle", "rate"], 0), "run": 7, **values})


def assert_same_samples(first, second):
    for name in ("observations", "actions", "rewards", "next_observations", "terminated"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.fixture
def policy_file(cartpole, tmp_path):
    return bagpilot.train(cartpole, bagpilot.collect(cartpole, 300)).policy.save(tmp_path / "p.npz")


@pytest.mark.parametrize("names", [["a"], ["ab", "abc", "abcd"], list(STEP_FIELDS)])
def test_packed_vectors_are_what_rclpy_reads_and_writes(names):
    values = [1.5 * index - 1 for index in range(len(names))]
    message = deserialize_message(VectorWriter(names).pack(5_000_000_007, values), JointState)
    assert (message.name, list(message.position)) == (names, values)
    assert (message.header.stamp.sec, message.header.stamp.nanosec) == (5, 7)
    message.header.frame_id, message.velocity = "base", [9.0]
    reader = VectorReader()
    assert reader.values(serialize_message(message)) == tuple(values)
    assert reader.names == tuple(names)


@pytest.mark.parametrize("last", ["simulator", "learner", "controller"])
def test_lockstep_gives_the_samples_of_collect_whichever_node_comes_last(ros, cartpole, last):
    settings = {
        "simulator": {"seed": 3, "episodes": 100},
        "learner": {"bag": "bag", "episodes": 0},
        "controller": {"seed": 3},
    }
    reports = ros.listen(DiagnosticArray, "/diagnostics")
    nodes = {name: ros.start(name, **settings[name]) for name in settings if name != last}
    ros.until(lambda: all(diagnostic(reports, name) for name in nodes))
    nodes[last] = ros.start(last, **settings[last])
    ros.until(lambda: diagnostic(reports, "learner").get("episodes") == "100")
    assert [node.end() for node in nodes.values()] == [0, 0, 0]
    recorded = bagpilot.load_samples(cartpole, ros.folder / "bag")
    assert not recorded.dropped
    assert_same_samples(recorded, bagpilot.collect(cartpole, 100, seed=3))


def test_the_train_service_loses_no_state_and_the_bag_opens_in_rosbags(ros, cartpole):
    reports = ros.listen(DiagnosticArray, "/diagnostics")
    policies = ros.listen(UInt8MultiArray, "policy", topics.LATCHED)
    learner = ros.start("learner", bag="bag", episodes=0, set="period=0.005")
    assert "nothing is recorded" in ros.call("train").message
    ros.start("simulator", mode="realtime", set=["period=0.005"])
    ros.start("controller", set="period=0.005")
    ros.until(lambda: int(diagnostic(reports, "learner").get("transitions", 0)) > 300)
    assert ros.call("train").success
    ros.until(lambda: policies)
    assert learner.end() == 0
    with Reader(ros.folder / "bag") as bag:
        steps = [named(deserialize_message(bytes(raw), JointState)) for _, _, raw in bag.messages()]
        assert len(steps) == bag.message_count > 300
    for before, after in pairwise(steps):
        assert after["step"] in (0, before["step"] + 1)
    assert bytes(policies[0].data) == (ros.folder / "bag.npz").read_bytes()


def test_a_killed_learner_leaves_all_but_its_last_second(ros, cartpole):
    reports = ros.listen(DiagnosticArray, "/diagnostics")
    learner = ros.start("learner", bag="bag", episodes=0)
    ros.start("simulator")
    ros.start("controller")
    ros.until(lambda: int(diagnostic(reports, "learner").get("transitions", 0)) > 1000)
    counted = int(diagnostic(reports, "learner")["transitions"])
    ros.spin(1)
    learner.end(signal.SIGKILL)
    samples = bagpilot.load_samples(cartpole, ros.folder / "bag")
    assert len(samples) >= counted
    assert bagpilot.train(cartpole, samples).iterations > 1


def test_real_time_publishes_the_usual_topics_and_its_clock_never_rewinds(ros):
    clock, joints = ros.listen(Clock, "/clock"), ros.listen(JointState, "joint_states")
    states, rewards = ros.listen(JointState, "state"), ros.listen(Float64, "reward")
    ros.start("simulator", mode="realtime", learner="optional", seed=1.0)
    ros.start("controller", epsilon=1)
    ros.until(lambda: states and named(states[-1])["episode"] >= 1)
    assert ros.call("reset").success
    ros.until(lambda: named(states[-1])["episode"] >= 3 and joints)
    ros.until(lambda: Float64(data=-1.0) in rewards)
    times = [tick.clock.sec * 10**9 + tick.clock.nanosec for tick in clock]
    assert times == sorted(times) and times[0] > 0 and times[-1] > times[0]
    assert joints[0].name == ["cart_slider", "pole_hinge"]
    assert {reward.data for reward in rewards} == {0, -1}
    request = DescribeParameters.Request(names=["mode", "task"])
    described = ros.call("simulator/describe_parameters", DescribeParameters, request)
    assert all(descriptor.description for descriptor in described.descriptors)


def test_real_time_holds_stop_when_no_action_comes_and_ignores_late_ones(ros):
    states = ros.listen(JointState, "state")
    actions = ros.node.create_publisher(JointState, "action", 10)
    ros.start("simulator", mode="realtime")
    run = named(ros.until(lambda: states)[0])["run"]

    def answer_the_first_step_only():
        actions.publish(vector(run=run, episode=0, step=0, action=2))
        return named(states[-1])["step"] >= 3

    ros.until(answer_the_first_step_only)
    applied = {named(message)["step"]: named(message)["action"] for message in states}
    assert [applied[step] for step in (1, 2, 3)] == [2, -1, -1]


def test_the_controller_repeats_its_answer_and_changes_policy_between_episodes(ros, policy_file):
    answers, reports = ros.listen(JointState, "action"), ros.listen(DiagnosticArray, "/diagnostics")
    states = ros.node.create_publisher(JointState, "state", 10)
    policies = ros.node.create_publisher(UInt8MultiArray, "policy", topics.LATCHED)
    controller = ros.start("controller")

    def ask(**values):
        def answered():
            states.publish(state(**values))
            return answers and all(named(answers[-1])[k] == values[k] for k in ("episode", "step"))

        answers.clear()
        ros.until(answered)
        return named(answers[-1])

    assert len({ask(episode=0, step=0)["action"] for _ in range(20)}) == 1
    policies.publish(UInt8MultiArray(data=list(b"not a policy")))
    ros.until(lambda: "not a usable policy" in controller.output())
    policies.publish(UInt8MultiArray(data=list(policy_file.read_bytes())))
    ros.until(lambda: diagnostic(reports, "controller").get("policies received") == "1")
    assert ask(episode=0, step=1)["exploring"] == 1
    answer = ask(episode=1, step=0, angle=0.2, rate=0.5)
    assert (answer["exploring"], answer["action"]) == (0, 2)


def test_a_controller_refuses_another_tasks_policy(ros, policy_file):
    controller = ros.start("controller", policy=str(policy_file), set="period=0.05")
    assert controller.wait(60) == 2
    assert "period is 0.1 here and 0.05" in controller.output()
    assert "Traceback" not in controller.output()


def test_the_demo_learns_in_rounds_and_balances(cli, ros_domain):
    result = cli.json(
        "demo", "--out", "out", "--rounds", 2, "--episodes", 200, "--set", "max_steps=300"
    )
    assert (result["algorithm"], result["success_rate"], result["mean_steps"]) == ("lspi", 1, 300)
    assert result["verdict"] == "good" and result["robot_seconds"] > 5 * 30
    left = {path.name for path in (cli.folder / "out").iterdir()}
    assert left == {"bag", "bag_rounds", "policy.npz", "value.png", "animation.gif"}
    assert "never overwritten" in cli.refusal("demo", "--out", "out")


def running_with(word):
    listing = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True).stdout
    return [line for line in listing.splitlines() if word in line]


@pytest.mark.parametrize(
    ("number", "pause"), [(signal.SIGINT, 0), (signal.SIGINT, 1.5), (signal.SIGKILL, 1)]
)
def test_ending_the_demo_leaves_no_traceback_no_process_and_a_whole_bag(ros, number, pause):
    namespace = f"ended_{os.getpid()}"
    demo = ros.run(
        sys.executable,
        "-m",
        "bagpilot",
        "demo",
        "--episodes=99999",
        "--out=out",
        f"--namespace={namespace}",
    )
    ros.until((ros.folder / "out/bag").exists)
    time.sleep(pause)
    assert demo.end(number) != 0
    ros.until(lambda: not running_with(namespace), 20)
    assert "Traceback" not in demo.output()
    with Reader(ros.folder / "out/bag") as bag:
        assert sum(1 for _ in bag.messages()) == bag.message_count
