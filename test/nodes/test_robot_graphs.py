import pytest

from bagpilot.errors import BagpilotError
from bagpilot.nodes.launching.graph import (
    RecordArguments,
    SimArguments,
    deployment,
    recording,
    simulation,
)
from bagpilot.nodes.runtime.parameters import DeployParameters


def test_deploying_without_a_policy_is_refused_since_the_controller_would_explore():
    with pytest.raises(BagpilotError, match="needs a policy"):
        deployment(DeployParameters(arm=True))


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
