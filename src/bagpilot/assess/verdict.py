"""Will the policy work? Rollouts in fitted models say so, as far as those models deserve trust."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bagpilot.assess.checks import Check, checks_of
from bagpilot.model.arrays import Array
from bagpilot.model.environment import HARSH, LIKELY
from bagpilot.model.fitted import FittedModel, why_no_model
from bagpilot.model.rollouts import Rollouts, greedy, roll_out
from bagpilot.policy.base import Policy
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.samples.checks import checked_samples
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas

EPISODES = 256
GOOD_SUCCESS = 0.95
GOOD_HARSH_SUCCESS = 0.8
POOR_SUCCESS = 0.6
# Where no episode can fail: the share of the way from random actions to the best reward.
GOOD_GAIN = 0.6
POOR_GAIN = 0.2


class Interval(NamedTuple):
    """An estimate, and the range in which nine cases of ten should fall."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Evidence:
    """What the fitted models say of a policy."""

    model: FittedModel
    likely: Rollouts
    harsh: Rollouts
    random: Rollouts

    @property
    def success(self) -> Interval:
        """Wilson's interval for the rollouts' own chance, or the spread of the models if wider."""
        share, spread = self.likely.succeeded.mean(), 1.645**2 / EPISODES
        middle = (share + spread / 2) / (1 + spread)
        half = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
        _, low, high = _across_models(self.likely.succeeded, self.likely.members)
        return Interval(share, max(min(low, middle - half), 0), min(max(high, middle + half), 1))

    @property
    def returns(self) -> Interval:
        return _across_models(self.likely.returns, self.likely.members)

    @property
    def gain(self) -> float:
        """The policy's reward a step, from 0 for random actions to 1 for the best there is."""
        own, random = (r.returns.sum() / r.steps.sum() for r in (self.likely, self.random))
        return float((own - random) / max(self.model.objective.best_reward - random, 1e-12))


@dataclass(frozen=True)
class Assessment:
    """`verdict` is good, poor or unknown. Without a model there is no `evidence`."""

    verdict: str
    reasons: list[str]
    advice: list[str] = field(default_factory=list)
    evidence: Evidence | None = None

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        estimates = {}
        if self.evidence:
            for name, interval in (
                ("success", self.evidence.success),
                ("return", self.evidence.returns),
            ):
                rounded = (float(f"{value:.4g}") for value in interval)
                estimates[f"estimated_{name}"] = dict(
                    zip(("mean", "low", "high"), rounded, strict=True)
                )
        return {
            **estimates,
            "verdict": self.verdict,
            "because": self.reasons,
            "record_next": self.advice,
        }


def assess(task: Task, policy: Policy, samples: Samples) -> Assessment:
    """Judge a policy by the samples alone. On its training data, this repeats `train`'s verdict."""
    policy.check(task)
    samples = checked_samples(task, samples, every_action=False)
    problem = why_no_model(task, samples)
    if not isinstance(policy, GreedyPolicy) or task.spec.behaviour:
        problem = "a policy with a memory, or actions that run for many periods, cannot be modelled"
    if problem:
        return Assessment(
            "unknown", [problem], ["Try the policy in a simulator, or in shadow mode."]
        )
    assert isinstance(policy, GreedyPolicy)
    seed = policy.info.provenance.get("seed")
    seed = seed if isinstance(seed, int) and seed >= 0 else 0
    with serial_blas():
        mirrored = bool(policy.info.provenance.get("mirrored"))
        return judge(FittedModel(task, samples, mirrored, seed), policy, seed)


def judge(model: FittedModel, policy: GreedyPolicy, seed: int) -> Assessment:
    """The verdict, from episodes that no learner has seen."""
    rng, act = np.random.default_rng([seed, 4]), greedy(policy.basis, policy.weights[None])

    def at_random(observations: Array, _policies: Array) -> Array:
        return rng.integers(model.actions, size=observations.shape[1:])

    evidence = Evidence(
        model,
        roll_out(model, act, (EPISODES, 1), model.horizon, LIKELY, rng),
        roll_out(model, act, (EPISODES // 2, 1), model.horizon, HARSH, rng),
        roll_out(model, at_random, (EPISODES // 4, 1), model.horizon, LIKELY, rng),
    )
    verdict, finding = _finding(evidence)
    doubts = checks_of(model, evidence.likely)
    clear = verdict == "good" and evidence.harsh.succeeded.mean() >= GOOD_SUCCESS
    if {doubt.voids for doubt in doubts} & {"all", verdict, *(() if clear else ("close",))}:
        verdict = "unknown"
    reasons = [finding, *(doubt.reason for doubt in doubts)]
    return Assessment(verdict, reasons, _advice(verdict, evidence, doubts), evidence)


def _finding(evidence: Evidence) -> tuple[str, str]:
    """The verdict if the model is right, and its grounds."""
    model, objective = evidence.model, evidence.model.objective
    success, harsh = (float(r.succeeded.mean()) for r in (evidence.likely, evidence.harsh))
    good, poor = success >= GOOD_SUCCESS and harsh >= GOOD_HARSH_SUCCESS, success < POOR_SUCCESS
    grounds = (
        f"It succeeds in {success:.0%} of episodes in the fitted models, in {harsh:.0%} in harsher "
        f"ones, and random actions in {evidence.random.succeeded.mean():.0%}."
    )
    # Merely to last says little where it takes no skill; then the reward must speak.
    if not (
        model.rules.states_success
        or objective.goal_ends
        or objective.only_to_last
        or objective.blind
    ):
        gain = evidence.gain
        good, poor = good and gain >= GOOD_GAIN, poor or gain < POOR_GAIN
        earned = f"Its reward is {gain:.0%} of the way from that of random actions to the best."
        grounds = f"{grounds} {earned}" if objective.can_fail else earned
    return "good" if good else "poor" if poor else "unknown", grounds


def _advice(verdict: str, evidence: Evidence, doubts: list[Check]) -> list[str]:
    advice = list(dict.fromkeys(doubt.advice for doubt in doubts))
    if verdict == "good":
        return advice or [
            "Nothing is missing. Try the policy, in shadow mode first on a real robot."
        ]
    model, likely, harsh = evidence.model, evidence.likely, evidence.harsh
    episodes = max(model.recording.episodes, 5)
    if likely.succeeded.mean() < POOR_SUCCESS:
        advice.append(
            f"Record {2 * episodes} more episodes of random actions, from varied starts, and train "
            "with the algorithm auto. If nothing changes, the actions may be too weak or too "
            "coarse, the period too long, or max_steps too short."
        )
    elif not advice or harsh.succeeded.mean() < GOOD_HARSH_SUCCESS:
        advice.append(
            f"Record {episodes} more episodes with this policy and some exploration "
            "(--policy POLICY --epsilon 0.3), and train on all the recordings."
        )
    return advice


def _across_models(values: Array, members: Array) -> Interval:
    """The spread of the models' own means, less what chance adds, and the error of the mean."""
    values, counts = values.ravel().astype(float), np.bincount(members)
    means = np.bincount(members, values) / counts
    chance = np.square(values - means[members]).sum() / max(len(values) - len(means), 1)
    between = max(means.var(ddof=1) - chance / counts.mean(), 0)
    half = 1.645 * np.sqrt(between + values.var() / len(values))
    mean = values.mean()
    return Interval(mean, max(mean - half, values.min()), min(mean + half, values.max()))
