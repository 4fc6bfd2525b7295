"""A policy's trials: the recorded episodes that it drove, and how each ended."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.assess.precision import read_signals, rounding
from bagpilot.assess.recognition import Drive, drives
from bagpilot.policy.base import Policy
from bagpilot.samples.transitions import Samples
from bagpilot.task.expressions import wrap
from bagpilot.task.outcome import share_on_track
from bagpilot.task.task import Task

FEWEST_TRIALS = 5
GOOD_SHARE = 0.9

SUCCEEDED, FAILED = "succeeded", "failed"
STOPPED = "stopped"  # early, for a cause that is not recorded: it may have been failing
UNFINISHED = "unfinished"  # cut while all was well, so it tells nothing

_SHORT = 0.01  # of max_steps: a log lacks its last state, and a robot misses ticks
_MISSING = 0.1  # of its steps, beyond which a success is not believed
_FORESEEN_STEPS = 3  # a stop often comes before the state that called for it is recorded
_MARGIN = 0.25  # of the range that successful trials cover, or a trial's earlier steps
_EARLIER = 2 / 3  # of its steps: so that a steady drift passes the margin
_SHOWS_CALM = 30  # steps


@dataclass(frozen=True)
class Trial:
    rows: Ints  # of the samples
    steps: int
    outcome: str
    cause: str = ""  # where it did not succeed
    calm: bool = False  # it was cut while on course to succeed


@dataclass(frozen=True)
class Trials:
    each: list[Trial]

    def count(self, *outcomes: str) -> int:
        return sum(trial.outcome in outcomes for trial in self.each)

    @property
    def whole(self) -> int:
        return self.count(SUCCEEDED, FAILED)

    @property
    def succeeded(self) -> int:
        return self.count(SUCCEEDED)

    @property
    def counted(self) -> int:
        return self.count(SUCCEEDED, FAILED, STOPPED)

    @property
    def least_share(self) -> float:
        """The true share of successes is above this, with 95% confidence (Clopper and Pearson)."""
        failures = self.counted - self.succeeded
        return float(betaincinv(self.succeeded, failures + 1, 0.05)) if self.succeeded else 0.0

    def summary(self) -> dict[str, int]:
        return {name: self.count(name) for name in (SUCCEEDED, FAILED, STOPPED, UNFINISHED)}

    def causes(self, outcome: str) -> str:
        counts = Counter(trial.cause for trial in self.each if trial.outcome == outcome)
        return "; ".join(f"{count} {cause}" for cause, count in counts.most_common())


def find_trials(task: Task, policy: Policy, samples: Samples) -> Trials:
    """Recognise the policy's episodes by replay, and judge them by the task. Fits no model."""
    samples = samples.for_task(task)
    found = list(drives(task, policy, samples)) if len(samples) else []
    trials = [_judged(task, samples[drive.rows], drive) for drive in found]
    return Trials(_excused(samples, found, trials))


def untried_set_points(task: Task, samples: Samples, trials: Trials) -> list[str]:
    """Words on each set point of which the trials tried under half the range."""
    rows = np.concatenate([trial.rows for trial in trials.each])
    read, told = read_signals(task, samples[rows]), []
    for name in [name for name in task.set_points if name in read]:
        if np.ptp(read[name]) < np.ptp(task.set_points[name].set_point or ()) / 2:
            low, high = read[name].min(), read[name].max()
            told.append(f"Its trials tried {name} only from {low:.3g} to {high:.3g}.")
    return told


def beyond_limits(task: Task, signals: Mapping[str, Floats]) -> dict[str, Bools]:
    """For each of the task's `limits` that the signals hold, where it is passed."""
    return {
        name: (signals[name] < low) | (signals[name] > high)
        for name, (low, high) in task.spec.limits.items()
        if name in signals
    }


def signal_columns(task: Task, samples: Samples) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """`Samples.columns`, with a value in every row for constants too."""
    left, reached = (
        {name: np.broadcast_to(column, len(samples)) for name, column in side.items()}
        for side in samples.columns(task)
    )
    return left, reached


