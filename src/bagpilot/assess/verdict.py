"""Will the policy work? Only its trials can say `good`; models can say `promising`."""

from dataclasses import dataclass, field
from typing import Any

from numpy.linalg import LinAlgError

from bagpilot.assess import advice as next_steps
from bagpilot.assess.checks import BOTH, Check, checks_of, missing_memory
from bagpilot.assess.comparison import Comparison, with_logged
from bagpilot.assess.forecast import Forecast
from bagpilot.assess.trials import (
    FAILED,
    FEWEST_TRIALS,
    GOOD_SHARE,
    STOPPED,
    UNFINISHED,
    Trials,
    find_trials,
    untried_set_points,
)
from bagpilot.assess.wild_readings import without_wild_readings
from bagpilot.errors import BagpilotError
from bagpilot.model import Model, fit_model
from bagpilot.policy.base import Policy
from bagpilot.policy.batch import BatchPolicy
from bagpilot.samples.checks import checked_samples
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas

POOR_TRIALS = 0.8  # the share of whole trials that must succeed, not to be poor
SURE_TRIALS = 30  # a policy that fails one time in four passes under 4% of such tests
# Shares of success in the models:
PROMISING_LIKELY = 0.9  # in each structure
PROMISING_HARSH = 0.7
POOR_LIKELY = 0.3  # in the kindest structure; low, since `deploy` refuses a poor policy


@dataclass
class Assessment:
    """`verdict` is good, promising, poor or unknown. Without a model there is no `forecast`."""

    trials: Trials
    samples: Samples  # without wild readings
    verdict: str = "unknown"
    reasons: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    forecast: Forecast | None = None
    checks: list[Check] = field(default_factory=list)
    comparison: Comparison | None = None  # with a logged controller

    @property
    def trusted(self) -> Forecast | None:
        """The forecast, if estimates can be made from it."""
        return None if any(check.voids == BOTH for check in self.checks) else self.forecast

    def summary(self) -> dict[str, Any]:
        """As JSON values. An estimate that cannot be made is left out."""
        summary: dict[str, Any] = {
            "verdict": self.verdict,
            "because": self.reasons,
            "record_next": self.advice,
            "trials": self.trials.summary(),
        }
        if (forecast := self.trusted) and forecast.success and not self.overruled:
            summary["estimated_success"] = forecast.success.summary()
            if forecast.tells_return:
                summary["estimated_return"] = forecast.returns.summary()
            summary["estimated_commands"] = forecast.commands
        if self.comparison:
            summary["logged_controller"] = self.comparison.summary()
        return summary

    @property
    def overruled(self) -> bool:
        """Whether the trials show the opposite of what the models say."""
        if not self.trusted or not (success := self.trusted.success):
            return False
        opposite = {"good": success.mean < POOR_LIKELY, "poor": success.mean >= PROMISING_LIKELY}
        return opposite.get(self.verdict, False)

    def store(self, policy: Policy) -> bool:
        """Note the verdict in the policy, unless that would forget the trials behind its own."""
        earlier = policy.info.provenance.get("trials")
        if isinstance(earlier, int) and earlier > self.trials.counted and self.verdict != "poor":
            return False
        policy.note(**self.notes())
        return True

    def notes(self) -> dict[str, Any]:
        """What a policy's provenance keeps."""
        return {"verdict": self.verdict, "because": self.reasons, "trials": self.trials.counted}


def assess(
    task: Task, policy: Policy, samples: Samples, *, model: Model | None = None
) -> Assessment:
    """Judge a policy by the samples alone. On its training data, this repeats `train`'s verdict.

    A `model` that was fitted to these samples spares fitting one. The policy is not changed.
    """
    policy.check(task)
    samples = checked_samples(task, samples, every_action=False)
    with serial_blas():
        # Trials are replayed as they were seen, wild readings and all.
        found = Assessment(find_trials(task, policy, samples), without_wild_readings(task, samples))
        if not _can_fail(task, policy, samples):
            found.reasons = [
                "The task does not say what success is, and nothing ends an episode early."
            ]
            found.advice = ["Give the task `track`, `success` or `terminated`."]
            return found
        by_trials, told = _by_trials(found.trials)
        told += untried_set_points(task, samples, found.trials) if by_trials == "good" else []
        by_model = _by_model(found, task, policy, model)
        found.verdict = _weighed(found.trials, by_trials, by_model)
        found.reasons[:0] = told
        _advise(found, task, policy)
        if (forecast := found.trusted) and found.verdict != "poor":
            own = samples.episodes[[trial.rows[0] for trial in found.trials.each]]
            found.comparison = with_logged(forecast.model, forecast.policy, own, forecast.seed)
    if found.overruled:
        found.reasons.append("The trials contradict the models, and outweigh them.")
    if found.comparison:
        found.reasons.append(_compared(found.comparison))
    found.advice = [text for text in dict.fromkeys(found.advice) if text]
    return found


