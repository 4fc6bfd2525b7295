"""Which nodes run together. The launch files and the command line both start these."""

import secrets
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pydantic import Field

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime.parameters import (
    ArmingParameters,
    BridgeParameters,
    ControllerParameters,
    DeployParameters,
    Imperfections,
    LearnerParameters,
    SimulatorParameters,
    StandInParameters,
    TaskParameters,
    Words,
)
from bagpilot.policy.base import load_policy
from bagpilot.task.loading import load_task
from bagpilot.task.safety import check_for_robot

STEP_BUDGET = 10_000


class NodeSpec(NamedTuple):
    """`executable` is a name in `nodes/main.py`."""

    executable: str
    parameters: Mapping[str, Any]
    namespace: str | None = None  # by default, the graph's
    finishes: bool = False  # the graph is done when all such nodes have ended by themselves


def node(
    executable: str, model: type[TaskParameters], arguments: TaskParameters, **own: Any
) -> NodeSpec:
    """A node that takes those of the graph's arguments that it knows, then `own`."""
    values = {name: value for name, value in arguments if name in model.model_fields} | own
    # ROS cannot tell the type of an empty list, and that is the default anyway.
    return NodeSpec(executable, {name: value for name, value in values.items() if value != []})


class LoopArguments(LearnerParameters, SimulatorParameters):
    """Explore, learn, then control."""

    mode: Literal["lockstep", "realtime"] = Field(
        default="lockstep", description="lockstep waits for each action; realtime does not."
    )
    pace: bool = Field(
        default=True, description=SimulatorParameters.model_fields["pace"].description
    )
    epsilon: float = Field(
        default=0.2, ge=0, le=1, description="The chance of exploring in later rounds."
    )


def learning_loop(arguments: LoopArguments) -> list[NodeSpec]:
    return [
        node("simulator", SimulatorParameters, arguments, episodes=0, learner="required"),
        node("learner", LearnerParameters, arguments),
        node("controller", ControllerParameters, arguments),
    ]


class SimArguments(ControllerParameters, SimulatorParameters, Imperfections):
    """Run a policy, or explore; and record, if asked. Or stand in for a robot."""

    pace: bool = LoopArguments.model_fields["pace"]  # type: ignore[assignment]
    bag: str = Field(
        default="", description="A new folder to record in; by default nothing is recorded."
    )


def simulation(arguments: SimArguments) -> list[NodeSpec]:
    if arguments.mode == "standin":
        if arguments.policy or arguments.bag:
            raise BagpilotError("a stand-in is only the robot: run `deploy` or `record` beside it")
        return [node("simulator", StandInParameters, arguments)]
    for name in Imperfections.model_fields:
        if getattr(arguments, name):
            raise BagpilotError(f"{name} needs mode:=standin; otherwise see the task's 'world'")
    learner = "required" if arguments.bag else "optional"
    return [
        node("simulator", SimulatorParameters, arguments, learner=learner),
        node("controller", ControllerParameters, arguments),
        *(
            [node("learner", LearnerParameters, arguments, episodes=0, rounds=1)]
            if arguments.bag
            else []
        ),
    ]


def deployment(arguments: DeployParameters) -> list[NodeSpec]:
    if not arguments.policy:  # a controller without one would explore
        raise BagpilotError("deploying needs a policy: give policy:=FILE")
    task = load_task(arguments.task, arguments.set)
    check_for_robot(task)
    load_policy(arguments.policy, task)
    return [
        node("bridge", BridgeParameters, arguments)._replace(finishes=True),
        *([] if arguments.shadow else [node("watchdog", TaskParameters, arguments)]),
        node("controller", ControllerParameters, arguments),
    ]


class RecordArguments(ArmingParameters):
    """Explore on one robot or several, within a budget for each."""

    seed: int = Field(
        default=-1, ge=-1, description="-1 for a new one, so that no two recordings explore alike."
    )
    bag: str = LearnerParameters.model_fields["bag"]  # type: ignore[assignment]
    episodes: int = Field(
        default=0, ge=0, description="How many on each robot; 0 for the task's explore.episodes."
    )
    steps: int = Field(default=STEP_BUDGET, ge=1, description="The most steps on each robot.")
    policy: str = Field(default="", description="Mostly follow this policy.")
    epsilon: float = Field(
        default=0.2, ge=0, le=1, description="With a policy, the chance of exploring."
    )
    robots: Words = LearnerParameters.model_fields["robots"]  # type: ignore[assignment]


def recording(arguments: RecordArguments) -> list[NodeSpec]:
    task = load_task(arguments.task, arguments.set)
    check_for_robot(task)
    if arguments.policy:
        load_policy(arguments.policy, task)
    robots = [f"/{name.strip('/')}" for name in arguments.robots]
    if len(set(robots)) < len(robots):
        raise BagpilotError("a robot's namespace is given twice")
    if len(robots) > 1 and str(task.spec.command.topic).startswith("/"):
        raise BagpilotError("command.topic: several robots need a relative name, without the /")
    if arguments.seed < 0:
        arguments = arguments.model_copy(update={"seed": secrets.randbits(31)})
    episodes = arguments.episodes or task.spec.explore.episodes
    bridge = node("bridge", BridgeParameters, arguments, episodes=episodes, policy="", learner=True)
    places: list[str | None] = [*robots] or [None]
    return [
        *(bridge._replace(namespace=place, finishes=True) for place in places),
        *(node("watchdog", TaskParameters, arguments)._replace(namespace=p) for p in places),
        *(
            node("controller", ControllerParameters, arguments, seed=seed)._replace(namespace=place)
            for seed, place in enumerate(places, arguments.seed)
        ),
        node("learner", LearnerParameters, arguments, episodes=0),
    ]
