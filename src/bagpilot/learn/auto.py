"""The learners that choose a candidate by rollouts in a fitted model. `auto` tries them all."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.learn import value_runs
from bagpilot.learn.contest import FINAL_EPISODES, Contest
from bagpilot.learn.gradient import climb
from bagpilot.learn.model.twin import Twin
from bagpilot.learn.result import Result
from bagpilot.learn.search import search
from bagpilot.learn.threads import serial_blas
from bagpilot.learn.verdict import judge
from bagpilot.parallel import Progress
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.basis_builders import build_basis
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.families import LearnerSettings
from bagpilot.task.settings.learners import FqiSettings, LspiSettings
from bagpilot.task.task import Task

SELECTION_RIDGES = (1e-2, 0.1, 1.0)


def _everything(contest: Contest, _settings: Any) -> None:
    """The cheap and simple first; the rest only while there is something left to gain."""
    for method in (value_runs.lspi_runs, value_runs.fitted_q_runs):
        value_runs.on_recording(contest, method)
    search(contest, seconds=1.5)
    twin, aim = contest.twin, contest.twin.aim
    # A model that rests on a handful of samples is not worth a closer study.
    if contest.settled or twin.recording.recorded < twin.fewest_transitions:
        return
    value_runs.on_model(contest, value_runs.fitted_q_runs)
    if not contest.settled:
        climb(contest, contest.best, seconds=3)
    # A teacher can lead into a dead end. Long episodes in a costly model leave no time to see.
    stuck = contest.best and contest.best.success < 0.8 and not (aim.only_to_last or aim.blind)
    if stuck and twin.horizon * twin.step_cost(FINAL_EPISODES) < 0.5:
        climb(contest, None, seconds=2.5)


def _values(contest: Contest, settings: LspiSettings | FqiSettings) -> None:
    """One method of fitting values, over the given basis or over bases scaled from the data."""
    twin = contest.twin
    method: value_runs.Method
    if isinstance(settings, LspiSettings):
        iterations = settings.iterations if settings.basis else min(settings.iterations, 10)
        method = partial(value_runs.lspi_runs, iterations=iterations, scale=settings.scale)
    else:
        method = partial(value_runs.fitted_q_runs, sweeps=settings.sweeps)
    if settings.basis:
        samples = twin.recording.samples
        basis = build_basis(settings.basis, twin.task.observation_names, samples.observations)
        ridges = sorted({settings.ridge, *SELECTION_RIDGES})
        for run in method("on the recording", samples, basis, twin.actions, settings.gamma, ridges):
            contest.enter([run], most=30)
        if not contest.settled:
            value_runs.on_model(contest, method, settings.gamma, basis)
        return
    gammas = settings.gamma if "gamma" in settings.model_fields_set else ()
    value_runs.on_recording(contest, method, gammas, thorough=True)
    for _ in range(3):
        if not contest.settled:
            value_runs.on_model(contest, method, gammas)


_PLANS: dict[str, Callable[[Contest, Any], None]] = {
    "auto": _everything,
    "lspi": _values,
    "fqi": _values,
    "search": lambda contest, _: search(contest, seconds=5),
    "gradient": lambda contest, _: climb(contest, None, seconds=5),
}


def learn(
    task: Task, samples: Samples, settings: LearnerSettings, seed: int, progress: Progress
) -> Result:
    """Fit a model, hold a contest of the algorithm's candidates in it, and judge the winner."""
    with serial_blas():
        progress("fitting a model", 0, 1)
        contest = Contest(Twin(task, samples, settings.mirror, seed), seed, progress)
        _PLANS[settings.algorithm](contest, settings)
        if (best := contest.best) is None:
            raise BagpilotError("no candidate has finite weights: check the basis")
        run = best.run
        info = PolicyInfo.of(task, samples, settings.algorithm, settings.mirror)
        iterates = run.iterates[: best.iterate + 1]
        policy = GreedyPolicy(
            info, run.basis, best.weights, iterates[:: -1 - len(iterates) // 20][::-1]
        )
        policy.note(scores="preferences" if run.condition is None else "values")
        progress("judging", 0, 1)
        assessment = judge(contest.twin, policy, seed)
    details = {
        "candidates": [candidate.summary() for candidate in contest.candidates],
        "winner": run.name + (f", iterate {best.iterate + 1}" if len(run.iterates) > 1 else ""),
        "why": _why(contest),
        **assessment.summary(),
    }
    return Result(
        policy, max(len(run.changes), 1), run.stopped, run.condition, run.changes, details
    )


def _why(contest: Contest) -> str:
    assert contest.best is not None
    best = contest.best.summary()
    text = (
        f"it scored {best['score']:.3f} over {FINAL_EPISODES} episodes in harsh models, with "
        f"{best['success']:.0%} success and a return of {best['return']:g}"
    )
    others = [c.summary() for c in contest.candidates if c is not contest.best]
    if rival := max(others, key=lambda other: other["score"], default=None):
        text += f"; the best of the rest scored {rival['score']:.3f}"
        if rival["score"] >= best["score"]:
            text += ", a tie, which goes to the simpler"
    return text + ("; nothing more was tried, since that cannot be bettered" * contest.settled)
