"""Which nodes run together. The launch files and the command line both start these."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import Field

from bagpilot.nodes.parameters import (
    ControllerParameters,
    LearnerParameters,
    SimulatorParameters,
    TaskParameters,
)


class NodeSpec(NamedTuple):
    """`executable` is a name in `nodes/main.py`."""

    executable: str
    parameters: Mapping[str, Any]


def node(
    executable: str, model: type[TaskParameters], arguments: TaskParameters, **own: Any
) -> NodeSpec:
    """A node that takes those of the graph's arguments that it knows, then `own`."""
    values = {name: value for name, value in arguments if name in model.model_fields} | own
    # ROS cannot tell the type of an empty list, and that is the default anyway.
    return NodeSpec(executable, {name: value for name, value in values.items() if value != []})


class LoopArguments(LearnerParameters, SimulatorParameters):
    """Explore, learn, then control."""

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


class SimArguments(ControllerParameters, SimulatorParameters):
    """Run a policy, or explore; and record, if asked."""

    pace: bool = LoopArguments.model_fields["pace"]  # type: ignore[assignment]
    bag: str = Field(
        default="", description="A new folder to record in; by default nothing is recorded."
    )


def simulation(arguments: SimArguments) -> list[NodeSpec]:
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
