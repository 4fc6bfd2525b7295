"""Where simulated episodes begin, and how their set points move."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.model.fitting import Model
from bagpilot.task.set_points import SetPointSteps

SetPoints = Callable[[int], Floats]
"""From the number of periods gone, to (episodes, set points)."""

_FEW_STARTS = 10  # fewer hardly show their spread


def draw_starts(model: Model, count: int, rng: np.random.Generator, blur: float) -> Floats:
    """(count, outputs): recorded starts, each moved by up to `blur` times their spread."""
    series, spec = model.series, model.task.spec
    begun = series.first & (series.steps == 0)
    recorded = series.outputs[begun if begun.any() else series.first]
    starts = recorded[np.resize(rng.permutation(len(recorded)), count)]
    if blur:
        spread = series.difference(recorded, recorded[:1]).std(axis=0)
        shift = blur * rng.uniform(-1, 1, starts.shape)
        if len(recorded) < _FEW_STARTS:
            starts += shift * np.maximum(spread, 0.1 * series.outputs.std(axis=0))
        else:  # A start is not to be found much beyond all those seen.
            room = spread * _FEW_STARTS / len(recorded)
            low, high = recorded.min(axis=0) - room, recorded.max(axis=0) + room
            starts = np.clip(starts + shift * spread, low, high)
    # Exploring may begin elsewhere than the task does.
    for output, name in enumerate(series.names):
        if spec.world and name in spec.explore.start and name in spec.world.start:
            starts[:, output] = rng.uniform(*spec.world.start[name], count)
    return starts


def outputs_for(model: Model, observations: Floats, drawn: Floats) -> Floats:
    """The outputs that give these observations; those that they do not show are as `drawn`."""
    given = dict(zip(model.task.observation_names, observations.T, strict=True))
    return model.outputs.of({**model.outputs.columns(drawn), **given})


def recorded_set_points(model: Model, rows: Ints) -> SetPoints:
    """As from these rows of the series on; back and forth, where their run is too short."""
    series = model.series
    age, span = series.age[rows], np.maximum(series.age[rows] + series.remaining[rows], 1)
    defaults = [signal.initial for signal in model.task.set_points.values()]
    values = np.where(np.isnan(series.set_points), defaults, series.set_points)

    def at(step: int) -> Floats:
        place = span - np.abs((age + step) % (2 * span) - span)
        return np.asarray(values[np.minimum(rows - age + place, len(values) - 1)])

    return at


def varied_set_points(
    model: Model, count: int, horizon: int, rng: np.random.Generator, starts: Floats | None
) -> SetPoints:
    """Steps; and for every other episode the recorded course, if one is long and moves.

    A set point that the observations `starts` show keeps that value until its first step.
    """
    task, series, steps = model.task, model.series, SetPointSteps(model.task, count, rng)
    drawn = steps.at(0)
    given = {} if starts is None else dict(zip(task.observation_names, starts.T, strict=True))
    initial = np.column_stack([given.get(n, drawn[:, i]) for i, n in enumerate(task.set_points)])

    def stepped(step: int) -> Floats:
        levels = steps.at(step * model.horizon // horizon)
        return np.where(levels == drawn, initial, levels) if given else levels

    runs = np.cumsum(series.first) - 1
    moves = (np.abs(np.diff(series.set_points, axis=0)) > 0).any(axis=1) & ~series.first[1:]
    long = series.age + series.remaining >= horizon / 2
    usable = np.flatnonzero(long & np.isin(runs, runs[1:][moves]))
    if given or not len(usable):
        return stepped
    recorded = recorded_set_points(model, rng.choice(usable, count))
    replayed = (np.arange(count) % 2 == 1)[:, None]
    return lambda step: np.where(replayed, recorded(step), stepped(step))
