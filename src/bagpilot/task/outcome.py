"""Reward, termination and success: the one definition, for worlds, robots and models."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bagpilot.arrays import Bools, Floats
from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.expressions import Expression
from bagpilot.task.settings.signals import SignalSpec
from bagpilot.task.signals import Columns
from bagpilot.task.spec import TaskSpec


class Outcome:
    """What the task wants. `track` supplies the reward and success that it does not state."""

    def __init__(
        self,
        spec: TaskSpec,
        signals: Mapping[str, SignalSpec],
        compile_checked: Callable[..., Expression],
    ) -> None:
        def stated(key: str, *also: str) -> Expression | None:
            text = getattr(spec, key)
            return None if text is None else compile_checked(key, text, *also)

        # Each tracked signal less what it should be, in its own unit.
        self.errors: dict[str, Expression] = {}
        for name, track in spec.track.items():
            if name not in signals:
                raise BagpilotError(f"track: {unknown('signal', name, signals)}")
            error = f"{'wrap' * signals[name].wrap}({name} - ({track.to}))"
            self.errors[name] = compile_checked(f"track.{name}", error)
        self.tolerances = np.array([track.within for track in spec.track.values()])
        self.terminated = stated("terminated")
        self.reward = stated("reward", "terminated") or self._tracking_reward()
        self.success = stated("success", "terminated", "truncated", "step")
        expressions = filter(
            None, (self.terminated, self.reward, self.success, *self.errors.values())
        )
        read = {name for e in expressions for name in e.names | e.previous_names}
        self.reads = [name for name in signals if name in read]

    def of_steps(
        self, left: Columns, reached: Mapping[str, Any], count: int
    ) -> tuple[Floats | None, Floats | None]:
        """Reward and termination of many steps; None for what the given columns cannot tell.

        Where the task states no termination, a column `terminated` of `reached` counts.
        """
        now = dict(reached)
        terminated = _computed(self.terminated, now, left, count)
        if terminated is not None:
            now["terminated"] = terminated = (terminated != 0) * 1.0
        elif self.terminated is None:
            now.setdefault("terminated", np.zeros(count))
        return _computed(self.reward, now, left, count), terminated

    def tracking_errors(self, left: Columns, reached: Columns, count: int) -> Floats:
        """(count, tracked), each in its signal's unit."""
        errors = [error.array(reached, left, count) for error in self.errors.values()]
        return np.array(errors).reshape(-1, count).T

    def succeeded(
        self, left: Mapping[str, Any], last: Mapping[str, Any], on_track: Floats
    ) -> Bools:
        """Judge episodes by their last step, whose columns hold `terminated`, `truncated`, `step`.

        `on_track` is (episodes, tracked): see `share_on_track`. Without `success`, an episode must
        last to its time limit, with each median error within its tolerance.
        """
        if self.success:
            return np.asarray(np.abs(self.success.array(last, left, len(on_track))) > 0)
        return np.asarray((last["truncated"] != 0) & (on_track >= 0.5).all(axis=1))

    def _tracking_reward(self) -> Expression | None:
        """1 without error. It stays above 0, so that to end an episode never pays."""
        if not self.errors:
            return None
        squares = " + ".join(
            f"({error.text} / {tolerance!r}) ** 2"
            for error, tolerance in zip(self.errors.values(), self.tolerances.tolist(), strict=True)
        )
        return Expression(f"0 if terminated else (1 + ({squares}) / {len(self.errors)}) ** -0.5")


def share_on_track(errors: Floats, tolerances: Floats) -> Floats:
    """From (steps, ..., tracked) errors, the share of the second half that is within tolerance.

    It is 0.5 or more just where the median error is within.
    """
    half = np.nan_to_num(np.abs(errors[len(errors) // 2 :]), nan=np.inf, posinf=np.inf)
    within = (half <= tolerances).sum(axis=0)
    # With just half within, the median lies between the two middle errors, on either side.
    if len(half) and (tied := 2 * within == len(half)).any():
        within -= tied & (np.median(half, axis=0) > tolerances)
    return np.asarray(within / max(len(half), 1))


def _computed(
    expression: Expression | None, now: Columns, previous: Columns, count: int
) -> Floats | None:
    if (
        expression
        and expression.names <= now.keys()
        and expression.previous_names <= previous.keys()
    ):
        return expression.array(now, previous, count)
    return None
