"""Each node's parameters, declared once: type, default and description."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from bagpilot.errors import BagpilotError
from bagpilot.nodes import SETTLE_SECONDS
from bagpilot.task.settings.base import Model

if TYPE_CHECKING:
    from bagpilot.policy.base import Policy
    from bagpilot.task.task import Task

POOR = (
    "the verdict on this policy is 'poor', so it is expected to fail. To run it all the same, give "
    "--anyway (anyway:=true)"
)


def is_poor(policy: "Policy") -> bool:
    """The first release kept its verdict among the learner's results."""
    facts = policy.info.provenance
    earlier = result.get("verdict") if isinstance(result := facts.get("result"), dict) else None
    return facts.get("verdict", earlier) == "poor"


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
    mode: Literal["lockstep", "realtime", "standin"] = Field(
        default="lockstep",
        description="lockstep waits for each action; realtime applies stop where one is late; "
        "standin has only a robot's own topics, for the bridge.",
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


class ArmingParameters(TaskParameters):
    """What the bridge takes, whether it records or deploys."""

    arm: bool = Field(
        default=False, description="Arm once, when all is connected. THE ROBOT WILL MOVE."
    )
    settle: float = Field(
        default=SETTLE_SECONDS,
        ge=0,
        description="Seconds that bridge and watchdog run before arming, for DDS to find everyone.",
    )
    episodes: int = Field(default=0, ge=0, description="End after this many episodes; 0 for never.")
    steps: int = Field(default=0, ge=0, description="End after this many steps; 0 for never.")
    seconds: float = Field(
        default=0.0, ge=0, description="End after this much motion, homing included; 0 for never."
    )
    viewers: Words = Field(
        default=[], description="Nodes that only watch the command, beside the usual tools."
    )


class DeployParameters(ArmingParameters):
    policy: str = Field(default="", description="The policy file.")
    shadow: bool = Field(
        default=False, description="Command nothing, and report what would have been done."
    )
    out_of_range: Literal["start", "report", "stop"] = Field(
        default="report",
        description="Outside the range of the policy's training data: report, and begin no "
        "episode; stop the robot too; or start there all the same.",
    )
    anyway: bool = Field(default=False, description="Arm although the verdict is poor.")

    def check_verdict(self, policy: "Policy") -> None:
        if is_poor(policy) and not (self.anyway or self.shadow):
            raise BagpilotError(f"{self.policy}: {POOR}")


class BridgeParameters(DeployParameters):
    learner: bool = Field(default=False, description="Move only while a learner is recording.")

    @property
    def deploying(self) -> bool:
        """Otherwise it gathers data, in whole episodes, of whatever the controller does."""
        return bool(self.policy) or not self.learner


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
        default=0,
        ge=0,
        description="Try the policy and learn again, until it is good or has been learned this "
        "many times; 0 for the task's explore.rounds.",
    )
    algorithm: str = Field(default="", description="The learner; by default the task's.")
    data: Words = Field(default=[], description="Earlier bags or logs to train on as well.")
    robots: Words = Field(
        default=[], description="Namespaces to record; by default the node's own."
    )

    def most_rounds(self, task: "Task") -> int:
        return 1 if self.episodes == 0 else self.rounds or task.spec.explore.rounds


class AutotuneParameters(Model):
    out: str = Field(
        default="", description="autotune's folder: a new one, or that of a run to go on with."
    )
    budget: float = Field(
        default=0.0, ge=0, description="autotune's seconds of motion; 0 for 20 episodes."
    )


class LearnerNodeParameters(LearnerParameters, AutotuneParameters):
    """With `out`, it runs autotune, and ends with it."""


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
    assigned: bool = Field(default=False, description="Do nothing until a learner assigns it.")
