"""A plant that ran for long without a controller is stable, and so must its model be."""

import numpy as np

from bagpilot.model import constants
from bagpilot.model.diagnostics import CLOSED_LOOP, feedback_and_excitation
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure

_RUNS = 64
_FAR = 10  # recorded ranges; an integrator under other commands strays by one or two
_OFTEN = 0.05


def plainly_stable(series: Series) -> bool:
    """Whether most of it lies in long runs, under commands that ignore the readings."""
    if np.median(series.age + series.remaining) < constants.LONGEST_PREDICTION:
        return False
    return bool(feedback_and_excitation(series.thinned(5000))[0].max() <= CLOSED_LOOP)


def runs_away(structure: Structure, series: Series, rng: np.random.Generator) -> bool:
    """Try its members from recorded states, under commands that were recorded elsewhere."""
    steps = int(min(np.median(series.age + series.remaining), 3 * constants.LONGEST_PREDICTION))
    rows, borrowed = rng.integers(len(series), size=(2, _RUNS))
    members, states = structure.members(_RUNS, rng, 1.0), structure.resume(series, rows)
    noise = rng.standard_normal((steps, _RUNS, structure.noise_size))
    for step in range(steps):
        commands = series.commands[(borrowed + step) % len(series)]
        outputs = structure.step(members, np.arange(_RUNS), states, commands, noise[step])
    strayed = np.abs(series.difference(outputs, series.outputs[rows]))
    span = np.ptp(series.outputs, axis=0)
    return bool((~(strayed <= _FAR * span) & (span > 0)).any(axis=1).mean() > _OFTEN)
