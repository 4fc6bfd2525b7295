"""What a release wrote must open, whole, in every later one. The files here never change."""

import json
from pathlib import Path

import numpy as np
import pytest

import bagpilot

FIRST, SECOND = (Path(__file__).parent / number for number in "12")


def answers(folder, name):
    return json.loads((folder / "answers.json").read_text())[name]


@pytest.mark.parametrize("folder", [FIRST, SECOND])
def test_a_stored_bag_gives_all_its_transitions_by_its_stored_task(folder):
    task = bagpilot.load_task(folder / "pole.yaml")
    samples = bagpilot.load_samples(task, folder / "bag")
    assert not samples.dropped and not samples.notes
    assert answers(folder, "bag") == {
        "transitions": len(samples),
        "episodes": samples.episode_count,
        "actions": samples.actions.tolist(),
        "first": samples.observations[0].tolist(),
        "last": samples.next_observations[-1].tolist(),
        "return": samples.rewards.sum(),
    }
    assert (
        bagpilot.train(task, samples).policy.weights.shape
        == {FIRST: (3, 10), SECOND: (10,)}[folder]
    )


@pytest.mark.parametrize(
    ("name", "task_name"),
    [("every_basis", "pole.yaml"), ("derived", "derived.yaml"), ("hierarchy", "four_rooms_grid")],
)
def test_a_stored_policy_fits_its_task_and_acts_as_it_did(name, task_name):
    folder = FIRST
    task = bagpilot.load_task(folder / task_name if task_name.endswith(".yaml") else task_name)
    policy, stored = bagpilot.load_policy(folder / f"{name}.npz", task), answers(folder, name)
    assert list(map(policy.start().act, stored["observations"])) == stored["actions"]
    if "values" in stored:
        values = policy.values(stored["observations"])
        np.testing.assert_allclose(values, stored["values"], atol=1e-9)


@pytest.mark.parametrize("kind", ["quadratic", "state_space", "network", "options"])
def test_a_stored_policy_of_format_2_fits_its_task_and_commands_as_it_did(kind):
    stored = answers(SECOND, kind)
    policy = bagpilot.load_policy(
        SECOND / f"{kind}.npz", bagpilot.load_task(SECOND / stored["task"])
    )
    assert policy.kind == kind
    actions = list(map(policy.start().act, stored["observations"]))
    np.testing.assert_allclose(actions, stored["actions"], atol=1e-6)
