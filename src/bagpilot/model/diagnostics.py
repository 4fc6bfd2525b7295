"""The facts by which to trust or doubt a model. They hold for any structure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model.constants import MEMBERS, WARM_UP, WINDOWS
from bagpilot.model.prediction import Errors, predict
from bagpilot.model.series import Series
from bagpilot.model.structure import Structure

CLOSED_LOOP = 0.25  # of `feedback`: random commands have 0, and a controller without dither has 1
_OWN_PAST = 40  # periods
_ROWS = 20_000  # enough for any of these statistics


@dataclass(frozen=True)
class Diagnostics:
    """Of the best structure. Arrays have a value for each output, unless they say otherwise."""

    held_out: Errors  # over many steps, on rows that it was not fitted to
    excess: float  # the held-out error over the error on the fitted rows; near 1 is sound
    persistence: Floats  # the correlation of successive errors: high where state is missed
    by_recording: dict[str, float]  # each source's typical one-step error, over the least one's
    feedback: Floats  # (width,): the share of each command's news that the readings explain
    excitation: Floats  # (width,): the share of each command's spread that nothing explains
    effect_doubt: Floats  # (width,): the standard error of each command's effect, over that effect
    delay: float  # seconds before a command shows in any output, short lags included

    @classmethod
    def of(
        cls, structure: Structure, held_out: Errors, series: Series, sources: tuple[str, ...]
    ) -> Diagnostics:
        """`held_out` comes from a fit without those rows."""
        fitted = Errors.of(structure, series, series.held_out)
        series = series.thinned(_ROWS)
        rows = np.flatnonzero(~series.last)
        residuals = series.difference(
            series.outputs[rows + 1], predict(structure, series, rows, 1)[0]
        )
        pairs = np.flatnonzero((np.diff(rows) == 1) & (series.age[rows[:-1]] > 1))
        now, then = residuals[pairs + 1], residuals[pairs]
        energy = np.sqrt(np.square(now).sum(axis=0) * np.square(then).sum(axis=0))
        sizes = np.linalg.norm(residuals / (residuals.std(axis=0) + 1e-300), axis=1)
        origins = series.origins[rows]
        typical = {
            source: float(np.median(sizes[origins == index])) + 1e-12
            for index, source in enumerate(sources)
            if (origins == index).any()
        }
        return cls(
            held_out,
            held_out.score / fitted.score,
            (now * then).sum(axis=0) / (energy + 1e-300),
            {source: size / min(typical.values()) for source, size in typical.items()},
            *feedback_and_excitation(series),
            *_command_effects(structure, series),
        )

    @property
    def closed_loop(self) -> bool:
        """Whether a controller chose the commands, by the readings."""
        return bool(self.feedback.max() > CLOSED_LOOP)


def feedback_and_excitation(series: Series) -> tuple[Floats, Floats]:
    """Regress each command on earlier ones, and then on readings and set points too."""
    rows = np.flatnonzero(~series.last)
    # A smooth command needs a long past of its own, or the readings would seem to foretell it.
    longest = int(min(_OWN_PAST, np.median(series.age[rows]) // 2, len(rows) // 20))
    rows, lags = rows[series.age[rows] >= longest], range(min(longest, WARM_UP) + 1)
    own = [np.ones((len(rows), 1)), *(series.commands[rows - lag - 1] for lag in range(longest))]
    signals = np.hstack([series.outputs, np.nan_to_num(series.set_points)])
    commands = series.commands[rows]

    def unexplained(parts: list[Floats]) -> Floats:
        design = np.hstack(parts)
        design /= np.linalg.norm(design, axis=0) + 1e-300
        weights, _, rank, _ = np.linalg.lstsq(design, commands, rcond=1e-9)
        squares = np.square(commands - design @ weights).sum(axis=0)
        return np.asarray(squares / max(len(rows) - rank, 1))

    news, left = unexplained(own), unexplained([*own, *(signals[rows - lag] for lag in lags)])
    varies = np.ptp(commands, axis=0) > 0
    chance = 4 * np.sqrt(2 * signals.shape[1] * len(lags)) / len(rows)  # standard deviations
    rounding = 1e-10 * commands.var(axis=0) + 1e-300
    feedback = np.clip((news - left) / (news + rounding) - chance, 0, 1)
    excitation = np.sqrt(np.minimum(left / (commands.var(axis=0) + 1e-300), 1))
    return feedback * varies, excitation * varies


def _command_effects(structure: Structure, series: Series) -> tuple[Floats, float]:
    """From each member's response to a step of each command, begun at recorded states."""
    rng, width = np.random.default_rng(0), len(series.rest)
    rows = rng.integers(len(series), size=WINDOWS // 20)
    members = structure.members(MEMBERS, rng, 1.0)
    shape = (MEMBERS, len(rows), width + 1)
    which, place, raised = (index.ravel() for index in np.indices(shape))
    states = structure.resume(series, rows)[place]
    steps = np.vstack([np.zeros(width), np.diag(series.commands.std(axis=0))])
    commands = series.commands.mean(axis=0) + steps[raised]
    quiet = np.zeros((len(states), structure.noise_size))
    unit = series.changes.std(axis=0) + 1e-300
    responses = []
    for _ in range(int(np.clip(np.median(series.remaining), 3, 40))):
        outputs = structure.step(members, which, states, commands, quiet).reshape(*shape, -1)
        responses.append(series.difference(outputs[:, :, 1:], outputs[:, :, :1]) / unit)
    response = np.array(responses)  # (steps, members, rows, width, outputs)
    size = np.sqrt(np.square(response.mean(axis=1)).sum(axis=(1, 3)))  # (steps, width)
    spread = np.sqrt(response.var(axis=1).sum(axis=(1, 3)))
    doubt = np.where(size > 0, spread / (size + 1e-300), np.inf).min(axis=0)
    return doubt, _delay(size.sum(axis=1)) * series.period


def _delay(response: Floats) -> float:
    """In periods: where the tangent to the first steep rise of a step response meets zero."""
    response = np.r_[0, response]
    rise = np.diff(response)
    if not rise.max() > 0:
        return 0.0
    # The first rise that the next one does not far exceed.
    steady = np.flatnonzero((rise[:-1] > 0.7 * rise[1:]) & (rise[:-1] > 1e-3 * rise.max()))
    at = int(steady[0]) if len(steady) else int(rise.argmax())
    return float(max(at - response[at] / rise[at], 0))
