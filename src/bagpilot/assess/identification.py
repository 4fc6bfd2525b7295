"""`identify`: the model alone, in words, and its prediction of a recording."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.assess.contradictions import contradictions
from bagpilot.assess.wild_readings import without_wild_readings
from bagpilot.files import FileKind, PathLike
from bagpilot.model import EXACT, Model, ModelEnvironment, fit_model
from bagpilot.model.blind_spots import blind_spots
from bagpilot.model.constants import WARM_UP
from bagpilot.model.evidence import for_long_runs
from bagpilot.model.outputs import shortest
from bagpilot.model.prediction import Errors
from bagpilot.model.series import Series
from bagpilot.samples.checks import checked_samples
from bagpilot.samples.loading import load_samples
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

Data = Samples | PathLike | Sequence[PathLike]

_NEAR = 0.3  # of the usual distance from the median: a structure so far off counts half

PREDICTION = FileKind.starting("a prediction", r"(\w+,)+episode,step" + re.escape(",predicted\n"))


@dataclass(frozen=True)
class Identification:
    """A model, and its free run through a recording. Arrays have a row for each recorded state."""

    model: Model
    tested: Model  # with the recording that was predicted, and the structures that did so
    measured: Floats  # (rows, observations)
    predicted: Floats
    free: Bools  # false in an episode's first few rows, which the model was shown
    warnings: list[str]

    @property
    def rmse(self) -> dict[str, float]:
        """By observation, over the rows that were predicted."""
        errors = _difference(self.model, self.predicted, self.measured)[self.free]
        sizes = np.sqrt(np.square(errors).mean(axis=0)).tolist()
        return dict(zip(self.model.task.observation_names, sizes, strict=True))

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        model, series = self.model, self.tested.series
        best, apart = model.structures[0], self.tested.samples is not model.samples
        ahead = Errors.of(best, series, ~series.last) if apart else model.evidence[best.name]
        supported = {structure.name for structure in model.structures}
        return {
            "transitions": len(model.samples),
            "structure": best.name,
            "model": best.describe(),
            "rmse": self.rmse,
            "predicted_by": [structure.name for structure in self.tested.structures],
            "rmse_of": "the test recording" if apart else "the recording that was fitted",
            "rmse_ahead": {
                f"{steps * series.period:g} s": dict(zip(series.names, errors, strict=True))
                for steps, errors in zip(ahead.steps, ahead.error.tolist(), strict=True)
            },
            "structures": {
                name: {"held_out_error": round(errors.score, 3), "supported": name in supported}
                for name, errors in model.evidence.items()
            },
            "cannot_tell": blind_spots(model),
            "warnings": self.warnings,
        }

    def save(self, path: PathLike) -> Path:
        """Write the prediction as CSV: a column for each observation, then where each row lies."""
        series = self.tested.series
        header = ",".join([*self.model.task.observation_names, "episode", "step", "predicted"])
        episodes = self.tested.samples.episodes[series.transitions]
        table = np.column_stack([self.predicted, episodes, series.steps, self.free]).tolist()
        lines = [header, *(",".join(f"{value:.10g}" for value in row) for row in table), ""]
        return PREDICTION.write(path, "\n".join(lines).encode())


def identify(task: Task, data: Data, test: Data | None = None, seed: int = 0) -> Identification:
    """Fit a model to samples or recordings, and predict `test` (or else those) from the commands.

    The task needs no reward.
    """
    task = Task(task.spec.model_copy(update={"reward": "0"}))
    samples = without_wild_readings(task, _samples(task, data))
    tried = None if test is None else _samples(task, test)
    model = fit_model(task, samples, seed=seed)
    tried = model.samples if tried is None else tried
    rng = np.random.default_rng(seed)
    tested = replace(
        model,
        structures=tuple(for_long_runs(model.tried, model.structures, model.series, rng)),
        samples=tried,
        series=Series.of(task, tried, model.outputs),
        mirrored=False,
        learned_ending=None,
    )
    measured, predicted, free = _free_run(tested, model)
    warnings = [*samples.notes, *(tried.notes if test is not None else ())]
    warnings += [
        f"{one} and {other} disagree: the same commands move {name} differently."
        for one, other, name in contradictions(model)
    ]
    beyond = model.outside(tested.series.outputs).any(axis=0)
    if names := ", ".join(np.array(model.series.names)[beyond]):
        warnings.append(f"The test recording takes {names} well beyond what was fitted.")
    if (np.abs(predicted - measured) > 10 * np.ptp(measured, axis=0) + 1e-6).any():
        warnings.append(
            "The free run leaves the recording far behind, as any must where the robot is "
            "unstable or drifts without its controller: judge the model by `rmse_ahead`."
        )
    return Identification(model, tested, measured, predicted, free, warnings)


def _samples(task: Task, data: Data) -> Samples:
    if not isinstance(data, Samples):
        paths = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
        data = load_samples(task, *paths)
    return checked_samples(task, data, every_action=False)


def _free_run(model: Model, fitted: Model) -> tuple[Floats, Floats, Bools]:
    """The observations as measured and as predicted, and which rows are predictions."""
    series, samples = model.series, model.samples
    measured = samples.observations[series.transitions]
    measured[series.last] = samples.next_observations[series.transitions[series.last]]
    count, free = len(model.structures), np.zeros(len(series), bool)
    each = np.tile(measured, (count, 1, 1))
    rows = np.flatnonzero(series.first)
    rows += np.minimum(series.remaining[rows] // 3, WARM_UP - 1)
    environment = ModelEnvironment(model, np.random.default_rng(0), EXACT)
    environment.reset(count * len(rows), along=np.tile(rows, count))
    while len(rows):
        step = environment.step(np.tile(series.commands[rows], (count, 1)), limited=False)
        rows = rows + 1
        each[:, rows], free[rows] = step.observations.reshape(count, len(rows), -1), True
        if (ended := series.last[rows]).any():
            environment.keep(np.tile(~ended, count))
            rows = rows[~ended]
    predicted = _consensus(model, each, fitted)
    return measured, _difference(model, predicted, 0 * predicted), free


def _consensus(model: Model, each: Floats, fitted: Model) -> Floats:
    """Of (structures, rows, observations), a weighted mean.

    It favours those that predict the fitted recording far ahead, and those near the median: one
    that runs away would take a plain mean with it. Weights hold for a whole run, which keeps a
    signal and its rate consistent.
    """
    first, middle = model.series.first, each[0]
    spread = fitted.samples.observations.std(axis=0) + 1e-300
    for _ in range(2):  # again, since angles are measured from it
        middle = middle + np.median(_difference(model, each, middle), axis=0)
    offsets = _difference(model, each, middle)
    apart = np.add.reduceat(np.abs(offsets / spread).sum(axis=2), np.flatnonzero(first), axis=1)
    weights = 1 / (1 + np.square(apart / (_NEAR * np.median(apart, axis=0) + 1e-100)))
    known = fitted.series
    weights /= np.square([[Errors.of(s, known, ~known.last).far] for s in model.structures])
    weights = (weights / weights.sum(axis=0))[:, np.cumsum(first) - 1, None]
    return np.asarray(middle + (weights * offsets).sum(axis=0))


def _difference(model: Model, observations: Floats, origins: Floats) -> Floats:
    """The short way round, for angles."""
    angles = {*model.task.wrapped, *compress(model.series.names, model.series.wrapped)}
    difference = observations - origins
    for column, name in enumerate(model.task.observation_names):
        if name in angles:
            difference[..., column] = shortest(difference[..., column])
    return difference
