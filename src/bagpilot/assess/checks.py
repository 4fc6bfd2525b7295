"""Reasons not to believe what the models say, each with what to record or change."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.assess.contradictions import contradictions
from bagpilot.assess.forecast import Forecast
from bagpilot.model import Model
from bagpilot.task.expressions import Expression
from bagpilot.task.task import Task

PROMISING, POOR = frozenset({"promising"}), frozenset({"poor"})
BOTH, NEITHER = PROMISING | POOR, frozenset[str]()

_TRANSITIONS_A_TERM = 5  # of a linear model without memory
_EXCESS = 4.0  # held-out error over fitted error
_PERSISTENCE, _UNEXPLAINED = 0.6, 0.2  # errors that are both this alike and this large
_NO_BETTER = 0.85  # of the error of predicting no change
_EFFECT_DOUBT = 0.3  # of a command's effect
_OUTSIDE = 0.3  # of the policy's time
_MARGIN = 0.25  # of the recorded commands' range
_MISFIT = 0.5  # of a learned ending
_HELP_OF_MEMORY = 3.0  # the factor by which earlier readings lessen an error


class Check(NamedTuple):
    """`voids` holds the verdicts that a model cannot give while this stands."""

    voids: frozenset[str]
    reason: str
    advice: str


def checks_of(forecast: Forecast) -> list[Check]:
    model = forecast.model
    return [*_of_task(model), *_of_data(model), *_of_fit(model), *_of_policy(forecast)]


def _of_task(model: Model) -> Iterator[Check]:
    task = model.task
    for key, names in model.cannot_tell.items():
        if key != "reward":
            yield Check(
                BOTH,
                f"The model cannot tell `{key}`, since the recording lacks {', '.join(names)}.",
                f"Record and observe {', '.join(names)}.",
            )
    if unseen := ", ".join(name for name in _unseen(task) if name not in model.outputs.missing):
        yield Check(
            PROMISING,
            f"Success depends on {unseen}, which the policy does not see and so cannot correct.",
            f"Observe {unseen}: move it from `signals` to `observation`.",
        )
    if model.learned_ending and model.learned_ending.error > _MISFIT:
        yield Check(
            BOTH,
            "Where an episode ends cannot be told from the recorded signals.",
            "Observe the signals that end an episode, and state `terminated` in terms of them.",
        )


def _unseen(task: Task) -> list[str]:
    """The signals that decide success, and that no observation is or is made of."""
    outcome, seen = task.outcome, set(task.inputs_of(task.observation_names))
    deciding: list[Expression | None] = [outcome.terminated, outcome.success]
    read = {n for e in (*deciding, *outcome.errors.values()) if e for n in e.names}
    return [
        name
        for name in task.signals
        if (name in read or name in task.spec.limits)
        and (task.inputs.keys() & task.inputs_of([name])) - seen
    ]


def _of_data(model: Model) -> Iterator[Check]:
    samples, series = model.samples, model.series
    needed = _TRANSITIONS_A_TERM * (len(series.names) + len(series.rest) + 1)
    if len(samples) < needed:
        yield Check(
            BOTH,
            f"{len(samples)} transitions are too few to check a model on.",
            f"Record at least {5 * needed} transitions.",
        )
    still = np.ptp(series.outputs, axis=0) == 0
    if still.any() and samples.episode_count < 5:
        names = ", ".join(np.array(series.names)[still])
        yield Check(
            PROMISING,
            f"{names} had only one value in the recording.",
            f"Record several episodes with different {names}.",
        )
    for one, other, name in contradictions(model):
        yield Check(
            BOTH,
            f"{one} and {other} disagree: in the same states, the same commands move {name} "
            "differently.",
            "Train only on recordings of the robot as it is now: check load, signs and units.",
        )


def _of_fit(model: Model) -> Iterator[Check]:
    facts, names = model.diagnostics, np.array(model.series.names)
    if facts.excess > _EXCESS:
        yield Check(
            BOTH,
            f"The model errs {facts.excess:.1f} times as much on held-out steps as on those that "
            "it was fitted to.",
            "Record twice as much.",
        )
    relative = facts.held_out.relative
    if hidden := ", ".join(
        names[(facts.persistence > _PERSISTENCE) & (relative[0] > _UNEXPLAINED)]
    ):
        yield Check(
            BOTH,
            f"The model's errors in {hidden} persist from step to step, so something that matters "
            "is not observed.",
            f"Observe what else drives {hidden}, such as a load or a current.",
        )
    elif relative.min(axis=0)[relative.any(axis=0)].min(initial=1) > _NO_BETTER:
        yield Check(
            BOTH,
            "The model predicts hardly better than if nothing moved.",
            "Record larger motions, with each command held for longer (explore.hold).",
        )
    if vague := ", ".join(np.array(model.task.command_names)[facts.effect_doubt > _EFFECT_DOUBT]):
        yield Check(
            BOTH,
            f"The recording hardly shows what {vague} does"
            + ", since a controller chose it by the readings" * facts.closed_loop
            + ".",
            "Record with steps of the set point, or with random commands added to the controller's."
            if facts.closed_loop
            else f"Record more, with larger changes of {vague}, each held for longer.",
        )


def _of_policy(forecast: Forecast) -> Iterator[Check]:
    model, task = forecast.model, forecast.model.task
    outside = forecast.likely.outside.mean(axis=(0, 1))
    fails = forecast.success and forecast.success.mean < 0.5
    # A policy that runs away from its target has failed, and to record where it went is no help.
    runs_away = fails and not task.outcome.success
    if outside.max() > _OUTSIDE and not runs_away:
        name = model.series.names[outside.argmax()]
        yield Check(
            BOTH if fails else PROMISING,
            f"The policy spends {outside.max():.0%} of its time where no such {name} was recorded.",
            f"Record episodes in which {name} goes further.",
        )
    recorded, sent = model.series.commands, np.vstack(forecast.sent)
    low, high = recorded.min(axis=0), recorded.max(axis=0)
    beyond = (np.abs(sent - (low + high) / 2) > (0.5 + _MARGIN) * (high - low)).mean(axis=0)
    if beyond.max() > _OUTSIDE and not runs_away:
        name = task.command_names[beyond.argmax()]
        yield Check(
            PROMISING,
            f"For {beyond.max():.0%} of its time the policy sends a {name} unlike any recorded.",
            f"Record with {name} over its whole range.",
        )
    if model.horizon < task.max_steps:
        yield Check(
            BOTH if forecast.cut_short else NEITHER,
            f"Only the first {model.horizon} of {task.max_steps} steps were simulated.",
            "",
        )


def missing_memory(forecast: Forecast) -> Check | None:
    """Why a policy without memory may fail: what it sees at one moment is not the whole state."""
    task, samples = forecast.model.task, forecast.model.samples[:20_000]
    rows = np.flatnonzero(samples.follows)
    if forecast.policy.initial_memory(1).size or len(rows) < 20 * len(task.observation_names):
        return None
    changes = samples.next_observations - samples.observations
    now = np.c_[samples.observations[rows], samples.commands[rows], np.ones(len(rows))]

    def error(design: Floats) -> Floats:
        weights = np.linalg.lstsq(design, changes[rows], rcond=None)[0]
        return np.asarray(np.abs(changes[rows] - design @ weights).mean(axis=0))

    floor = 0.02 * np.abs(changes).mean(axis=0) + 1e-300
    help_ = error(now) / (error(np.c_[now, changes[rows - 1], samples.commands[rows - 1]]) + floor)
    if help_.max() < _HELP_OF_MEMORY:
        return None
    name = task.observation_names[help_.argmax()]
    has_rate = any(task.signals[other].difference == name for other in task.observation_names)
    return Check(
        NEITHER,
        f"The observations are not the whole state: the step before predicts {name} "
        f"{help_.max():.0f} times as well, and this policy has no memory.",
        "" if has_rate else f"Observe the rate of {name} too, as {{difference: {name}}}.",
    )
