"""Candidates meet in rollouts: the same episodes, in the same harsh models, for all."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.model.arrays import Array
from bagpilot.model.environment import HARSH
from bagpilot.model.fitted import FittedModel
from bagpilot.model.rollouts import Rollouts, greedy, roll_out
from bagpilot.parallel import Progress
from bagpilot.policy.bases.features import Basis

SCREENING_EPISODES = 24
FINAL_EPISODES = 128
FINAL_SECONDS = 0.35
LATENCY = 0.03  # seconds


@dataclass(frozen=True)
class Run:
    """One run of one learner: the weights that it passed through, any of which may be the best."""

    name: str
    basis: Basis
    iterates: list[Floats]
    stopped: str = "max_iterations"
    changes: list[float] = field(default_factory=list)
    condition: float | None = None


@dataclass(frozen=True)
class Candidate:
    """The best iterate of some runs, and how it fared."""

    run: Run
    iterate: int
    rollouts: Rollouts

    @property
    def weights(self) -> Floats:
        return self.run.iterates[self.iterate]

    @property
    def success(self) -> float:
        return float(self.rollouts.succeeded.mean())

    def beats(self, other: "Candidate") -> bool:
        """By more than chance would: a tie goes to the earlier candidate, which is simpler."""
        lead: Array = self.rollouts.fitness - other.rollouts.fitness
        return bool(lead.mean() > 0.5 * lead.std() / np.sqrt(lead.size))

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.run.name,
            "success": round(self.success, 3),
            "steps": round(float(self.rollouts.steps.mean()), 1),
            "return": float(f"{self.rollouts.returns.mean():.4g}"),
            "score": round(float(self.rollouts.fitness.mean()), 4),
        }


class Selection:
    """Keeps each learner's best candidate, and the best of those."""

    def __init__(self, model: FittedModel, seed: int, progress: Progress) -> None:
        self.model, self.progress, self._seed = model, progress, seed
        self.rng = np.random.default_rng([seed, 1])
        self.candidates: list[Candidate] = []
        self.best: Candidate | None = None
        # A simulator's recording shows no latency, but every robot has some: leave room for it.
        prompt = model.objective.can_fail and model.dynamics.delay * model.task.period < LATENCY / 2
        self.stress = replace(HARSH, lateness=prompt * min(LATENCY / model.task.period, 0.6))
        # Long enough to tell candidates apart; only the best of each learner runs a whole episode.
        episode = len(model.recording) / model.recording.starts.shape[1]
        wanted = 12 * episode if model.objective.only_to_last else 150 * model.steps_to_move(0.15)
        self.short_horizon = int(
            min(model.horizon, max(wanted, 300 if model.objective.only_to_last else 500), 1200)
        )
        affordable = int(FINAL_SECONDS / model.step_cost(FINAL_EPISODES))
        self._final_horizon = min(model.horizon, max(self.short_horizon, affordable))

    @property
    def settled(self) -> bool:
        """Whether the task asks only to last, and the best candidate does."""
        return (
            self.model.objective.only_to_last and self.best is not None and self.best.success > 0.99
        )

    @property
    def visited(self) -> Array:
        """States that the best candidate passes through; before there is one, the recorded."""
        return self.best.rollouts.visited if self.best else self.model.recording.states

    def screen(
        self,
        basis: Basis,
        weights: Floats,
        episodes: int,
        rng: np.random.Generator,
        noise: float = 1,
    ) -> Rollouts:
        """Several policies through short episodes, with `noise` times the selection's own."""
        stress = replace(self.stress, noise=noise * self.stress.noise)
        act, shape = greedy(basis, weights), (episodes, len(weights))
        return roll_out(self.model, act, shape, self.short_horizon, stress, rng)

    def enter(self, runs: list[Run], most: int = 12, noise: float = 1) -> None:
        """Screen up to `most` iterates of each run, and give the best a full evaluation."""
        entrants = [
            (run, int(index))
            for run in runs
            for index in np.unique(np.geomspace(len(run.iterates), 1, most).round() - 1)
            if np.isfinite(run.iterates[int(index)]).all()
        ]
        scores = np.zeros(len(entrants))
        for basis in dict.fromkeys(run.basis for run in runs if len(entrants) > 1):
            if places := [place for place, (run, _) in enumerate(entrants) if run.basis is basis]:
                weights = np.array([entrants[p][0].iterates[entrants[p][1]] for p in places])
                screen = self.screen(basis, weights, SCREENING_EPISODES, self._generator(2), noise)
                scores[places] = screen.fitness.mean(axis=0)
        if not entrants:
            return
        run, index = entrants[int(scores.argmax())]
        act = greedy(run.basis, run.iterates[index][None])
        final = roll_out(
            self.model,
            act,
            (FINAL_EPISODES, 1),
            self._final_horizon,
            self.stress,
            self._generator(3),
        )
        self.candidates.append(Candidate(run, index, final))
        if self.best is None or self.candidates[-1].beats(self.best):
            self.best = self.candidates[-1]

    def _generator(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, stream])
