"""How far a recording's numbers may lie from those that the controller saw and sent."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

_ROWS = 2000  # enough to tell how a column was written
_DIGITS = 9
# Of a column's span. Coarser steps are the signal's own, as a flag's or a grid's are.
_COARSEST = 0.02


def rounding(column: Floats, span: float) -> Floats:
    """For each value, the unit of its last digit, if the column was rounded; otherwise 0."""
    sample = np.unique(column[:: 1 + len(column) // _ROWS])
    sample = sample[sample != 0]
    if not len(sample):
        return np.zeros(len(column))

    def magnitude(values: Floats) -> Floats:
        return np.asarray(10 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-300))))

    def coarsest(scale: Floats | float) -> float:
        for unit in 10.0 ** -np.arange(_DIGITS):
            counts = sample / (scale * unit)
            # Not all, since wrapping an angle takes it off the grid.
            if np.mean(np.abs(counts - counts.round()) < 1e-4) > 0.7:
                return float(unit)
        return 0.0

    # So many decimals, or so many significant digits.
    units = np.maximum(coarsest(1.0), coarsest(magnitude(sample)) * magnitude(column))
    return np.asarray(np.where(units <= _COARSEST * span, units, 0))


def observation_rounding(task: Task, samples: Samples, spans: Floats) -> Floats:
    """(rows, observations). That of a derived one follows from the signals that it reads."""
    columns = samples.observations.T
    units = np.column_stack([rounding(*pair) for pair in zip(columns, spans, strict=True)])
    if not task.derived.keys() & set(task.observation_names):
        return units
    head, rng = samples[:_ROWS], np.random.default_rng(0)
    read = read_signals(task, head)
    known = dict(zip(task.observation_names, spans, strict=True))
    shaken = {
        name: column
        + rounding(column, known.get(name, np.ptp(column))) * rng.choice([-1, 1], len(column))
        for name, column in read.items()
    }
    change = derived_observations(task, head, shaken) - derived_observations(task, head, read)
    return np.asarray(np.maximum(units, np.quantile(np.abs(change), 0.9, axis=0)))


def read_signals(task: Task, samples: Samples) -> dict[str, Floats]:
    """Of each state left, the signals that were read and not derived."""
    held = samples.signals | dict(zip(task.observation_names, samples.observations.T, strict=True))
    return {name: column for name, column in held.items() if name in task.inputs}


def derived_observations(task: Task, samples: Samples, read: dict[str, Floats]) -> Floats:
    """(rows, observations) as they follow from `read`, with 0 for any signal that it lacks."""
    first, zeros = ~samples.follows, np.zeros(len(samples))
    commands = np.roll(samples.commands, 1, axis=0)
    columns = task.derivation.series(
        {
            **dict.fromkeys([*task.inputs, *task.provided], zeros),
            **read,
            **task.action_values(zeros, commands.T, task.period * ~first),
        },
        first,
    )
    return np.nan_to_num(np.column_stack([columns[name] for name in task.observation_names]))
