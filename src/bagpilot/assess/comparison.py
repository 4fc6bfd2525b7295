"""Recorded stretches beside the policy's in the model, from the same states and set points.

A policy's own trials show where the model errs. Another controller's log shows what is gained.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagpilot.arrays import Bools, Ints
from bagpilot.assess.performance import Performance, Trace
from bagpilot.model import Model, ModelEnvironment, ModelStep, roll_out
from bagpilot.model.diagnostics import feedback_and_excitation
from bagpilot.policy.batch import BatchPolicy

_STRETCHES, _LONGEST, _SHORTEST = 12, 2000, 30  # the last two in periods
# A controller is at work where the readings explain most of each command's change.
_FEEDBACK = 0.5
_DITHER = 0.3  # of the commands' spread; with more, it is not seen at its best


@dataclass(frozen=True)
class Comparison:
    """`predicted` holds each stretch of `recorded` in the best structure, then in the others."""

    source: str
    recorded: list[Trace]
    predicted: list[Trace]
    measured: Performance
    expected: Performance
    lasted: float  # the share of the model's episodes that did not end before the recorded ones

    def summary(self) -> dict[str, Any]:
        return {
            "recording": self.source,
            "measured": self.measured.summary(),
            "predicted": self.expected.summary(),
        }


def with_trials(model: Model, policy: BatchPolicy, episodes: Ints, seed: int) -> Comparison | None:
    stretches = _stretches(model, _rows_of(model, episodes), shortest=1)
    return _compared(model, policy, "trials", stretches, seed) if stretches else None


def with_logged(model: Model, policy: BatchPolicy, trials: Ints, seed: int) -> Comparison | None:
    """With the other controller that tracks best, if a recording shows one at work."""
    task, series, sources = model.task, model.series, model.samples.sources
    if not task.outcome.errors:
        return None
    others = _rows_of(model, np.setdiff1d(model.samples.episodes, trials))
    found = []
    for origin in np.unique(series.origins[others]):
        rows = others & (series.origins == origin)
        if not (stretches := _stretches(model, rows, _SHORTEST)):
            continue
        feedback, excitation = feedback_and_excitation(series[rows].thinned(20_000))
        if feedback.max() > _FEEDBACK and excitation.max() < _DITHER:
            errors = np.vstack([_recorded(model, *stretch).errors for stretch in stretches])
            found.append((np.square(errors / task.outcome.tolerances).mean(), origin, stretches))
    if not found:
        return None
    _, origin, stretches = min(found)
    return _compared(model, policy, sources[origin] if sources else "the samples", stretches, seed)


def _rows_of(model: Model, episodes: Ints) -> Bools:
    """The rows of the model's series that belong to these episodes, less mirror images."""
    series = model.series
    own = np.arange(len(series)) < len(series) // (1 + model.mirrored)
    return np.asarray(own & np.isin(model.samples.episodes[series.transitions], episodes))


def _stretches(model: Model, among: Bools, shortest: int) -> list[tuple[int, int]]:
    """Some evenly spread stretches, each as its first row and its number of steps."""
    series, longest = model.series, min(model.horizon, _LONGEST)
    rows = np.flatnonzero(
        among & (series.age % longest == 0) & (series.remaining >= min(shortest, longest))
    )
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, min(len(rows), _STRETCHES)).astype(int))]
    return [(int(row), int(min(series.remaining[row], longest))) for row in rows]


def _recorded(model: Model, row: int, steps: int) -> Trace:
    return Trace.of(model.task, model.samples[model.series.transitions[row : row + steps]])


def _compared(
    model: Model, policy: BatchPolicy, source: str, stretches: list[tuple[int, int]], seed: int
) -> Comparison:
    task = model.task
    starts, lengths = np.tile(np.transpose(stretches), len(model.structures))
    widths = [len(task.observation_names), *[len(task.outcome.errors)] * 2, task.actions.width]
    tables = [np.zeros((lengths.max(), len(starts), width)) for width in widths]
    numbers = iter(range(lengths.max()))

    def watch(step: ModelStep, rows: Ints, _: Bools) -> None:
        tracked = np.reshape([step.signals[name] for name in task.outcome.errors], (-1, len(rows)))
        number, columns = next(numbers), (step.observations, tracked.T, step.errors, step.applied)
        for table, values in zip(tables, columns, strict=True):
            table[number, rows] = values

    environment = ModelEnvironment(model, np.random.default_rng([seed, 6]))
    rollouts = roll_out(
        environment, policy, len(starts), int(lengths.max()), watch=watch, along=starts
    )
    steps = np.minimum(rollouts.steps[:, 0], lengths)
    predicted = [Trace(*(table[:end, at] for table in tables)) for at, end in enumerate(steps)]
    recorded = [_recorded(model, *stretch) for stretch in stretches]
    return Comparison(
        source,
        recorded,
        predicted,
        Performance.of(task, recorded),
        Performance.of(task, predicted),
        float((steps == lengths).mean()),
    )
