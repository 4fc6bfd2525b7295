"""The keys of a signal."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from bagpilot.task.settings.base import MAX_SIGNALS, Formula, Model, Positive, Range, parse
from bagpilot.task.settings.command import full_type

_DERIVATIONS = ("expr", "value", "difference", "lowpass", "integral")
_SENSING = ("topic", "joint", "field", "roll", "pitch", "yaw", "sector", "tf", "column")
# Keys that mean something only beside another.
_COMPANIONS = {
    "seconds": "lowpass",
    "limit": "integral",
    "default": "set_point",
    "frame": "set_point",
}
JOINT_FIELDS = ("position", "velocity", "effort")
POSE_FIELDS = ("x", "y", "z", "roll", "pitch", "yaw")
JOINT_STATE = "sensor_msgs/msg/JointState"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"


class SignalSpec(Model):
    """One number: read (from a topic, a log's column or a world), or derived from others."""

    topic: str | None = None
    type: Annotated[str, BeforeValidator(full_type)] | None = None  # where it cannot be asked for
    joint: str | None = None
    field: str | None = None
    # With one of these three, `field` is a quaternion.
    roll: bool = False
    pitch: bool = False
    yaw: bool = False
    sector: Range | None = None  # radians, of a laser scan
    tf: tuple[str, str] | None = None  # the second frame's pose in the first
    frame: str | None = None  # of a goal: the frame that its pose is brought into
    column: str | None = None
    max_age: Positive | None = None
    set_point: Range | None = None
    default: float | None = None

    expr: Formula | None = None
    value: float | None = None
    difference: str | None = None
    lowpass: str | None = None
    seconds: Positive | None = None
    integral: str | None = None
    limit: Positive | None = None
    previous_action: bool | str = False
    wrap: bool = False

    @property
    def derived(self) -> bool:
        return bool(self._derivations())

    @property
    def initial(self) -> float:
        """A set point's value until it is given one."""
        assert self.set_point is not None
        return sum(self.set_point) / 2 if self.default is None else self.default

    @property
    def angle(self) -> str | None:
        """Which angle of a quaternion it is."""
        return next((key for key in POSE_FIELDS[3:] if getattr(self, key)), None)

    @property
    def message_type(self) -> str | None:
        """Its topic's type, where the keys tell it."""
        if self.type or not (self.joint or self.sector or self.tf):
            return self.type
        if self.joint:
            dynamic = "dynamic_joint_states" in (self.topic or "")
            return "control_msgs/msg/DynamicJointState" if dynamic else JOINT_STATE
        return "sensor_msgs/msg/LaserScan" if self.sector else TF_MESSAGE

    def _check_reading(self) -> None:
        ways = [key for key in ("joint", "sector", "tf", "angle") if getattr(self, key)]
        if len(ways) > 1:
            shown = [self.angle if key == "angle" else key for key in ways]
            raise ValueError(f"has both '{shown[0]}' and '{shown[1]}'; keep one")
        if self.joint and self.field not in JOINT_FIELDS and self.message_type == JOINT_STATE:
            raise ValueError("a joint's 'field' is position, velocity or effort")
        if self.tf and self.field not in POSE_FIELDS:
            raise ValueError(f"with 'tf', 'field' is one of {', '.join(POSE_FIELDS)}")
        if self.tf and self.set_point:
            raise ValueError("a set point is read from a topic, not from 'tf'")
        if self.sector and self.field not in (None, "ranges"):
            raise ValueError("a 'sector' reads a scan's ranges, and needs no 'field'")
        if self.sector and self.sector[1] - self.sector[0] > 6.3:
            raise ValueError("a 'sector' is in radians, and at most a full turn")

    def _derivations(self) -> list[str]:
        given = [key for key in _DERIVATIONS if getattr(self, key) is not None]
        return given + ["previous_action"] * bool(self.previous_action)

    @model_validator(mode="after")
    def _one_source(self) -> "SignalSpec":
        read = [key for key in (*_SENSING, "set_point", "max_age") if getattr(self, key)]
        sources = self._derivations() + read[:1]
        if len(sources) > 1:
            raise ValueError(f"has two sources, '{sources[0]}' and '{sources[1]}'; keep one")
        self._check_reading()
        if self.roll + self.pitch + self.yaw > 1:
            raise ValueError("is one of roll, pitch and yaw; make a signal for each")
        for key, needed in _COMPANIONS.items():
            if getattr(self, key) is not None and getattr(self, needed) is None:
                raise ValueError(f"'{key}' belongs with '{needed}'")
        if self.lowpass and self.seconds is None:
            raise ValueError("a 'lowpass' needs its time constant, as 'seconds'")
        if self.set_point and not self.set_point[0] <= self.initial <= self.set_point[1]:
            raise ValueError("its 'default' lies outside its 'set_point' range")
        return self


def _signal(given: Any) -> Any:
    if isinstance(given, str):
        return {"expr": given}
    return {"value": given} if isinstance(given, int | float) else given or {}


def _split(name: str, given: Any) -> dict[str, Any]:
    """`split: 3` makes NAME_0 to NAME_2, each with an equal share of the sector."""
    if not (isinstance(given, dict) and "split" in given):
        return {name: given}
    count, rest = given["split"], {key: given[key] for key in given if key != "split"}
    if not (type(count) is int and 0 < count <= MAX_SIGNALS and given.get("sector")):
        raise ValueError(f"{name}: 'split' divides a 'sector' into 1 to {MAX_SIGNALS} signals")
    low, high = parse(SignalSpec, rest).sector or (0, 0)
    edges = [low + (high - low) * index / count for index in range(count + 1)]
    return {f"{name}_{at}": {**rest, "sector": edges[at : at + 2]} for at in range(count)}


def _signals(given: Any) -> Any:
    if isinstance(given, dict):
        parts = [_split(name, signal) for name, signal in given.items()]
        merged = {name: signal for part in parts for name, signal in part.items()}
        if len(merged) < sum(map(len, parts)):
            raise ValueError("a signal has the name of one that 'split' makes")
        return merged
    if not isinstance(given, list):
        return given
    names = [str(name) for name in given]
    if len(set(names)) < len(names):
        raise ValueError("a name is given twice")
    return dict.fromkeys(names)


SignalSpecs = Annotated[
    dict[str, Annotated[SignalSpec, BeforeValidator(_signal)]],
    BeforeValidator(_signals),
    Field(max_length=MAX_SIGNALS),
]
