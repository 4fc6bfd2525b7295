"""What the fitted models say of a policy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.model import (
    HARSH,
    LIKELY,
    Model,
    ModelEnvironment,
    ModelStep,
    Perturbation,
    Rollouts,
    roll_out,
)
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.command_use import CommandUse

EPISODES = 128
_WATCHED = 8  # episodes whose commands are kept
_Z = 1.645  # nine cases in ten
_GAINS = (0.1, 4.0)  # the factors between which a margin is looked for
_DELAY_PERIODS = 10


class Interval(NamedTuple):
    """An estimate, and the range in which nine cases of ten should fall."""

    mean: float
    low: float
    high: float

    def summary(self) -> dict[str, float]:
        return {key: float(f"{value:.4g}") for key, value in self._asdict().items()}


class Margins(NamedTuple):
    """How the robot may differ from the model before most episodes fail."""

    least_gain: float  # factors on the command's effect
    most_gain: float
    delay: float  # further seconds
    searched: tuple[float, float, float]  # a margin that equals its end here is at least that

    def summary(self) -> dict[str, Any]:
        least, most, delay = (float(f"{value:.2g}") for value in self[:3])
        return {"gain": [least, most], "delay": delay}


@dataclass(frozen=True)
class Forecast:
    """Episodes that no learner has seen. Each kind is run when it is first asked for."""

    model: Model
    policy: BatchPolicy
    seed: int

    @property
    def likely(self) -> Rollouts:
        return self._watched[0]

    @cached_property
    def harsh(self) -> Rollouts:
        return self._run(HARSH, EPISODES // 2)

    @property
    def sent(self) -> list[Floats]:
        """The (steps, width) commands of some likely episodes."""
        return self._watched[1]

    @property
    def cut_short(self) -> bool:
        """Whether episodes were still on their way to a goal when the simulation ended."""
        task, likely = self.model.task, self.likely
        if self.model.horizon == task.max_steps or likely.succeeded is None:
            return False
        return bool(task.outcome.success and (~likely.terminated & ~likely.succeeded).any())

    @property
    def success(self) -> Interval | None:
        """Wilson's interval, widened to hold each structure's share. None if it cannot be told."""
        if self.likely.succeeded is None or self.cut_short:
            return None
        share, spread = float(self.likely.succeeded.mean()), _Z**2 / EPISODES
        middle = (share + spread / 2) / (1 + spread)
        half = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
        ends = [middle - half, middle + half, *self.by_structure.values()]
        return Interval(share, max(min(ends), 0), min(max(ends), 1))

    @property
    def by_structure(self) -> dict[str, float]:
        """The share of successes in each structure that the recording supports."""
        succeeded, structures = self.likely.succeeded, self.likely.structures
        return {
            structure.name: float(succeeded[structures == index].mean())
            for index, structure in enumerate(self.model.structures)
            if succeeded is not None
        }

    @property
    def tells_return(self) -> bool:
        learned, whole = self.model.learned_reward, self.model.horizon == self.model.task.max_steps
        return bool(whole or self.likely.terminated.all()) and not (learned and learned.error > 0.5)

    @property
    def returns(self) -> Interval:
        """The error of the mean, and the spread of the structures."""
        returns, structures = self.likely.returns[:, 0], self.likely.structures
        mean, half = float(returns.mean()), _Z * returns.std() / np.sqrt(len(returns))
        ends = [mean - half, mean + half]
        ends += [returns[structures == index].mean() for index in np.unique(structures)]
        return Interval(mean, max(min(ends), returns.min()), min(max(ends), returns.max()))

    @cached_property
    def commands(self) -> dict[str, dict[str, float]]:
        use = CommandUse(self.model.task)
        for commands in self.sent:
            use.new_episode()
            for command in commands.tolist():
                use.add(command)
        return use.summary()

    @cached_property
    def margins(self) -> Margins | None:
        """By simulation, so that they hold for any policy. None if it fails as it is."""
        if not self.success or self.success.mean < 0.5:
            return None
        longest = _DELAY_PERIODS * self.model.task.period
        weaker = self._run(Perturbation(gain=(_GAINS[0], 1.0)), EPISODES)
        stronger = self._run(Perturbation(gain=(1.0, _GAINS[1])), EPISODES)
        later = self._run(Perturbation(delay=(0.0, longest)), EPISODES)
        return Margins(
            -_borne(-weaker.gains, weaker.succeeded),
            _borne(stronger.gains, stronger.succeeded),
            _borne(later.delays, later.succeeded),
            (*_GAINS, longest),
        )

    @cached_property
    def _watched(self) -> tuple[Rollouts, list[Floats]]:
        every, steps = EPISODES // _WATCHED, []

        def watch(step: ModelStep, rows: Ints, _: Bools) -> None:
            steps.append(np.zeros((_WATCHED, step.applied.shape[1])))
            kept = rows % every == 0
            steps[-1][rows[kept] // every] = step.applied[kept]

        rollouts = self._run(LIKELY, EPISODES, watch=watch)
        sent = np.array(steps)
        return rollouts, [sent[:end, at] for at, end in enumerate(rollouts.steps[::every, 0])]

    def _run(self, perturbation: Perturbation, count: int, **options: Any) -> Rollouts:
        environment = ModelEnvironment(
            self.model, np.random.default_rng([self.seed, 4]), perturbation
        )
        with np.errstate(all="ignore"):  # a poor policy may drive a model anywhere
            return roll_out(environment, self.policy, count, **options)


def _borne(burdens: Floats, succeeded: Bools | None) -> float:
    """The burden that best parts the episodes that succeeded from those that failed."""
    assert succeeded is not None
    order = np.argsort(burdens)
    return float(burdens[order[np.cumsum(succeeded[order, 0] - 0.5).argmax()]])
