import re

import numpy as np
import pytest
from robot_bags import assert_same, robot_task

from bagpilot import BagpilotError, load_samples

LOG = """time,episode,angle,rate,force
0.0,a,0.5,1.5,-10
0.1,a,0.25,2.5,0
0.2,a,-0.5,3.5,
0.0,b,1.5,4.5,10
0.1,b,2.5,5.5,9.5
0.2,b,3.5,6.5,10
"""
HEADER, *ROWS = LOG.splitlines(keepends=True)


@pytest.fixture
def load(tmp_path):
    def load(content, **changes):
        file = tmp_path / "it's [a] log*.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_samples(robot_task(**changes), file)

    return load


def test_a_row_is_a_state_and_the_command_issued_then(load):
    samples = load(LOG, terminated="angle < 0")
    assert samples.observations.tolist() == [[0.5, 1.5], [0.25, 2.5], [1.5, 4.5], [2.5, 5.5]]
    assert samples.next_observations[:, 1].tolist() == [2.5, 3.5, 5.5, 6.5]
    assert samples.actions.tolist() == [0, 1, 2, 2]
    assert samples.rewards.tolist() == [-0.25, -0.75, 1, 1]
    assert samples.terminated.tolist() == [False, True, False, False]
    assert samples.truncated.tolist() == [False, False, False, True]
    assert samples.dropped == {}


SAME = {
    "semicolons and decimal commas": LOG.replace(",", ";").replace(".", ","),
    "tabs": LOG.replace(",", "\t"),
    "spaces after commas": LOG.replace(",", ", "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', LOG),
    "Windows": "\ufeff" + LOG.replace("\n", "\r\n"),
    "Windows-1252": LOG.replace(",a,", ",é,").encode("cp1252"),
    "NUL in a text": LOG.replace(",a,", ",a\0,"),
    "titles": "Bench 2, Monday\n\n# gain: 3\n" + LOG,
    "units": HEADER + "s,-,rad,rad/s,N\n" + "".join(ROWS),
    "capitals": HEADER.upper() + "".join(ROWS),
    "NumPy's header": "# " + LOG,
    "pandas' index": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS)),
    "header again": HEADER + "".join(ROWS[:3]) + HEADER + "".join(ROWS[3:]),
    "interleaved episodes": HEADER + "".join(ROWS[n] for n in (0, 3, 1, 4, 2, 5)),
    "no episodes": re.sub(",(episode|a|b),", ",", LOG),
    "dates": re.sub(r"(?m)^0\.", "2024-03-01T10:00:00.", LOG),
    "times of day": re.sub(r"(?m)^0\.", "10:00:00.", LOG),
}


@pytest.mark.parametrize("name", SAME)
def test_the_dialect_does_not_matter(load, name):
    assert_same(load(SAME[name]), load(LOG))


WRONG = {
    "line 4: 'angle' is 'oops'": LOG.replace("\n0.1,a,0.25", "\n\n0.1,a,oops"),
    "line 3: 'angle' is 'nan'.*drop_non_finite": LOG.replace("0.25", "nan"),
    "line 3: 'angle' is '1e300'": LOG.replace("0.25", "1e300"),
    "line 3: 'time' is ''": LOG.replace("0.1,a", ",a"),
    "line 3 has more cells": LOG.replace("0.25", "0,25"),
    "'1,250'.*one decimal mark": LOG.replace("0.25", '"1,250"'),
    "Did you mean 'angel'": LOG.replace("angle", "angel"),
    "two columns called 'rate'": LOG.replace("episode", "rate"),
    "log.time": LOG.replace("time", "stamp"),
    "every 100 s.*log.time_unit": LOG.replace("\n0.1", "\n100").replace("\n0.2", "\n200"),
    "has no header": "".join(ROWS),
    "no whole row": HEADER,
    "is empty": "",
    "oldest first": HEADER + "".join(ROWS[2::-1]),
    "UTF-8": LOG.encode("utf-16"),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_doubtful_log_is_refused_with_the_place(load, cause):
    with pytest.raises(BagpilotError, match=cause):
        load(WRONG[cause])


def test_columns_and_the_unit_of_time_can_be_named(load):
    text = LOG.replace("time,episode,angle", "t [ms],trial,θ (rad)")
    text = text.replace("\n0.1", "\n100").replace("\n0.2", "\n200")
    log = {"time": "t [ms]", "time_unit": "ms", "episode": "trial"}
    observation = {"angle": {"column": "θ (rad)"}, "rate": {}}
    assert_same(load(text, log=log, observation=observation), load(LOG))


def test_a_blank_cell_or_a_cut_off_row_is_never_filled_in(load):
    assert load(LOG.replace("0.25", "")).dropped == {"stale or missing signal": 2}
    assert load(LOG.replace("9.5", "")).dropped == {"unknown command": 1}
    samples = load(LOG[:-6])
    assert (len(samples), samples.dropped) == (3, {"incomplete row": 1})


def test_a_log_with_a_row_for_each_message_is_joined(load):
    rows = [f"{n / 10},{n},0,\n{n / 10 + 0.01},,,10\n" for n in range(5)]
    samples = load("time,angle,rate,force\n" + "".join(rows))
    assert (samples.observations[:, 0].tolist(), samples.dropped) == ([0, 1, 2, 3], {})


def test_a_dense_log_is_thinned_and_keeps_a_failure_between_two_decisions(load):
    rows = [f"{n / 100},{n},0,10\n" for n in range(24)]
    samples = load("time,angle,rate,force\n" + "".join(rows), terminated="angle > 22")
    assert samples.next_observations[:, 0].tolist() == [10, 20, 23]
    assert samples.terminated.tolist() == [False, False, True]


def test_the_real_pendulums_log_is_read_exactly(public_data):
    file = public_data / "csv/dfki_pendulum_ilqr.csv"
    task = robot_task(
        period=0.02,
        observation={"angle": {"column": "position", "wrap": True}, "velocity": {}},
        command={"columns": ["torque"]},
        actions={"minus": -2, "none": 0, "plus": 2},
    )
    samples, table = load_samples(task, file), np.loadtxt(file, delimiter=",", skiprows=1)
    assert np.array_equal(samples.next_observations[:, 1], table[1:, 2])
    np.testing.assert_allclose(np.cos(samples.observations[:, 0]), np.cos(table[:-1, 1]))
    assert np.abs(samples.observations[:, 0]).max() <= np.pi
    assert np.array_equal(samples.actions, np.rint(table[:-1, 3] / 2) + 1)
