"""How well a controller tracks, in the signals' own units: as recorded, or in a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from bagpilot.arrays import Floats
from bagpilot.assess.trials import signal_columns
from bagpilot.samples.transitions import Samples
from bagpilot.task.command_use import CommandUse
from bagpilot.task.expressions import wrap
from bagpilot.task.task import Task

_STEP = 3  # tolerances by which a target must jump, to count as a step
_HELD = 10  # periods for which it must then stand
_BAND = 0.05  # of a step, where that is more than the tolerance
_SMOOTHED = 5  # readings, so that noise is neither overshoot nor a failure to settle


class Trace(NamedTuple):
    """One episode, a row for each state reached."""

    observations: Floats
    tracked: Floats  # (steps, tracked): the signals themselves
    errors: Floats  # the same, less their targets
    commands: Floats

    @classmethod
    def of(cls, task: Task, samples: Samples) -> "Trace":
        left, reached = signal_columns(task, samples)
        tracked = np.array([reached[name] for name in task.outcome.errors]).reshape(
            -1, len(samples)
        )
        errors = task.outcome.tracking_errors(left, reached, len(samples))
        return cls(samples.next_observations, tracked.T, errors, samples.commands)


class Tracking(NamedTuple):
    """Of one signal. The last two are medians over the steps of its target, if there were any."""

    error: float  # the root mean square
    settling: float | None  # seconds until it stays within tolerance; infinite if it does not
    overshoot: float | None


class Performance(NamedTuple):
    tracking: dict[str, Tracking]
    commands: dict[str, dict[str, float]]  # see `CommandUse`

    @classmethod
    def of(cls, task: Task, traces: Sequence[Trace]) -> "Performance":
        use = CommandUse(task)
        for trace in traces:
            use.new_episode()
            for command in trace.commands.tolist():
                use.add(command)
        tracking = {}
        for column, name in enumerate(task.outcome.errors):
            errors = np.concatenate([trace.errors[:, column] for trace in traces])
            steps = [step for trace in traces for step in _steps(task, trace, name, column)]
            medians = np.median(steps, axis=0).tolist() if steps else [None, None]
            tracking[name] = Tracking(float(np.sqrt(np.square(errors).mean())), *medians)
        return cls(tracking, use.summary())

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        tracking = {
            name: {
                key: float(f"{value:.4g}")
                for key, value in measures._asdict().items()
                if value is not None and np.isfinite(value)
            }
            for name, measures in self.tracking.items()
        }
        return {"tracking": tracking, "commands": self.commands}


def _steps(task: Task, trace: Trace, name: str, column: int) -> list[tuple[float, float]]:
    """The settling time and the overshoot after each step. A start far from the target is one."""
    errors, tolerance = trace.errors[:, column], task.outcome.tolerances[column]
    moves = np.diff(trace.tracked[:, column] - errors)
    moves = np.abs(wrap(moves) if name in task.wrapped else moves)
    edges = np.flatnonzero(np.r_[True, moves > 1e-3 * tolerance, True])
    jumps, found = np.r_[np.abs(errors[0]), moves], []
    for held in np.flatnonzero(np.diff(edges) >= _HELD):
        begin, end = edges[held : held + 2]
        if min(jumps[begin], abs(errors[begin])) < _STEP * tolerance:
            continue
        course = errors[begin:end]
        if name in task.wrapped:  # to pass the far side of the circle is no overshoot
            course = np.unwrap(course[::-1])[::-1]
        course = median_filter(course, _SMOOTHED, mode="nearest")
        band = max(tolerance, _BAND * abs(course[0]))
        late = np.flatnonzero(np.abs(course) > band).max(initial=-1) + 1
        settling = late * task.period if late < len(course) else np.inf
        found.append((settling, max(0.0, (-np.sign(course[0]) * course).max())))
    return found
