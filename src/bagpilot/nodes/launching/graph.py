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
    LearnerParameters,
    SimulatorParameters,
    TaskParameters,
    Words,
)
from bagpilot.nodes.stand_in.parameters import Imperfections, StandInParameters
from bagpilot.policy.base import load_policy
from bagpilot.task.loading import load_task
from bagpilot.task.messages.commands import Commands
from bagpilot.task.safety import check_for_robot
from bagpilot.task.settings.base import Model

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
    known = {*model.model_fields, "use_sim_time"}
    values = {name: value for name, value in arguments if name in known} | own
    # ROS cannot tell the type of an empty list, and that is the default anyway.
    return NodeSpec(executable, {name: value for name, value in values.items() if value != []})


def _checked(nodes: list[NodeSpec], arguments: TaskParameters, why: str) -> list[NodeSpec]:
    """Refuse an argument that was changed, and that no node gets."""
    for name, value in arguments:
        changed = value != type(arguments).model_fields[name].default
        if changed and all(spec.parameters.get(name) != value for spec in nodes):
            raise BagpilotError(f"{name} would have no effect {why}")
    return nodes


class RobotClock(Model):
    use_sim_time: bool = Field(
        default=False, description="The robot is simulated: keep the period by /clock."
    )


class SimulatorClock(Model):
    use_sim_time: bool = Field(default=True, description="Let the other nodes follow /clock.")


def _simulated(
    arguments: "LoopArguments | SimArguments",
    simulator: Mapping[str, Any],
    controller: Mapping[str, Any],
    learner: Mapping[str, Any] | None,
) -> list[NodeSpec]:
    """The three nodes, each with these parameters of its own."""
    follow = {"use_sim_time": arguments.use_sim_time and arguments.clock}
    waits = "optional" if learner is None else "required"
    nodes = [
        node(
            "simulator",
            SimulatorParameters,
            arguments,
            **{"learner": waits, "use_sim_time": False, **simulator},
        )
    ]
    if learner is not None:
        nodes.append(node("learner", LearnerParameters, arguments, **follow, **learner))
    return [*nodes, node("controller", ControllerParameters, arguments, **follow, **controller)]


class LoopArguments(LearnerParameters, SimulatorParameters, SimulatorClock):
    """Explore, learn, then control."""

    mode: Literal["lockstep", "realtime"] = Field(
        default="lockstep", description="lockstep waits for each action; realtime does not."
    )
    pace: bool = Field(
        default=True, description=SimulatorParameters.model_fields["pace"].description
    )
    epsilon: float = Field(
        default=0.2, ge=0, le=1, description="With follow_learner, the chance of exploring."
    )
    policy: str = Field(default="", description="Run this policy, and learn nothing.")
    follow_learner: bool = Field(
        default=False, description="With a policy, explore around it and learn a new one."
    )


def learning_loop(arguments: LoopArguments) -> list[NodeSpec]:
    if arguments.robots:
        raise BagpilotError("robots is for record.launch.py: here the simulator is the one robot")
    if arguments.policy and not arguments.follow_learner:
        kept = {name: value for name, value in arguments if name in SimArguments.model_fields}
        for name in ("epsilon", "episodes", "rounds"):  # the loop's defaults are for learning
            if kept[name] == LoopArguments.model_fields[name].default:
                del kept[name]
        nodes = simulation(SimArguments.model_validate(kept))
        return _checked(nodes, arguments, "with a policy, unless follow_learner:=true")
    if arguments.epsilon != LoopArguments().epsilon and not arguments.policy:
        raise BagpilotError(
            "epsilon needs a policy to explore around: rounds explore by themselves"
        )
    assigned = arguments.most_rounds(load_task(arguments.task, arguments.set)) > 1
    if arguments.policy and arguments.rounds > 1:
        raise BagpilotError("rounds begin from recordings (data:=), not from a policy")
    learner = {"rounds": 1} if arguments.policy else {}
    controller = {"assigned": assigned and not arguments.policy, "rounds": 1}
    nodes = _simulated(arguments, {"episodes": 0}, controller, learner)
    return _checked(nodes, arguments, "while a learner records")


class SimArguments(ControllerParameters, SimulatorParameters, Imperfections, SimulatorClock):
    """Run a policy, or explore; and record, if asked. Or stand in for a robot."""

    pace: bool = LoopArguments.model_fields["pace"]  # type: ignore[assignment]
    bag: str = Field(
        default="", description="A new folder to record in; by default nothing is recorded."
    )


def simulation(arguments: SimArguments) -> list[NodeSpec]:
    if arguments.mode == "standin":
        nodes = [node("simulator", StandInParameters, arguments, use_sim_time=False)]
        why = "on a stand-in, which is only the robot: run `deploy` or `record` beside it"
        return _checked(nodes, arguments, why)
    for name, field in Imperfections.model_fields.items():
        if getattr(arguments, name) != field.default:
            raise BagpilotError(f"{name} needs mode:=standin; otherwise see the task's 'world'")
    given = {"learner": arguments.learner} if arguments.learner != SimArguments().learner else {}
    learner = {"episodes": 0, "rounds": 1} if arguments.bag else None
    return _simulated(arguments, given, {}, learner)


class DeployArguments(DeployParameters, RobotClock):
    """Run a policy on a robot."""

    bag: str = SimArguments.model_fields["bag"]  # type: ignore[assignment]


def deployment(arguments: DeployArguments) -> list[NodeSpec]:
    if not arguments.policy:  # a controller without one would explore
        raise BagpilotError("deploying needs a policy: give policy:=FILE")
    task = load_task(arguments.task, arguments.set)
    check_for_robot(task)
    arguments.check_verdict(load_policy(arguments.policy, task))
    bridge = node("bridge", BridgeParameters, arguments, learner=bool(arguments.bag))
    return [
        bridge._replace(finishes=True),
        *([] if arguments.shadow else [node("watchdog", TaskParameters, arguments)]),
        node("controller", ControllerParameters, arguments),
        *([node("learner", LearnerParameters, arguments, episodes=0)] if arguments.bag else []),
    ]


class RecordArguments(ArmingParameters, RobotClock):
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
    elif arguments.epsilon != RecordArguments().epsilon:
        raise BagpilotError("epsilon needs a policy: without one, every action explores")
    robots = [f"/{name.strip('/')}" for name in arguments.robots]
    if len(set(robots)) < len(robots):
        raise BagpilotError("a robot's namespace is given twice")
    if len(robots) > 1 and any(output.topic[0] == "/" for output in Commands(task).outputs):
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
