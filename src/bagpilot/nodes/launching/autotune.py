"""The nodes of `autotune` on a robot."""

from pathlib import Path

from bagpilot.errors import BagpilotError
from bagpilot.learn.rounds.journal import Journal, default_budget
from bagpilot.nodes.launching.graph import NodeSpec, RobotClock, node
from bagpilot.nodes.runtime.parameters import (
    ArmingParameters,
    AutotuneParameters,
    BridgeParameters,
    ControllerParameters,
    LearnerNodeParameters,
    LearnerParameters,
    TaskParameters,
    Words,
)
from bagpilot.task.loading import load_task
from bagpilot.task.safety import check_for_robot


class AutotuneArguments(ArmingParameters, AutotuneParameters, RobotClock):
    """Explore, learn and try on a robot, until the verdict is good."""

    algorithm: str = LearnerParameters.model_fields["algorithm"]  # type: ignore[assignment]
    data: Words = LearnerParameters.model_fields["data"]  # type: ignore[assignment]


def autotuning(arguments: AutotuneArguments) -> list[NodeSpec]:
    if not arguments.out:
        raise BagpilotError("autotune needs a folder for its bags and policies: give out:=DIR")
    task = load_task(arguments.task, arguments.set)
    check_for_robot(task)
    journal = Journal.read(Path(arguments.out))
    # Only the bridge knows the time of homing, so it holds the budget too.
    left = (arguments.budget or default_budget(task)) - journal.robot_seconds
    if left <= 0:
        raise BagpilotError(f"{arguments.out} has spent its budget: give a larger one to go on")
    seconds = min(left, arguments.seconds or 1e9)
    seed = arguments.seed + journal.episodes  # a run that goes on explores anew
    return [
        node("bridge", BridgeParameters, arguments, learner=True, seconds=seconds)._replace(
            finishes=True
        ),
        node("watchdog", TaskParameters, arguments),
        node("controller", ControllerParameters, arguments, assigned=True, seed=seed),
        node("learner", LearnerNodeParameters, arguments, episodes=-1),
    ]
