import pytest
from robot_policies import NUDGED, nudging_policy

from bagpilot.errors import BagpilotError
from bagpilot.nodes.launching.arguments import file_arguments
from bagpilot.nodes.launching.graph import (
    DeployArguments,
    LoopArguments,
    RecordArguments,
    SimArguments,
    deployment,
    learning_loop,
    recording,
    simulation,
)


def test_deploying_without_a_policy_is_refused_since_the_controller_would_explore():
    with pytest.raises(BagpilotError, match="needs a policy"):
        deployment(DeployArguments(arm=True))


def test_a_recording_starts_disarmed_has_a_budget_and_needs_no_world():
    graph = recording(RecordArguments(set=["world=null"]))
    assert [spec.executable for spec in graph] == ["bridge", "watchdog", "controller", "learner"]
    bridge = graph[0].parameters
    assert (bridge["arm"], bridge["episodes"], bridge["steps"]) == (False, 500, 10_000)


def test_no_two_robots_or_recordings_explore_alike():
    graphs = [recording(RecordArguments(robots=["a", "b"])) for _ in range(2)]
    seeds = [
        s.parameters["seed"] for graph in graphs for s in graph if s.executable == "controller"
    ]
    assert len(set(seeds)) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"robots": ["a", "/a/"]}, "given twice"),
        ({"robots": ["a", "b"], "set": ["command.topic=/push"]}, "need a relative name"),
    ],
)
def test_robots_that_would_share_a_command_are_refused(arguments, cause):
    with pytest.raises(BagpilotError, match=cause):
        recording(RecordArguments(**arguments))


def test_a_stand_in_runs_alone_and_its_settings_are_not_silently_ignored():
    (only,) = simulation(SimArguments(mode="standin", delay=0.02))
    assert (only.executable, only.parameters["delay"]) == ("simulator", 0.02)
    with pytest.raises(BagpilotError, match="delay needs mode:=standin"):
        simulation(SimArguments(delay=0.02))
    with pytest.raises(BagpilotError, match="only the robot"):
        simulation(SimArguments(mode="standin", policy="p.npz"))


def test_a_launch_refuses_a_poor_policy_unless_anyway(tmp_path):
    policy = str(nudging_policy(tmp_path / "p.npz", verdict="poor"))
    given = {"task": "cartpole_rail", "set": NUDGED, "policy": policy}
    with pytest.raises(BagpilotError, match="anyway:=true"):
        deployment(DeployArguments(**given))
    assert deployment(DeployArguments(**given, anyway=True))[0].parameters["anyway"]


def test_the_loop_runs_a_given_policy_or_explores_around_it():
    graph = learning_loop(LoopArguments(policy="p.npz"))
    assert [spec.executable for spec in graph] == ["simulator", "controller"]
    assert (graph[1].parameters["policy"], graph[1].parameters["epsilon"]) == ("p.npz", 0)
    simulator, _, controller = learning_loop(LoopArguments(policy="p.npz", follow_learner=True))
    assert (controller.parameters["policy"], controller.parameters["epsilon"]) == ("p.npz", 0.2)
    assert controller.parameters["use_sim_time"] and not simulator.parameters["use_sim_time"]


@pytest.mark.parametrize(
    ("graph", "arguments", "name"),
    [
        (learning_loop, LoopArguments(policy="p.npz", algorithm="lspi"), "algorithm"),
        (learning_loop, LoopArguments(epsilon=0.5), "epsilon"),
        (learning_loop, LoopArguments(robots=["a"]), "robots"),
        (simulation, SimArguments(mode="standin", episodes=3), "episodes"),
        (simulation, SimArguments(speed=0.5), "speed"),
        (recording, RecordArguments(epsilon=0), "epsilon"),
    ],
)
def test_an_argument_that_would_have_no_effect_is_refused(graph, arguments, name):
    with pytest.raises(BagpilotError, match=f"^{name} "):
        graph(arguments)


def test_a_parameter_file_gives_what_it_has_for_our_nodes_in_our_namespace(tmp_path):
    (path := tmp_path / "robot.yaml").write_text(
        "/**: {ros__parameters: {use_sim_time: true, for_others: 1}}\n"
        "amcl: {ros__parameters: {seed: 1}}\n"
        "bridge: {ros__parameters: {settle: 2}}\n"
        "a: {controller: {ros__parameters: {policy: a.npz}}}\n"
        "/b/bridge: {ros__parameters: {arm: true, setle: 1}}\n"
    )
    known = DeployArguments.model_fields
    found = file_arguments(str(path), known, "/a")
    assert found == {"use_sim_time": True, "settle": 2, "policy": "a.npz"}
    with pytest.raises(BagpilotError, match=r"'setle'\. Did you mean 'settle'"):
        file_arguments(str(path), known, "b")
    path.write_text("settle: 2")
    with pytest.raises(BagpilotError, match="no 'ros__parameters'"):
        file_arguments(str(path), known, "b")
