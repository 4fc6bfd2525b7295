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


def timed(heading, spell):
    """The log with its times, given in milliseconds, written another way."""
    rows = [f"{spell(100 * int(row[2]))}{row[3:]}" for row in ROWS]
    return HEADER.replace("time", heading) + "".join(rows)


def reordered(rows):
    return "".join(",".join(row.strip().split(",")[::-1]) + "\n" for row in rows)


NUMBERS = re.sub(",(episode|a|b),", ",", LOG).replace("3.5,\n", "3.5,0\n")
SAME = {
    "milliseconds by the period": timed("time", lambda ms: 1234 + ms),
    "milliseconds by name": timed("timeMs", lambda ms: ms),
    "microseconds by a row of units": timed("time", lambda ms: 1000 * ms).replace(
        "force\n", "force\n\xb5s,,rad,rad/s,N\n"
    ),
    "minutes": timed("Time (min)", lambda ms: ms / 60_000),
    "nanoseconds since 1970": timed("%time", lambda ms: 1_700_000_000_000_000_000 + ms * 10**6),
    "two columns": timed(
        "stamp.sec,stamp.nanosec", lambda ms: f"{17 + (900 + ms) // 1000},{(900 + ms) % 1000}000000"
    ),
    "minutes and seconds over the hour": timed(
        "time", lambda ms: ["59:59.9", "00:00.0", "00:00.1"][ms // 100]
    ),
    "day first over midnight": timed(
        "time",
        lambda ms: ["03.05.2024 23:59:59.9", "04.05.2024 00:00:00.0", "04.05.2024 00:00:00.1"][
            ms // 100
        ],
    ),
    "month first over noon": timed(
        "time",
        lambda ms: ["3/5/24 11:59:59.9 AM", "3/5/24 12:00:00.0 PM", "3/5/24 12:00:00.1 PM"][
            ms // 100
        ],
    ),
    "slashes throughout": timed("time", lambda ms: f"2024/03/05/10:59:50.{ms:03}"),
    "no times": re.sub(r"(?m)^[^,]*,", "", LOG),
    "units in the headings": LOG.replace("angle,rate", "Angle (rad),Rate [rad/s]"),
    "header again in another order": HEADER + "".join(ROWS[:3]) + reordered([HEADER, *ROWS[3:]]),
    "aligned by spaces": "# " + NUMBERS.replace(",", "    ").replace("\n", " \n  "),
    "labels": "boot ok\n"
    + re.sub(
        r"(.*),(.*),(.*),(.*)", r"time=\1 rate: \3\tangle:\2, force=\4", NUMBERS.partition("\n")[2]
    ),
    "a serial monitor's stamps": re.sub(r"(?m)^(?=.)", "10:59:50.123 -> ", "Ready\n" + LOG),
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
    "'when' rises like one.*log.time": "when,angle,rate,force\n"
    + "".join(f"{n / 5},1,2,0\n" for n in range(9)),
    "every 100 s.*log.time_unit": timed("time [s]", lambda ms: ms),
    "'1,300'.*log.decimal": 'time,angle,rate,force\n0,"1,250",1,0\n1,"1,300",1,0\n',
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


@pytest.mark.parametrize(("separator", "mark"), [(",", ","), (";", "."), ("\t", ","), (";", " ")])
def test_thousands_are_told_from_decimals_by_the_rest_of_their_column(load, separator, mark):
    counts = [0, 640, 1105, -999, -2000, 12]
    rows = [[100 * n, f"{count:,}".replace(",", mark), 1, 0] for n, count in enumerate(counts)]
    cells = [[f'"{cell}"' if separator in str(cell) else str(cell) for cell in row] for row in rows]
    text = "\n".join(map(separator.join, [["time", "angle", "rate", "force"], *cells]))
    assert load(text).next_observations[:, 0].tolist() == counts[1:]


def test_messages_of_a_slower_sensor_stand_until_the_next(load):
    rows = [(0.12 * n, f"{n},0,") for n in range(50)] + [
        (0.1 * n + 0.001, ",,10") for n in range(59)
    ]
    samples = load("time,angle,rate,force\n" + "".join(f"{t},{row}\n" for t, row in sorted(rows)))
    assert samples.observations[:, 0].tolist() == [(100 * n + 1) // 120 for n in range(59)]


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