def _can_fail(task: Task, policy: Policy, samples: Samples) -> bool:
    """Otherwise every policy would be good, since merely to last takes no skill."""
    outcome = task.outcome
    stated = outcome.success or outcome.errors or outcome.terminated or task.spec.limits
    return bool(stated or samples.terminated.any() or policy.info.provenance.get("terminations"))


def _by_trials(trials: Trials) -> tuple[str | None, list[str]]:
    """The verdict, if the trials give one, and what they show."""
    told = []
    if trials.whole:
        causes = trials.causes(FAILED)
        told.append(
            f"It succeeded in {trials.succeeded} of {trials.whole} trial{'s' * (trials.whole > 1)}"
            + (f": {causes}." if causes else ".")
        )
    if causes := trials.causes(STOPPED):
        told.append(f"Trials that were stopped early count against it: {causes}.")
    if causes := trials.causes(UNFINISHED):
        told.append(f"Some of its episodes count neither way: {causes}.")
    if trials.whole >= FEWEST_TRIALS and trials.succeeded >= GOOD_SHARE * trials.counted:
        least = f"{int(100 * trials.least_share)}%"
        return "good", [*told, f"With 95% confidence, over {least} of such episodes succeed."]
    if trials.succeeded < POOR_TRIALS * trials.whole:
        return "poor", told
    return None, told or ["It has no trials yet."]


def _by_model(found: Assessment, task: Task, policy: Policy, model: Model | None) -> str:
    """What the models alone would say. Adds the forecast, its checks and its reasons."""
    provenance = policy.info.provenance
    seed = provenance.get("seed")
    seed = seed if isinstance(seed, int) and seed >= 0 else 0
    if not isinstance(policy, BatchPolicy):
        if not found.trials.whole:
            found.reasons.append("No model can run this kind of policy: only trials can judge it.")
        return "unknown"
    try:
        model = model or fit_model(task, found.samples, bool(provenance.get("mirrored")), seed)
    except (BagpilotError, LinAlgError) as error:  # which must not cost the policy
        found.reasons.append(f"There is no model: {error}.")
        return "unknown"
    forecast = found.forecast = Forecast(model, policy, seed)
    found.checks = checks_of(forecast)
    if not found.trusted or not forecast.success:
        return "unknown"
    shares, said = forecast.by_structure.values(), "unknown"
    grounds = f"It succeeds in {forecast.success.mean:.0%} of episodes in the fitted models"
    if max(shares) - min(shares) > 1 - PROMISING_LIKELY:
        each = ", ".join(f"{name} {share:.0%}" for name, share in forecast.by_structure.items())
        grounds += f" ({each})"
    if min(shares) >= PROMISING_LIKELY and (harsh := forecast.harsh.succeeded) is not None:
        grounds += f", and in {harsh.mean():.0%} in harsher ones"
        said = "promising" if harsh.mean() >= PROMISING_HARSH else said
    elif max(shares) < POOR_LIKELY:
        said = "poor"
    found.reasons.append(f"{grounds}.")
    return "unknown" if any(said in check.voids for check in found.checks) else said


def _weighed(trials: Trials, by_trials: str | None, by_model: str) -> str:
    """Trials that are too few to give a verdict can still stand against the models'."""
    against = {"promising": trials.counted - trials.succeeded, "poor": trials.succeeded}
    return by_trials or ("unknown" if against.get(by_model) else by_model)


def _advise(found: Assessment, task: Task, policy: Policy) -> None:
    trials, forecast, checks = found.trials, found.trusted, list(found.checks)
    success = forecast.success if forecast else None
    tried = trials.succeeded < GOOD_SHARE * trials.whole
    failing = tried or bool(success and success.mean < PROMISING_LIKELY)
    if found.verdict == "good":  # doubts about the models no longer matter
        checks, failing = [], False
        found.advice.append("Deploy it. The verdict holds for starts and loads like those tried.")
        if trials.least_share < POOR_TRIALS and trials.counted < SURE_TRIALS:
            found.advice.append(
                f"Where a failure is costly, first run {SURE_TRIALS} trials in all: fewer can miss "
                "a failure that comes one time in four."
            )
    if failing and found.forecast and (hint := missing_memory(found.forecast)):
        checks.append(hint)
    # A policy that needs no model may know what its recording covers.
    review = getattr(policy, "review", None)
    remarks = review(task, found.samples) if review else []
    for reason, advice in [*(check[1:] for check in checks), *remarks]:
        found.reasons.append(reason)
        found.advice.append(advice)
    if failing and not remarks:
        found.advice += next_steps.improve(task, policy, found.samples, tried)
    if found.verdict in ("promising", "unknown"):
        found.advice.append(next_steps.get_trials(task, trials))


def _compared(comparison: Comparison) -> str:
    old, new = comparison.measured, comparison.expected
    figures = [
        f"the error in {name} from {was.error:.3g} to {new.tracking[name].error:.3g}"
        for name, was in old.tracking.items()
    ]
    figures += [
        f"{name}'s travel a second from {was['travel']:.3g} to {new.commands[name]['travel']:.3g}"
        for name, was in old.commands.items()
    ]
    return f"Against the controller in {comparison.source}, it should take {'; '.join(figures)}."
