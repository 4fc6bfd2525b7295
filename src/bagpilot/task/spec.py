"""The keys of a task file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from bagpilot.task.settings.base import (
    Count,
    Formula,
    Model,
    Names,
    NonNegative,
    Numbers,
    Positive,
    Range,
    listed,
)
from bagpilot.task.settings.command import CommandSpec
from bagpilot.task.settings.families import (
    BehaviourSettings,
    ExplorerSettings,
    LearnerSettings,
    WorldSettings,
)
from bagpilot.task.settings.log import LogSpec
from bagpilot.task.settings.signals import SignalSpecs

MAX_ACTIONS = 256

Formulas = Annotated[list[Formula], BeforeValidator(listed)]


class MirrorSpec(Model):
    """A symmetry: negate these observations, swap these actions, and the reward stays.

    Both may also name the values of a real-valued command.
    """

    negate: Names = []
    swap: list[tuple[str, str]] = []


class TrackSpec(Model):
    """What a signal should follow, and how closely, in its own unit."""

    to: Formula = "0"
    within: Positive


class TaskSpec(Model):
    """A task file, with `extends` and `--set` already applied."""

    format: Literal[1] = 1
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=100)]
    description: str = ""
    period: Annotated[float, Field(ge=1e-4, le=3600)]
    signals: SignalSpecs = {}
    observation: Annotated[SignalSpecs, Field(min_length=1)]
    command: CommandSpec = CommandSpec()
    # Without these the command is real-valued, within `command.range`.
    actions: Annotated[dict[str, Numbers], Field(min_length=2, max_length=MAX_ACTIONS)] | None = (
        None
    )
    track: dict[str, TrackSpec] = {}
    terminated: Formula | None = None
    reward: Formula | None = None
    success: Formula | None = None
    max_steps: Count = 1000
    mirror: MirrorSpec | None = None
    limits: dict[str, Range] = {}
    # An expression for each of the command's values: the user's own controller, and one that
    # brings the robot back to a start.
    baseline: Formulas | None = None
    home: Formulas | None = None
    ready: Formula | None = None
    ready_for: NonNegative = 0.5  # seconds, so that a pole swinging through upright is not ready
    max_age: Positive | None = None
    frozen_after: Positive | None = None  # seconds for which a robot's readings may stand still
    drop_non_finite: bool = False
    log: LogSpec = LogSpec()
    behaviour: Annotated[
        SerializeAsAny[BehaviourSettings] | None, BeforeValidator(BehaviourSettings.choose)
    ] = None
    world: Annotated[
        SerializeAsAny[WorldSettings] | None, BeforeValidator(WorldSettings.choose)
    ] = None
    explore: Annotated[
        SerializeAsAny[ExplorerSettings], BeforeValidator(ExplorerSettings.choose)
    ] = ExplorerSettings()
    learner: Annotated[
        SerializeAsAny[LearnerSettings] | None, BeforeValidator(LearnerSettings.choose)
    ] = None
    pictures: Names = ["value"]
    animation_speed: Annotated[float, Field(ge=0.01, le=1e4)] = 1.0

    @model_validator(mode="before")
    @classmethod
    def _explore_around_a_baseline(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("baseline") is not None:
            explore = given.get("explore", {})
            if isinstance(explore, dict):
                return {**given, "explore": {"kind": "gentle", **explore}}
        return given
