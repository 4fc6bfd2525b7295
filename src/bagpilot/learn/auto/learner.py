"""The learners that choose a policy by its episodes in a fitted model. `auto` tries every kind."""

from typing import NamedTuple

from bagpilot.errors import BagpilotError
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.gradient import policy_gradient
from bagpilot.learn.auto.search import Search
from bagpilot.learn.auto.selection import Candidate, Proposer, Selection
from bagpilot.learn.auto.swing_up.proposer import SWING_UP_STEPS, swing_up
from bagpilot.learn.auto.values import Values
from bagpilot.learn.result import Result
from bagpilot.model import fit_model
from bagpilot.parallel import Progress
from bagpilot.policy.base import PolicyInfo
from bagpilot.samples.transitions import Samples
from bagpilot.task.settings.families import LearnerSettings
from bagpilot.task.settings.learners import FqiSettings, LspiSettings
from bagpilot.task.task import Task
from bagpilot.threads import serial_blas


class Stage(NamedTuple):
    """A proposer and its budget. Unless `always`, it is skipped once the selection is settled."""

    propose: Proposer
    steps: int
    always: bool = False


def stages(settings: LearnerSettings) -> list[Stage]:
    """The cheap and the smooth come first."""
    search, steps = Search(), constants.VALUE_STEPS
    guess = Stage(search.guess, constants.FIRST_DESIGN_STEPS)
    if isinstance(settings, LspiSettings | FqiSettings):
        values = Values(settings)
        near_goal = [Stage(values.near_goal, steps, True)] * isinstance(settings, LspiSettings)
        # Each round on the model learns where the best policy of those before it goes.
        return [Stage(values.on_recording, 0), *near_goal, *[Stage(values.on_model, steps)] * 3]
    if settings.algorithm == "search":
        return [guess, Stage(search.tune, constants.ALONE * constants.TUNING_STEPS, True)]
    if settings.algorithm == "gradient":
        sampled = Stage(policy_gradient, constants.ALONE * constants.GRADIENT_STEPS)
        return [Stage(swing_up, constants.ALONE * SWING_UP_STEPS), sampled, sampled]
    return [
        Stage(swing_up, SWING_UP_STEPS),
        guess,
        Stage(search.tune, constants.TUNING_STEPS, True),
        Stage(Values(LspiSettings(algorithm="lspi", mirror=settings.mirror)).on_recording, 0),
        Stage(Values(FqiSettings(algorithm="fqi")).on_model, steps),
        Stage(policy_gradient, constants.GRADIENT_STEPS),
    ]


def learn(
    task: Task, samples: Samples, settings: LearnerSettings, seed: int, progress: Progress
) -> Result:
    """Fit a model, and choose among what the algorithm's proposers enter."""
    with serial_blas():
        progress("fitting a model", 0, 1)
        model = fit_model(task, samples, settings.mirror, seed)
        info = PolicyInfo.of(task, samples, settings.algorithm, settings.mirror)
        selection = Selection(model, info, seed, progress)
        for stage in stages(settings):
            if not selection.concluded and (stage.always or not selection.settled):
                stage.propose(selection, stage.steps)
    if (best := selection.best) is None:
        raise BagpilotError("no run gave a usable policy: check learner.basis, or leave it out")
    winner = best.proposal
    winner.policy.note(scores="preferences" if winner.condition is None else "values")
    details = {
        "candidates": [candidate.summary() for candidate in selection.candidates],
        "winner": winner.name,
        "why": _why(selection, best),
    }
    changes = list(winner.changes)
    result = Result(
        winner.policy, len(changes) or 1, winner.stopped, winner.condition, changes, details
    )
    result.model, observed = model, task.inputs_of(task.observation_names)
    result.warnings += [
        f"the policy cannot follow the set point '{name}', which it does not see: observe it"
        for name in task.set_points
        if name in task.inputs_of(task.outcome.reads) and name not in observed
    ]
    return result


def _why(selection: Selection, best: Candidate) -> str:
    text = (
        f"it scored {best.score:.2f} over {constants.FINAL_EPISODES} episodes in harsh models, "
        f"with {best.success:.0%} success"
    )
    if others := [other.score for other in selection.candidates if other is not best]:
        text += f"; the best of the rest scored {max(others):.2f}"
        text += ", a tie, which goes to the simpler" * (max(others) >= best.score)
    return text
