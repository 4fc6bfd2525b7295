"""The learners that choose a candidate by rollouts in a fitted model. `auto` tries them all."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.learn.auto import values
from bagpilot.learn.auto.gradient import policy_gradient
from bagpilot.learn.auto.search import search
from bagpilot.learn.auto.selection import FINAL_EPISODES, Selection
from bagpilot.learn.result import Result
from bagpilot.model.fitted import FittedModel
from bagpilot.parallel import Progress
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.bases.builders import build_basis
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.families import LearnerSettings
from bagpilot.task.settings.learners import FqiSettings, LspiSettings
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas

SELECTION_RIDGES = (1e-2, 0.1, 1.0)


def _everything(selection: Selection, _settings: Any) -> None:
    """The cheap and simple first; the rest only while there is something left to gain."""
    for method in (values.lspi_runs, values.fitted_q_runs):
        values.on_recording(selection, method)
    search(selection, seconds=1.5)
    model, objective = selection.model, selection.model.objective
    # A model that rests on a handful of samples is not worth a closer study.
    if selection.settled or model.recording.recorded < model.fewest_transitions:
        return
    values.on_model(selection, values.fitted_q_runs)
    if not selection.settled:
        policy_gradient(selection, selection.best, seconds=3)
    # A teacher can lead into a dead end. Long episodes in a costly model leave no time to see.
    stuck = (
        selection.best
        and selection.best.success < 0.8
        and not (objective.only_to_last or objective.blind)
    )
    if stuck and model.horizon * model.step_cost(FINAL_EPISODES) < 0.5:
        policy_gradient(selection, None, seconds=2.5)


def _values(selection: Selection, settings: LspiSettings | FqiSettings) -> None:
    """One method of fitting values, over the given basis or over bases scaled from the data."""
    model = selection.model
    method: values.Method
    if isinstance(settings, LspiSettings):
        iterations = settings.iterations if settings.basis else min(settings.iterations, 10)
        method = partial(values.lspi_runs, iterations=iterations, scale=settings.scale)
    else:
        method = partial(values.fitted_q_runs, sweeps=settings.sweeps)
    if settings.basis:
        samples = model.recording.samples
        basis = build_basis(settings.basis, model.task.observation_names, samples.observations)
        ridges = sorted({settings.ridge, *SELECTION_RIDGES})
        for run in method(
            "on the recording", samples, basis, model.actions, settings.gamma, ridges
        ):
            selection.enter([run], most=30)
        if not selection.settled:
            values.on_model(selection, method, settings.gamma, basis)
        return
    gammas = settings.gamma if "gamma" in settings.model_fields_set else ()
    values.on_recording(selection, method, gammas, thorough=True)
    for _ in range(3):
        if not selection.settled:
            values.on_model(selection, method, gammas)


_PLANS: dict[str, Callable[[Selection, Any], None]] = {
    "auto": _everything,
    "lspi": _values,
    "fqi": _values,
    "search": lambda selection, _: search(selection, seconds=5),
    "gradient": lambda selection, _: policy_gradient(selection, None, seconds=5),
}


def learn(
    task: Task, samples: Samples, settings: LearnerSettings, seed: int, progress: Progress
) -> Result:
    """Fit a model, hold a selection of the algorithm's candidates in it, and judge the winner."""
    with serial_blas():
        progress("fitting a model", 0, 1)
        selection = Selection(FittedModel(task, samples, settings.mirror, seed), seed, progress)
        _PLANS[settings.algorithm](selection, settings)
        if (best := selection.best) is None:
            raise BagpilotError("no candidate has finite weights: check the basis")
        run = best.run
        info = PolicyInfo.of(task, samples, settings.algorithm, settings.mirror)
        iterates = run.iterates[: best.iterate + 1]
        policy = GreedyPolicy(
            info, run.basis, best.weights, iterates[:: -1 - len(iterates) // 20][::-1]
        )
        policy.note(scores="preferences" if run.condition is None else "values")
    details = {
        "candidates": [candidate.summary() for candidate in selection.candidates],
        "winner": run.name + (f", iterate {best.iterate + 1}" if len(run.iterates) > 1 else ""),
        "why": _why(selection),
    }
    return Result(
        policy, max(len(run.changes), 1), run.stopped, run.condition, run.changes, details
    )


def _why(selection: Selection) -> str:
    assert selection.best is not None
    best = selection.best.summary()
    text = (
        f"it scored {best['score']:.3f} over {FINAL_EPISODES} episodes in harsh models, with "
        f"{best['success']:.0%} success and a return of {best['return']:g}"
    )
    others = [c.summary() for c in selection.candidates if c is not selection.best]
    if rival := max(others, key=lambda other: other["score"], default=None):
        text += f"; the best of the rest scored {rival['score']:.3f}"
        if rival["score"] >= best["score"]:
            text += ", a tie, which goes to the simpler"
    return text + ("; nothing more was tried, since that cannot be bettered" * selection.settled)
