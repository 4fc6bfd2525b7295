"""How well, and how fast, a model is fitted to hardware-like plants and to real tanks.

    python benchmarks/model_accuracy.py [PLANT...] [--sets 5] [--first 5000] [--logs]
    python benchmarks/model_accuracy.py --tanks dataBenchmark.csv

Each plant's tuned controller runs on the plant and in the model, through the same set points. With
--logs the model is fitted to that controller's own log, and not to random commands.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from plants import DEVELOPMENT

import bagpilot
from bagpilot.assess.identification import identify
from bagpilot.model import ModelEnvironment, fit_model, roll_out
from bagpilot.model.prediction import Errors
from bagpilot.model.series import Series
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.base import parse
from bagpilot.task.spec import TaskSpec
from bagpilot.task.task import Task

EPISODES = 8
LOG_SECONDS = 300


def measure(name: str, seeds: range, logs: bool) -> None:
    plant = DEVELOPMENT[name]
    task, reference = plant.task, plant.reference()
    fresh = plant.record(seeds.stop).for_task(task)
    driven = bagpilot.collect(task, EPISODES, seeds.stop, policy=reference, epsilon=0).for_task(
        task
    )
    errors = task.outcome.tracking_errors(*driven.columns(task), len(driven))
    figures = []
    for seed in seeds:
        seconds = max(LOG_SECONDS, plant.seconds)
        samples = plant.record(seed, seconds, reference) if logs else plant.record(seed)
        began = time.process_time()
        model = fit_model(task, samples)
        spent = time.process_time() - began
        series = Series.of(task, fresh, model.outputs)
        score = Errors.of(model.structures[0], series, ~series.last).score
        series = Series.of(task, driven, model.outputs)
        environment = ModelEnvironment(
            replace(model, samples=driven, series=series), np.random.default_rng(0)
        )
        along = np.tile(np.flatnonzero(series.first), 4)
        predicted = roll_out(environment, reference, len(along), along=along).errors
        figures.append(
            (score, np.sqrt(np.square(predicted).mean() / np.square(errors).mean()), spent)
        )
    scores, ratios, times = np.array(figures).T
    print(
        f"| {name} | {len(samples)} | {np.median(scores):.2f} | {ratios.min():.2f} to "
        f"{ratios.max():.2f} | {np.median(times):.1f} |",
        flush=True,
    )


def tanks(path: Path) -> None:
    """The cascaded tanks of nonlinearbenchmark.org: both commands first, then both levels."""
    table = np.genfromtxt(path, delimiter=",", skip_header=1, usecols=range(4))
    command = {"columns": ["u"], "range": [[0, 10]]}
    task = Task(
        parse(TaskSpec, {"name": "tanks", "period": 4, "observation": ["y"], "command": command})
    )
    zeros = np.zeros(len(table) - 1)
    first, second = (
        Samples(y[:-1], u[:-1], zeros, y[1:], zeros) for u, y in (table.T[::2], table.T[1::2])
    )
    print(f"free-run RMSE {identify(task, first, second).rmse['y']:.3f} V")
    print(f"with the records swapped, {identify(task, second, first).rmse['y']:.3f} V")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("plants", nargs="*", default=list(DEVELOPMENT))
    parser.add_argument("--sets", type=int, default=5, help="data sets for each plant")
    parser.add_argument("--first", type=int, default=5000, help="the first seed")
    parser.add_argument("--logs", action="store_true")
    parser.add_argument("--tanks", type=Path)
    options = parser.parse_args()
    if options.tanks:
        tanks(options.tanks)
        return
    print("| Plant | Transitions | Relative error | Tracking error, model over plant | CPU s |")
    print("|---|---|---|---|---|")
    for name in options.plants:
        measure(name, range(options.first, options.first + options.sets), options.logs)


if __name__ == "__main__":
    main()
