"""What was stable on the robot must be stable in its model: the plant alone, or a logged loop."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model import constants
from bagpilot.model.diagnostics import CLOSED_LOOP, feedback_and_excitation
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure

_ROWS = 5000  # enough to recognise a controller
_RUNS = 64
_FAR = 10  # recorded ranges; an integrator under other commands strays by one or two
_OFTEN = 0.05
_PAST = 4  # periods: enough for a PID with a filter


def closed_loop(series: Series) -> bool:
    """Whether a controller chose the commands."""
    return bool(feedback_and_excitation(series.thinned(_ROWS))[0].max() > CLOSED_LOOP)


def long_runs(series: Series) -> bool:
    """Whether most rows lie in runs that an instability would have ended."""
    return bool(np.median(series.age + series.remaining) >= constants.LONGEST_PREDICTION)


def runs_away(structure: Structure, series: Series, rng: np.random.Generator) -> bool:
    """Try its members from recorded states, under commands that were recorded elsewhere."""
    rows, borrowed = rng.integers(len(series), size=(2, _RUNS))
    members, states = structure.members(_RUNS, rng, 1.0), structure.resume(series, rows)
    for step, noise in enumerate(_noise(structure, series, rng)):
        commands = series.commands[(borrowed + step) % len(series)]
        outputs = structure.step(members, np.arange(_RUNS), states, commands, noise)
    strayed = np.abs(series.difference(outputs, series.outputs[rows]))
    span = np.ptp(series.outputs, axis=0)
    return bool((~(strayed <= _FAR * span) & (span > 0)).any(axis=1).mean() > _OFTEN)


def loop_error(structure: Structure, series: Series, rng: np.random.Generator) -> float:
    """How far outputs and commands stray from a log, if its controller answers what differs.

    Replaying the commands alone would flatter a model that reads the future from them.
    """
    feedback, noises = _feedback(series.thinned(_ROWS)), _noise(structure, series, rng)
    usable = np.flatnonzero(series.remaining >= len(noises))
    rows = rng.choice(usable, _RUNS)
    rows[::2] -= series.age[rows[::2]]
    members, states = structure.members(_RUNS, rng, 1.0), structure.resume(series, rows)
    spread = np.r_[series.commands.std(axis=0), series.outputs.std(axis=0)] + 1e-300
    low, high = series.commands.min(axis=0), series.commands.max(axis=0)
    past, squares = np.zeros((_RUNS, len(feedback))), np.zeros(len(spread))
    for step, noise in enumerate(noises):
        logged = series.commands[rows + step]
        commands = np.clip(logged + past @ feedback, low, high)
        outputs = structure.step(members, np.arange(_RUNS), states, commands, noise)
        strayed = series.difference(outputs, series.outputs[rows + step + 1])
        news = np.clip(
            np.nan_to_num(np.hstack([commands - logged, strayed])), -_FAR * spread, _FAR * spread
        )
        past = np.hstack([news, past[:, : -len(spread)]])
        squares += np.square(news / spread).mean(axis=0)
    return float(np.exp(np.log(np.sqrt(squares / len(noises)) + 1e-6).mean()))


def _feedback(series: Series) -> Floats:
    """The linear part of the logged controller: weights on (command before, outputs), by age."""
    inside = (series.commands > series.commands.min(axis=0)) & (
        series.commands < series.commands.max(axis=0)
    )
    rows = np.flatnonzero((series.age >= _PAST) & ~series.last)
    if (
        len(free := rows[np.all([inside[rows - age] for age in range(_PAST + 1)], axis=(0, 2))])
        > len(rows) / 2
    ):
        rows = free  # where it did not saturate
    loop = [(series.commands[rows - age - 1], series.outputs[rows - age]) for age in range(_PAST)]
    loop_part = np.hstack([part for pair in loop for part in pair])
    wanted = [np.nan_to_num(series.set_points[rows - age]) for age in range(_PAST)]
    design = np.hstack([loop_part, *wanted, np.ones((len(rows), 1))])
    scale = np.linalg.norm(design, axis=0) + 1e-300
    weights = np.linalg.lstsq(design / scale, series.commands[rows], rcond=1e-8)[0]
    return np.asarray((weights / scale[:, None])[: loop_part.shape[1]])


def _noise(structure: Structure, series: Series, rng: np.random.Generator) -> Floats:
    """(steps, runs, size), for as long as a typical run lasts."""
    steps = int(min(np.median(series.age + series.remaining), 3 * constants.LONGEST_PREDICTION))
    return rng.standard_normal((steps, _RUNS, structure.noise_size))
