import numpy as np
import pytest
from robot_bags import drive, joints, write_bag

import bagpilot
from bagpilot.drafts.writing import write_draft
from bagpilot.samples.summary import summarise


@pytest.fixture
def draft(tmp_path):
    def draft(source, *overrides):
        write_draft("new", source, tmp_path / "new.yaml")
        return bagpilot.load_task(tmp_path / "new.yaml", overrides)

    return draft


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


def test_the_public_turtlebot_gives_a_transition_between_each_two_commands(public_data, draft):
    bag = public_data / "ros2/tb3_walker_a"
    task = draft(bag)
    assert (task.period, task.actions.table.tolist()) == (0.2, [[0, -0.5], [0, 0.5], [0.2, 0]])
    assert 137 <= summarise(bag, task)["transitions"] <= 139
