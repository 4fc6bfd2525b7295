"""Decides, from all that is recorded, what the robot does next."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bagpilot.assess.trials import FEWEST_TRIALS, find_trials
from bagpilot.assess.verdict import assess
from bagpilot.errors import BagpilotError
from bagpilot.files import PathLike
from bagpilot.learn.result import Result
from bagpilot.learn.rounds.journal import Journal, Round, default_budget
from bagpilot.learn.training import train
from bagpilot.parallel import Progress, silent
from bagpilot.policy.assignment import Assignment
from bagpilot.policy.base import Policy, load_policy
from bagpilot.samples.loading import load_samples
from bagpilot.samples.summary import summarise
from bagpilot.samples.transitions import Samples
from bagpilot.task.loading import learner_settings
from bagpilot.task.task import Task

# The first exploration is one episode long, within these numbers of steps.
_FIRST_STEPS = (60, 300)
# Training again waits for this much more data, which also bounds the number of rounds.
_GROWTH = 1.25
_FAILED_TRAININGS = 3  # scarce data can be refused; after these, more data will not help


class Rounds:
    """Call `next`, carry out its assignment into a bag from `new_bag`, `spend`, and repeat.

    The folder gets `policy_01.npz` and so on, and the best as `policy.npz`. A policy that is `poor`
    is never tried, and trials end at the first failure.
    """

    def __init__(
        self,
        task: Task,
        folder: PathLike,
        *,
        budget: float | None = None,
        most_rounds: int = 30,
        first_episodes: int | None = None,
        data: Sequence[PathLike] = (),
        algorithm: str | None = None,
        seed: int = 0,
        progress: Progress = silent,
    ) -> None:
        """With `first_episodes`, the task's own explorer begins, for so many."""
        self.task, self.folder = task, Path(folder)
        self.budget = default_budget(task) if budget is None else budget
        self._most_rounds, self._first_episodes = most_rounds, first_episodes
        self._algorithm, self._seed, self._progress = algorithm, seed, progress
        # Whatever would fail after the robot has done its work fails now.
        self._settings = learner_settings(task, algorithm)
        if task.outcome.reward is None and not task.spec.world:
            raise BagpilotError(f"task {task.name} needs 'track' or 'reward' to say what is wanted")
        journal = self.journal = Journal.read(self.folder)
        journal.data = list(
            dict.fromkeys([*journal.data, *(str(Path(d).absolute()) for d in data)])
        )
        if journal.data:
            load_samples(task, *journal.data)
        self.policy: Policy | None = None  # the newest
        if journal.rounds:
            self.policy = load_policy(self.folder / journal.rounds[-1].policy, task)
        self.trained: dict[str, Any] = {}  # what `train` said of it
        self._assigned: Assignment | None = None
        self._failures = 0

    def new_bag(self, elsewhere: PathLike | None = None) -> Path:
        """Where to record from now on: by default, in the folder."""
        name = f"bag_{len(self.journal.bags) + 1:02}"
        self.journal.bags.append(str(Path(elsewhere).absolute()) if elsewhere else name)
        self.journal.write(self.folder)
        return self.folder / self.journal.bags[-1]

    def spend(self, seconds: float, episodes: int = 0) -> None:
        self.journal.robot_seconds += seconds
        self.journal.episodes += episodes
        self.journal.write(self.folder)

    def samples(self, finished: Sequence[PathLike] | None = None) -> Samples | None:
        """All so far. Of a bag that is still being written, give the `finished` files."""
        bags = [self.folder / name for name in self.journal.bags]
        closed = bags if finished is None else bags[:-1]
        paths = [*self.journal.data, *filter(self._holds_motion, closed), *(finished or ())]
        return load_samples(self.task, *paths) if paths else None

    def _holds_motion(self, bag: Path) -> bool:
        """A run may have been ended before the robot moved."""
        return bool(
            bag.exists() and summarise(bag)["messages"] and summarise(bag, self.task)["transitions"]
        )

    def next(self, finished: Sequence[PathLike] | None = None) -> Assignment | None:
        """None at `good`, or when the budget or the rounds are spent. `try` means `policy`."""
        self._assigned = self._decide(self.samples(finished))
        self.journal.write(self.folder)
        return self._assigned

    def _decide(self, samples: Samples | None) -> Assignment | None:
        task, journal, count = self.task, self.journal, len(samples or ())
        if task.baseline and journal.baseline_return is None and self._room_for_an_episode():
            if not (samples and self._assigned and self._assigned.kind == "baseline"):
                return Assignment(kind="baseline", episodes=1)
            last = samples.episodes == samples.episodes[-1]
            journal.baseline_return = float(samples.rewards[last].sum())
            return self._explore(self._first_steps())
        latest = journal.rounds[-1] if journal.rounds else None
        if samples and latest and latest.trying and self._try_again(latest, samples):
            return Assignment(kind="try", episodes=1)
        best = journal.best
        if best and best.verdict == "good" and journal.beats_baseline(best):
            return None
        if len(journal.rounds) >= self._most_rounds:
            return None
        # Without a trial to learn from, it takes twice the data to make a difference.
        growth = _GROWTH if latest and latest.attempts else 2
        wanted = math.ceil(growth * latest.transitions) if latest else self._first_steps()
        explored = bool(self._assigned and self._assigned.exploring)
        if not (samples and (explored or count >= wanted)):
            return self._explore(wanted - count)
        if latest and count <= latest.transitions:
            return None  # exploring brought nothing, and would not the next time
        if not self._train(samples):
            return self._explore(count)
        self._assigned = None
        return self._decide(samples)

    def _first_steps(self) -> int:
        length = self.task.spec.explore.max_steps or self.task.max_steps
        return min(max(length, _FIRST_STEPS[0]), _FIRST_STEPS[1])

    def _steps_left(self) -> float:
        return (self.budget - self.journal.robot_seconds) / self.task.period + 1e-6

    def _room_for_an_episode(self) -> bool:
        return self._steps_left() >= self.task.max_steps

    def _explore(self, steps: int) -> Assignment | None:
        explore, left = self.task.spec.explore, int(min(self._steps_left(), 1e12))
        if left < 1:
            return None
        if self._first_episodes and not self.journal.rounds and explore.kind != "gentle":
            return Assignment(kind="explore", episodes=self._first_episodes, steps=left)
        if self.task.long_actions or explore.kind not in ("random", "gentle"):
            return Assignment(kind="explore", episodes=explore.episodes, steps=left)
        # A learner over a given basis has no model, and knows only the failures that it has seen.
        needs_failures = explore.kind == "random" and getattr(self._settings, "basis", None)
        return Assignment(kind="explore" if needs_failures else "gentle", steps=min(steps, left))

    def _train(self, samples: Samples) -> bool:
        try:
            result: Result = train(
                self.task, samples, self._algorithm, seed=self._seed, progress=self._progress
            )
        except BagpilotError:
            self._failures += 1
            if self._failures >= _FAILED_TRAININGS or self._steps_left() < 1:
                raise
            return False
        self.policy, self.trained = result.policy, result.summary()
        verdict: Any = result.policy.info.provenance["verdict"]
        latest = Round(
            policy=f"policy_{len(self.journal.rounds) + 1:02}.npz",
            transitions=len(samples),
            robot_seconds=round(self.journal.robot_seconds, 3),
            verdict=verdict,
            trying=verdict != "poor",
        )
        self.journal.rounds.append(latest)
        self._save(latest)
        return True

    def _try_again(self, latest: Round, samples: Samples) -> bool:
        """Count the policy's trials, and judge it once they are over."""
        assert self.policy is not None
        if latest.attempts:
            trials = find_trials(self.task, self.policy, samples)
            latest.trials, latest.successes = trials.counted, trials.succeeded
            since = samples[latest.transitions :]
            latest.mean_return = float(since.rewards.sum() / max(since.episode_count, 1))
        wanted = (
            latest.successes == latest.trials < FEWEST_TRIALS
            and latest.attempts < 2 * FEWEST_TRIALS
        )
        if wanted and self._room_for_an_episode():
            latest.attempts += 1
            return True
        if latest.attempts:
            assessment = assess(self.task, self.policy, samples)
            assessment.store(self.policy)
            verdict: Any = assessment.verdict
            latest.verdict = verdict
            self._save(latest)
        latest.trying = wanted  # a larger budget may let them go on
        return False

    def _save(self, latest: Round) -> None:
        assert self.policy is not None and self.journal.best is not None
        self.policy.save(self.folder / latest.policy)
        load_policy(self.folder / self.journal.best.policy).save(self.folder / "policy.npz")
        self.journal.write(self.folder)
