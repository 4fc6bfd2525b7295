"""One self-contained HTML page of evidence for a policy."""

from base64 import b64encode
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from pydantic import ConfigDict

from bagpilot import __version__
from bagpilot.assess.verdict import Assessment, Evidence, assess
from bagpilot.files import MARK, REPORT, PathLike
from bagpilot.learn.held_out import forecast_error, held_out_value
from bagpilot.parallel import Progress, silent
from bagpilot.policy.base import Policy
from bagpilot.policy.greedy import GreedyPolicy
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
    candidates: list[dict[str, str | float]] = []  # noqa: RUF012
    warnings: list[str] = []  # noqa: RUF012


def write_report(
    task: Task, policy: Policy, samples: Samples, path: PathLike, progress: Progress = silent
) -> Assessment:
    """Judge the policy by the samples, and write the page."""
    REPORT.check(path)
    progress("judging", 0, 3)
    assessment = assess(task, policy, samples)
    evidence = assessment.evidence
    progress("checking on held-out episodes", 1, 3)
    with serial_blas():
        model = _of_model(evidence, policy) if evidence else None
    progress("drawing", 2, 3)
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
        bounds=zip(task.observation_names, *samples.bounds(), strict=True),
        coverage=evidence_plots.coverage(
            task, samples, evidence.likely.visited if evidence else None
        ),
        training=training,
        convergence=evidence_plots.convergence(training.changes)
        if len(training.changes) > 1
        else None,
        pictures=task_figures(task, policy, samples),
        model=model,
        assessment=assessment,
    )
    REPORT.write(path, page.encode())
    return assessment


def _of_model(evidence: Evidence, policy: Policy) -> dict[str, Any]:
    assert isinstance(policy, GreedyPolicy)
    model = evidence.model
    dynamics, errors = model.dynamics, forecast_error(model)
    features, names = dynamics.features, model.task.observation_names
    terms = features.used[:, : len(features.terms)].sum(axis=1)
    forms = [
        ("linear" if count == 1 + len(features.factors.linear) else f"{count} terms")
        + " and a network" * bool(used[len(features.terms) :].any())
        for count, used in zip(terms, features.used, strict=True)
    ]
    gamma = 0.95 ** (1 / model.steps_to_move(0.25))
    return {
        "evidence": evidence,
        "rules": model.rules,
        "delay": dynamics.delay,
        "rows": zip(
            names, forms, dynamics.held_out_error, dynamics.noise.sensor[:, 0], strict=True
        ),
        "forecast": evidence_plots.forecast(model.task, errors) if len(errors) else None,
        "by_start": evidence_plots.outcomes_by_start(model, policy),
        "episodes": evidence_plots.episodes(evidence),
        "held_out": held_out_value(model, policy, gamma),
    }


def _picture(figure: Figure) -> str:
    return "data:image/png;base64," + b64encode(png(figure)).decode()


def _number(value: Any) -> str:
    if not isinstance(value, int | float | np.number):
        return str(value)
    if not np.isfinite(number := float(value) + 0.0):  # the sum turns -0 into 0
        return "unknown"
    return f"{number:,.0f}" if 999 < abs(number) < 1e9 else f"{number:.3g}"
