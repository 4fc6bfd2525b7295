"""The keys of a task file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from bagpilot.task.settings.base import (
    Count,
    Formula,
    Model,
    NonNegative,
    Positive,
    Range,
    listed,
)
from bagpilot.task.settings.families import (
    BehaviourSettings,
    ExplorerSettings,
    LearnerSettings,
    WorldSettings,
)

MAX_SIGNALS = 256
MAX_ACTIONS = 256

Numbers = Annotated[list[float], BeforeValidator(listed), Field(min_length=1, max_length=64)]
Names = Annotated[list[str], BeforeValidator(listed), Field(max_length=MAX_SIGNALS)]


class SignalSpec(Model):
    """One number: sensed (from a topic, a log's column or a world), or derived from others."""

    topic: str | None = None
    type: str | None = None  # the topic's message type, where it cannot be asked for
    joint: str | None = None
    field: str | None = None
    yaw: bool = False  # `field` is a quaternion
    column: str | None = None
    expr: Formula | None = None
    value: float | None = None
    difference: str | None = None
    previous_action: bool | str = False
    wrap: bool = False

    @property
    def derived(self) -> bool:
        return bool(self._derivations())

    def _derivations(self) -> list[str]:
        given = [key for key in ("expr", "value", "difference") if getattr(self, key) is not None]
        return given + ["previous_action"] * bool(self.previous_action)

    @model_validator(mode="after")
    def _one_source(self) -> "SignalSpec":
        sensed = [key for key in ("topic", "joint", "field", "yaw", "column") if getattr(self, key)]
        sources = self._derivations() + sensed[:1]
        if len(sources) > 1:
            raise ValueError(f"has two sources, '{sources[0]}' and '{sources[1]}'; keep one")
        if self.joint and self.field not in ("position", "velocity", "effort"):
            raise ValueError("a joint's 'field' is position, velocity or effort")
        return self


def _signal(given: Any) -> Any:
    if isinstance(given, str):
        return {"expr": given}
    return {"value": given} if isinstance(given, int | float) else given or {}


def _signals(given: Any) -> Any:
    if not isinstance(given, list):
        return given
    names = [str(name) for name in given]
    if len(set(names)) < len(names):
        raise ValueError("a name is given twice")
    return dict.fromkeys(names)


Signals = Annotated[
    dict[str, Annotated[SignalSpec, BeforeValidator(_signal)]],
    BeforeValidator(_signals),
    Field(max_length=MAX_SIGNALS),
]


class CommandSpec(Model):
    """How an action's values reach a robot, and where a log keeps them."""

    topic: str | None = None
    type: Literal[
        "std_msgs/msg/Float64MultiArray",
        "std_msgs/msg/Float64",
        "geometry_msgs/msg/Twist",
        "geometry_msgs/msg/TwistStamped",
    ] = "std_msgs/msg/Float64MultiArray"
    fields: Names = []
    columns: Names = []
    stop: Numbers | None = None
    tolerance: NonNegative | None = None
    hold: NonNegative = 0.0  # seconds for which a recorded command stays in force unrepeated
    # Seconds of silence from controller or bridge that stop a robot; by default two periods.
    timeout: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _full_type(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("type"), str):
            short = given["type"].rpartition("/")[2]
            package = "geometry_msgs" if short.startswith("Twist") else "std_msgs"
            return {**given, "type": f"{package}/msg/{short}"}
        return given


class LogSpec(Model):
    """Where a CSV log keeps time and episodes."""

    time: str | None = None  # the column; by default `time`
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    episode: str | None = None  # by default `episode`, if there is one


class MirrorSpec(Model):
    """A symmetry: negate these observations, swap these actions, and the reward stays."""

    negate: Names = []
    swap: list[tuple[str, str]] = []


class TaskSpec(Model):
    """A task file, with `extends` and `--set` already applied."""

    format: Literal[1] = 1
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=100)]
    description: str = ""
    period: Annotated[float, Field(ge=1e-4, le=3600)]
    signals: Signals = {}
    observation: Annotated[Signals, Field(min_length=1)]
    command: CommandSpec = CommandSpec()
    actions: Annotated[dict[str, Numbers], Field(min_length=2, max_length=MAX_ACTIONS)]
    terminated: Formula | None = None
    reward: Formula | None = None
    success: Formula | None = None
    max_steps: Count = 1000
    mirror: MirrorSpec | None = None
    limits: dict[str, Range] = {}
    ready: Formula | None = None
    ready_for: NonNegative = 0.5  # seconds, so that a pole swinging through upright is not ready
    max_age: Positive | None = None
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