def _judged(task: Task, episode: Samples, drive: Drive) -> Trial:
    numbers = episode.steps - episode.steps[0] + 1
    steps, ended = int(numbers[-1]), bool(episode.terminated[-1])
    left, reached = signal_columns(task, episode)

    def trial(outcome: str, cause: str = "") -> Trial:
        return Trial(drive.rows, steps, outcome, cause)

    expressions = filter(None, (task.outcome.success, *task.outcome.errors.values()))
    read = {name for each in expressions for name in each.names | each.previous_names}
    if lacking := sorted((read & task.signals.keys()) - reached.keys()):
        return trial(UNFINISHED, f"cannot be judged without {', '.join(lacking)}")
    world = task.spec.world
    own_limit = bool(world and world.kind == "gym" and episode.truncated[-1])
    whole = ended or own_limit or steps >= (1 - _SHORT) * task.max_steps - 1
    # Rounding may have put the state that ended the episode on the threshold itself.
    if not whole and _ends(task, left, unrounded := _carried_on(task, left, reached, None)):
        whole, ended, reached = True, True, unrounded
    # On a robot the bridge stops there, so what a simulator shows afterwards does not count.
    states = {name: reached[name][: -1 if ended else None] for name in reached}
    if not whole:
        foreseen = _carried_on(task, left, reached, _FORESEEN_STEPS)
        states = {name: np.append(states[name], foreseen[name][-1]) for name in states}
    for name, beyond in beyond_limits(task, states).items():
        if beyond.any():
            return trial(FAILED, f"reached the limit of {name}")
    if not whole:
        # A failure may be foreseen, but a success must be seen.
        rows = np.arange(len(episode))
        if _ends(task, left, foreseen) and _failure(task, left, foreseen, rows, True):
            return trial(FAILED, "cut just before `terminated`")
        cause = "taken over by other commands" if drive.taken_over else "cut short"
        calm = _steady(task, episode) and not _failure(task, left, reached, rows, False)
        return Trial(drive.rows, steps, STOPPED, cause, calm)

    # A run that goes on past max_steps is still one trial, from one start. Each further stretch
    # of that length is judged as an episode, and so is the last one if it ends the run.
    stretches = (numbers - 1) // task.max_steps
    judged = np.unique(stretches)[: None if ended else max(steps // task.max_steps, 1)]
    causes = [
        _failure(task, left, reached, np.flatnonzero(stretches == at), ended and at == judged[-1])
        for at in judged
    ]
    if causes[0] or np.mean([not cause for cause in causes]) < GOOD_SHARE:
        return trial(FAILED, causes[0] or f"{next(filter(None, causes))} after max_steps")
    if len(episode) < (1 - _MISSING) * steps - 1:
        return trial(UNFINISHED, "with too many steps missing")
    if (episode.commands == task.rest).all():
        return trial(UNFINISHED, "in which the robot was never moved")
    return trial(SUCCEEDED)


def _steady(task: Task, episode: Samples) -> bool:
    """Whether its last steps stay about where the earlier ones were."""
    own = [name not in task.set_points for name in task.observation_names]
    states, cut = episode.next_observations[:, own], int(_EARLIER * len(episode))
    if len(episode) < _SHOWS_CALM:
        return False
    low, high = _usual(states[:cut])
    return bool(((low <= states[cut:]) & (states[cut:] <= high)).all())


def _usual(states: Floats) -> tuple[Floats, Floats]:
    margin = _MARGIN * np.ptp(states, axis=0)
    return states.min(axis=0) - margin, states.max(axis=0) + margin


def _carried_on(
    task: Task, left: Mapping[str, Floats], reached: Mapping[str, Floats], steps: int | None
) -> dict[str, Floats]:
    """With the last state moved on for some steps, or else as far as its rounding allows."""
    moved = {name: column.astype(float) for name, column in reached.items()}
    for name in moved.keys() & left.keys() & task.signals.keys() - task.set_points.keys():
        column, shortest = moved[name], wrap if name in task.wrapped else np.asarray
        move = shortest(column[-1] - left[name][-1])
        if np.isfinite(column).all():
            slack = rounding(column, np.ptp(column))[-1] / 2
            column[-1] = shortest(column[-1] + (steps * move if steps else slack * np.sign(move)))
    return moved


def _ends(task: Task, left: Mapping[str, Floats], reached: Mapping[str, Floats]) -> bool:
    """Whether the last step meets the task's `terminated`."""
    before, last = ({name: c[-1:] for name, c in side.items()} for side in (left, reached))
    ended = task.outcome.of_steps(before, last, 1)[1]
    return ended is not None and bool(ended[0])


def _failure(
    task: Task, left: Mapping[str, Floats], reached: Mapping[str, Floats], rows: Ints, ended: bool
) -> str:
    """Why these rows are no successful episode; nothing, if they are."""
    outcome, terminated = task.outcome, np.array([ended], float)
    left, reached = ({name: c[rows] for name, c in side.items()} for side in (left, reached))
    errors = outcome.tracking_errors(left, reached, len(rows))
    on_track = share_on_track(errors, outcome.tolerances)
    before, last = ({name: c[-1:] for name, c in side.items()} for side in (left, reached))
    step = np.array([len(rows) if terminated else task.max_steps], float)
    last |= {"terminated": terminated, "truncated": 1 - terminated, "step": step}
    if outcome.succeeded(before, last, on_track[None])[0]:
        return ""
    if terminated:
        return "ended by `terminated`"
    if outcome.success:
        return "did not meet `success`"
    off = [name for name, share in zip(outcome.errors, on_track, strict=True) if share < 0.5]
    return f"did not keep {', '.join(off)} within tolerance"


def _excused(samples: Samples, found: list[Drive], trials: list[Trial]) -> list[Trial]:
    """A cut does not count against the policy if it has a plain cause, and all looked well."""
    successes = [trial for trial in trials if trial.outcome == SUCCEEDED]
    if successes:
        states = samples.next_observations[np.concatenate([trial.rows for trial in successes])]
        low, high = _usual(states)
        longest = max(trial.steps for trial in successes)

    def looks_well(trial: Trial) -> bool:
        last = samples.next_observations[trial.rows[-1]]
        return not successes or (trial.steps < longest and ((low <= last) & (last <= high)).all())

    lengths = Counter(trial.steps for trial in trials if trial.outcome == STOPPED)
    with_success = {samples.origins[trial.rows[0]] for trial in successes}
    result = []
    for drive, trial in zip(found, trials, strict=True):
        cause = ""
        if trial.outcome == STOPPED and not drive.taken_over and looks_well(trial):
            if lengths[trial.steps] > max(1, lengths.total() / 2):
                cause = "cut by a time limit below max_steps"
            elif drive.last and (trial.calm or samples.origins[trial.rows[0]] in with_success):
                cause = "cut by the end of its recording"
        result.append(replace(trial, outcome=UNFINISHED, cause=cause) if cause else trial)
    return result
