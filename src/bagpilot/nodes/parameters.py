"""Each node's parameters, declared once: type, default and description."""

import shlex
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from bagpilot.task.settings.base import Model


def _words(given: Any) -> Any:
    return shlex.split(given) if isinstance(given, str) else given


# A list of strings, or one string of words as a shell would split them.
Words = Annotated[list[str], BeforeValidator(_words)]


class TaskParameters(Model):
    """What every node takes."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    task: str = Field(default="cartpole", description="A built-in task's name, or a task file.")
    set: Words = Field(default=[], description="key=value overrides of the task file.")
    seed: int = Field(default=0, ge=0, description="The same seed gives the same episodes.")


class SimulatorParameters(TaskParameters):
    mode: Literal["lockstep", "realtime"] = Field(
        default="lockstep",
        description="lockstep waits for each action; realtime applies stop where one is late.",
    )
    pace: bool = Field(
        default=False, description="In lockstep, run greedy episodes at the clock's pace."
    )
    gui: bool = Field(default=False, description="Show PyBullet's window.")
    episodes: int = Field(
        default=0, ge=0, description="Rest after this many episodes; 0 for never."
    )
    greedy_episodes: int = Field(default=0, ge=0, description="Rest after this many greedy ones.")
    learner: Literal["exploring", "required", "optional"] = Field(
        default="exploring",
        description="When to wait for a learner to listen: before exploring, always, or never.",
    )
    clock: bool = Field(
        default=True, description="Publish /clock. Only one node in a domain should."
    )


class LearnerParameters(TaskParameters):
    bag: str = Field(default="", description="A new folder to record in; by default <task>_<time>.")
    policy_out: str = Field(
        default="", description="The policy file to write; by default <bag>.npz."
    )
    episodes: int = Field(
        default=-1,
        ge=-1,
        description="Train after this many episodes; -1 for the task's explore.episodes, "
        "0 for only when the train service is called.",
    )
    rounds: int = Field(
        default=1, ge=1, description="How many times to record that many and train."
    )
    algorithm: str = Field(default="", description="The learner; by default the task's.")
    data: Words = Field(default=[], description="Earlier bags or logs to train on as well.")
    robots: Words = Field(
        default=[], description="Namespaces to record; by default the node's own."
    )


class ControllerParameters(TaskParameters):
    policy: str = Field(
        default="", description="A policy file. Without one, explore until one comes."
    )
    follow_learner: bool = Field(
        default=False,
        description="Take policies from the policy topic even though a file is given.",
    )
    epsilon: float = Field(
        default=0.0, ge=0, le=1, description="With a policy, the chance of exploring."
    )
    rounds: int = Field(
        default=0,
        ge=0,
        description="Stop exploring once a learner has sent this many; 0 for never.",
    )
