"""Candidates meet in rollouts: the same episodes, in the same harsh models, for all."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.model.arrays import Array
from bagpilot.learn.model.fleet import HARSH
from bagpilot.learn.model.rollouts import Act, Rollouts, roll_out
from bagpilot.learn.model.twin import Twin
from bagpilot.parallel import Progress
from bagpilot.policy.bases import Basis

HEAT_EPISODES = 24
FINAL_EPISODES = 128
FINAL_SECONDS = 0.35
LATENCY = 0.03  # seconds


def greedy(basis: Basis, weights: Floats) -> Act:
    """The greedy policies of `weights`, which is (policies, actions, features)."""
    by_feature = np.ascontiguousarray(weights.transpose(0, 2, 1))

    def act(observations: Array, policies: Array) -> Array:
        count, episodes, _ = observations.shape
        rows = observations.transpose(0, 2, 1).reshape(count, -1).T.astype(float)
        features = np.ascontiguousarray(basis(rows)).reshape(len(policies), episodes, -1)
        actions: Array = (features @ by_feature[policies]).argmax(axis=2).T
        return actions

    return act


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


class Contest:
    """Keeps each learner's best candidate, and the best of those."""

    def __init__(self, twin: Twin, seed: int, progress: Progress) -> None:
        self.twin, self.progress, self._seed = twin, progress, seed
        self.rng = np.random.default_rng([seed, 1])
        self.candidates: list[Candidate] = []
        self.best: Candidate | None = None
        # A simulator's recording shows no latency, but every robot has some: leave room for it.
        prompt = twin.aim.can_fail and twin.dynamics.delay * twin.task.period < LATENCY / 2
        self.stress = replace(HARSH, lateness=prompt * min(LATENCY / twin.task.period, 0.6))
        # Long enough to tell candidates apart; only the best of each learner runs a whole episode.
        episode = len(twin.recording) / twin.recording.starts.shape[1]
        wanted = 12 * episode if twin.aim.only_to_last else 150 * twin.steps_to_move(0.15)
        self.short_horizon = int(
            min(twin.horizon, max(wanted, 300 if twin.aim.only_to_last else 500), 1200)
        )
        affordable = int(FINAL_SECONDS / twin.step_cost(FINAL_EPISODES))
        self._final_horizon = min(twin.horizon, max(self.short_horizon, affordable))

    @property
    def settled(self) -> bool:
        """Whether the task asks only to last, and the best candidate does."""
        return self.twin.aim.only_to_last and self.best is not None and self.best.success > 0.99

    @property
    def visited(self) -> Array:
        """States that the best candidate passes through; before there is one, the recorded."""
        return self.best.rollouts.visited if self.best else self.twin.recording.states

    def heat(
        self,
        basis: Basis,
        weights: Floats,
        episodes: int,
        rng: np.random.Generator,
        noise: float = 1,
    ) -> Rollouts:
        """Several policies through short episodes, with `noise` times the contest's own."""
        stress = replace(self.stress, noise=noise * self.stress.noise)
        act, shape = greedy(basis, weights), (episodes, len(weights))
        return roll_out(self.twin, act, shape, self.short_horizon, stress, rng)

    def enter(self, runs: list[Run], most: int = 12, noise: float = 1) -> None:
        """Hold a heat among up to `most` iterates of each run, and send its winner to the final."""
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
                heat = self.heat(basis, weights, HEAT_EPISODES, self._luck(2), noise)
                scores[places] = heat.fitness.mean(axis=0)
        if not entrants:
            return
        run, index = entrants[int(scores.argmax())]
        act = greedy(run.basis, run.iterates[index][None])
        final = roll_out(
            self.twin, act, (FINAL_EPISODES, 1), self._final_horizon, self.stress, self._luck(3)
        )
        self.candidates.append(Candidate(run, index, final))
        if self.best is None or self.candidates[-1].beats(self.best):
            self.best = self.candidates[-1]

    def _luck(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, stream])
