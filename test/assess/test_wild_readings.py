import numpy as np
import pytest
from cart_rig import LISTED, Pid, cart_task, episodes, logged

import bagpilot
from bagpilot.assess.wild_readings import without_wild_readings

TASK = cart_task()


def spoiled(task, step, column, value=655.35):
    runs = episodes(task, None, 10, steps=30)
    runs[3][step, column] = value
    return runs


@pytest.mark.parametrize(
    ("step", "column", "lost"), [(0, 1, 1), (9, 1, 2), (30, 1, 1), (9, 0, 1), (9, 2, 1)]
)
def test_one_cell_is_named_and_left_out_wherever_it_is(tmp_path, step, column, lost):
    kept = without_wild_readings(TASK, logged(TASK, tmp_path, spoiled(TASK, step, column)))
    assert kept.dropped["wild reading"] == lost
    assert np.abs(np.c_[kept.observations, kept.next_observations, kept.commands]).max() <= 5
    assert f"'{('x', 'speed', 'command')[column]}' has a wild reading" in kept.notes[0]
    assert f"655.35 at step {step} of episode 3 of {tmp_path}" in kept.notes[0]


def test_what_a_filter_keeps_of_it_is_left_out_too(tmp_path):
    observation = {"x": {}, "smooth": {"lowpass": "speed", "seconds": 0.05}}
    task = cart_task(observation=observation, signals=["speed"])
    clean = logged(task, tmp_path, episodes(task, None, 10, steps=30))
    kept = without_wild_readings(task, logged(task, tmp_path, spoiled(task, 9, 1)))
    same = clean.next_observations[30 * (kept.episodes - kept.episodes[0]) + kept.steps]
    assert np.abs(kept.next_observations - same).max() < 0.02
    assert len(kept) > len(clean) - 20


def test_real_events_are_kept(tmp_path):
    calm = episodes(TASK, Pid(TASK), 1, steps=3000)[0]
    shoved = calm.copy()
    shoved[1500:, 0] += 2
    crashes = episodes(TASK, None, 10, steps=30)
    for run in crashes:
        run[-1, :2] = 3.1, 500
    for runs in ([calm], [shoved], [calm, *episodes(TASK, None, 1, steps=20)], crashes):
        samples = logged(TASK, tmp_path, runs)
        assert without_wild_readings(TASK, samples) is samples


def test_a_learner_without_a_model_never_sees_it(tmp_path):
    learner = {"algorithm": "lspi", "basis": {"kind": "polynomial", "degree": 2}}
    task = cart_task(**LISTED, learner=learner)
    result = bagpilot.train(task, logged(task, tmp_path, spoiled(task, 9, 1)))
    assert "655.35" in result.warnings[0]
    assert result.policy.info.data_range["speed"][1] < 5
