"""What `init` makes of a log's columns."""

import numpy as np
import pytest

import bagpilot
from bagpilot.drafts.writing import write_draft

ROWS = 200
rng = np.random.default_rng(0)
TIME = np.arange(ROWS) * 0.02
SMOOTH, OTHER = np.sin(TIME * 3), np.cos(TIME * 7)
NOISE = rng.uniform(-2, 2, ROWS)
STEPS = np.repeat(rng.uniform(0, 1, ROWS // 50), 50)


@pytest.fixture
def drafted(tmp_path):
    def drafted(columns, *overrides):
        log, target = tmp_path / "log.csv", tmp_path / "task.yaml"
        np.savetxt(log, np.transpose([*columns.values()]), "%.15g", ",", header=",".join(columns))
        return write_draft("task", log, target, overrides), bagpilot.load_task(target)

    return drafted


def test_stamps_counters_copies_and_measured_torques_are_neither_observed_nor_commanded(drafted):
    draft, task = drafted(
        {
            "time": TIME,
            "packet": np.arange(ROWS) + 7,
            "host": 1.7e9 + TIME,
            "pos_meas": SMOOTH,
            "pos_filt": 0.9 * SMOOTH,
            "tau_meas": NOISE + 0.1,
            "tau": NOISE,
            "battery_voltage": 12 - TIME / 100,
        }
    )
    assert (task.observation_names, task.command_names) == (
        ("pos_meas", "battery_voltage"),
        ("tau",),
    )
    assert (task.period, task.spec.command.range, task.action_names) == (0.02, [(-2, 2)], ())
    assert draft.checked == {"usable": True, "transitions": ROWS - 1, "episodes": 1, "dropped": {}}


def test_a_pid_log_gives_a_set_point_to_track(drafted):
    level = STEPS + 0.02 * SMOOTH
    _, task = drafted(
        {"time": TIME, "Setpoint": STEPS, "Input": level, "air": OTHER, "Output": NOISE}
    )
    assert (task.command_names, list(task.set_points)) == (("Output",), ["setpoint"])
    assert {name: track.to for name, track in task.spec.track.items()} == {"input": "setpoint"}


def test_where_no_column_looks_like_a_command_it_asks(drafted):
    draft, task = drafted({"time": TIME, "a": SMOOTH, "b": OTHER})
    assert task.observation_names == ("a", "b") and not draft.checked["usable"]
    assert any("command.columns" in step for step in draft.steps())


def test_one_recorded_command_gives_a_range_and_no_equal_actions(drafted):
    _, task = drafted({"time": TIME, "a": SMOOTH, "cmd": np.zeros(ROWS)})
    assert task.spec.command.range == [(-1, 1)]


def test_an_orientation_gives_its_pitch(drafted, tmp_path):
    half = 0.2 * SMOOTH
    parts = {"imu.x": 0 * half, "imu.y": np.sin(half), "imu.z": 0 * half, "imu.w": np.cos(half)}
    drafted({"time": TIME, **parts, "pwm": NOISE})
    task = bagpilot.load_task(tmp_path / "task.yaml", ["reward=1"])
    assert bagpilot.load_samples(task, tmp_path / "log.csv").observations[:, 0] == pytest.approx(
        2 * half[:-1]
    )


@pytest.mark.parametrize(("overrides", "period"), [((), 0.05), (("log.time_unit=s",), 50)])
def test_a_unit_that_cannot_be_told_is_asked_for(drafted, overrides, period):
    draft, task = drafted({"time": 50 * np.arange(ROWS), "a": SMOOTH, "u": NOISE}, *overrides)
    assert task.period == period and draft.checked["usable"]
    assert any("log.time_unit" in step for step in draft.steps()) == (not overrides)
