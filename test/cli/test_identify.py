from copy import copy
from dataclasses import replace

import numpy as np
import pytest

import bagpilot
from bagpilot.assess import identification
from bagpilot.assess.identification import identify
from bagpilot.report.figures import png
from bagpilot.report.model_plots import FIGURES

TASK = (
    "period: 2\nobservation: {y: {}, dy: {difference: y}}\ncommand: {columns: [u], range: [0, 5]}\n"
)


def write_tanks(path, seed, hide_from=None):
    """Two tanks, of which only the lower one's level is read."""
    rng, upper, lower, rows = np.random.default_rng(seed), 2.0, 2.0, []
    for step, pump in enumerate(np.repeat(rng.uniform(0.5, 4, 20), 20)):
        reading = lower + rng.normal(0, 0.01)
        rows.append((2 * step, 3 if hide_from and step >= hide_from else reading, pump))
        upper, lower = (
            upper + 0.1 * pump - 0.15 * upper**0.5,
            lower + 0.15 * (upper**0.5 - lower**0.5),
        )
    np.savetxt(path, rows, delimiter=",", header="time,y,u", comments="")
    return np.array(rows)[:, 1]


@pytest.fixture
def task(tmp_path):
    (tmp_path / "tanks.yaml").write_text(TASK)
    write_tanks(tmp_path / "fit.csv", 0)
    return bagpilot.load_task(tmp_path / "tanks.yaml")


def test_predicts_another_recording_with_no_reward(cli, task, tmp_path):
    levels = write_tanks(tmp_path / "test.csv", 1)
    result = cli.json("identify", "tanks.yaml", "fit.csv", "--test", "test.csv", "-o", "out.csv")
    table = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)
    free = table["predicted"] == 1
    assert free.tolist() == [False] * 5 + [True] * 395
    assert result["rmse"]["y"] == pytest.approx(np.sqrt(np.mean((table["y"] - levels)[free] ** 2)))
    assert result["rmse"]["y"] < 0.2 * levels.std()
    assert table["dy"][6:] == pytest.approx(np.diff(table["y"])[5:] / 2, abs=1e-6)
    assert result["model"][0].startswith("Order 2,")
    assert "is not a prediction" in cli.refusal(
        "identify", "tanks.yaml", "fit.csv", "-o", "test.csv"
    )


def test_a_structure_that_runs_away_does_not_take_the_prediction_with_it(
    task, tmp_path, monkeypatch
):
    def with_a_runaway(evidence, kept, series, rng):
        wild = copy(kept[0])
        wild.equations = replace(wild.equations, weights=-wild.equations.weights)
        return [wild, kept[0], kept[0]]

    monkeypatch.setattr(identification, "for_long_runs", with_a_runaway)
    found = identify(task, tmp_path / "fit.csv")
    assert found.rmse["y"] < 0.2 * found.measured[:, 0].std()


def test_the_prediction_reads_only_the_first_few_rows(task, tmp_path):
    found = []
    for hide_from in (None, 5):
        write_tanks(tmp_path / "test.csv", 1, hide_from)
        found.append(identify(task, tmp_path / "fit.csv", tmp_path / "test.csv"))
        found[-1].save(tmp_path / "out.csv")  # which may replace its own kind
    assert np.array_equal(found[0].predicted, found[1].predicted)
    for draw in FIGURES.values():
        assert png(draw(found[0])).startswith(b"\x89PNG")
