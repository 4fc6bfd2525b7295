"""One self-contained HTML page of evidence for a policy."""

from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from pydantic import ConfigDict

from bagpilot import __version__
from bagpilot.assess.comparison import with_trials
from bagpilot.assess.performance import Performance, Trace
from bagpilot.assess.trials import UNFINISHED
from bagpilot.assess.verdict import Assessment, assess
from bagpilot.files import MARK, REPORT, PathLike
from bagpilot.parallel import Progress, silent
from bagpilot.policy.base import Policy
from bagpilot.report import evidence_plots
from bagpilot.report.figures import png, task_figures
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.base import Model, parse
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas


class _Outcome(Model):
    """What the policy file says of its training. A file from elsewhere may say less."""

    model_config = ConfigDict(allow_inf_nan=True)

    iterations: int | None = None
    stopped: str | None = None
    condition: float | None = None
    changes: list[float] = []  # noqa: RUF012
    winner: str | None = None
    why: str | None = None
    candidates: list[dict[str, str | float | None]] = []  # noqa: RUF012
    warnings: list[str] = []  # noqa: RUF012


def write_report(
    task: Task,
    policy: Policy,
    samples: Samples,
    path: PathLike,
    progress: Progress = silent,
    *,
    extra: Mapping[str, Figure] | None = None,
) -> Assessment:
    """Judge the policy by the samples, and write the page. `extra` pictures follow the verdict."""
    REPORT.check(path)
    progress("judging", 0, 3)
    assessment = assess(task, policy, samples)
    progress("simulating", 1, 3)
    with serial_blas():
        trials, estimates = _of_trials(task, samples, assessment), _of_forecast(assessment)
    progress("drawing", 2, 3)
    samples, forecast, logged = assessment.samples, assessment.forecast, assessment.comparison
    low, high = samples.bounds()
    provenance = policy.info.provenance
    result = provenance.get("result")
    told = {
        **(result if isinstance(result, dict) else {}),
        "changes": provenance.get("changes", []),
    }
    training = parse(_Outcome, {key: told[key] for key in _Outcome.model_fields if key in told})
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(picture=_picture, number=_number, percent="{:.0%}".format)
    page = environment.from_string(
        files(__package__).joinpath("page.html").read_text("utf-8")
    ).render(
        version=__version__,
        mark=MARK,
        task=task,
        policy=policy,
        samples=samples,
        bounds=[(name, low[at], high[at]) for at, name in evidence_plots.covered(task)],
        coverage=evidence_plots.coverage(
            task, samples, forecast.likely.visited if forecast else None
        ),
        training=training,
        convergence=evidence_plots.convergence(training.changes)
        if len(training.changes) > 1
        else None,
        pictures=task_figures(task, policy, samples),
        extra=extra or {},
        trials=trials,
        estimates=estimates,
        logged=logged and evidence_plots.side_by_side(task, logged, "logged", "this policy"),
        model=forecast and forecast.model,
        prediction=forecast and evidence_plots.prediction_error(forecast.model),
        assessment=assessment,
    )
    REPORT.write(path, page.encode())
    return assessment


def _of_trials(task: Task, samples: Samples, assessment: Assessment) -> dict[str, Any] | None:
    """What was measured in the trials, and what the model says from the same starts."""
    samples, forecast = samples.for_task(task), assessment.forecast
    each = [trial for trial in assessment.trials.each if trial.outcome != UNFINISHED]
    if not each or task.long_actions:
        return None
    comparison = None
    if forecast and "track" not in forecast.model.cannot_tell:
        episodes = samples.episodes[[trial.rows[0] for trial in each]]
        comparison = with_trials(forecast.model, forecast.policy, episodes, forecast.seed)
    if comparison is None:
        measured = Performance.of(task, [Trace.of(task, samples[trial.rows]) for trial in each])
        return {"columns": {"Trials": measured}, "picture": None}
    return {
        "columns": {"Trials": comparison.measured, "Models": comparison.expected},
        "picture": evidence_plots.side_by_side(task, comparison, "trial", "models"),
    }


def _of_forecast(assessment: Assessment) -> dict[str, Any] | None:
    if not (forecast := assessment.trusted) or not forecast.success:
        return None
    return {
        "forecast": forecast,
        "returns": forecast.returns if forecast.tells_return else None,
        "margins": None if assessment.overruled else forecast.margins,
        "by_start": evidence_plots.outcomes_by_start(forecast),
    }


def _picture(figure: Figure) -> str:
    return "data:image/png;base64," + b64encode(png(figure)).decode()


def _number(value: Any) -> str:
    if not isinstance(value, int | float | np.number):
        return str(value)
    if not np.isfinite(number := float(value) + 0.0):  # the sum turns -0 into 0
        return "unknown"
    return f"{number:,.0f}" if 999 < abs(number) < 1e9 else f"{number:.3g}"
