"""The keys of a signal."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from bagpilot.task.settings.base import MAX_SIGNALS, Formula, Model, Positive, Range

_DERIVATIONS = ("expr", "value", "difference", "lowpass", "integral")
_SENSING = ("topic", "joint", "field", "roll", "pitch", "yaw", "sector", "tf", "column")
# Keys that mean something only beside another.
_COMPANIONS = {"seconds": "lowpass", "limit": "integral", "default": "set_point"}


class SignalSpec(Model):
    """One number: read (from a topic, a log's column or a world), or derived from others."""

    topic: str | None = None
    type: str | None = None  # the topic's message type, where it cannot be asked for
    joint: str | None = None
    field: str | None = None
    # With one of these three, `field` is a quaternion.
    roll: bool = False
    pitch: bool = False
    yaw: bool = False
    sector: Range | None = None  # radians, of a laser scan
    tf: tuple[str, str] | None = None  # the second frame's pose in the first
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

    def _derivations(self) -> list[str]:
        given = [key for key in _DERIVATIONS if getattr(self, key) is not None]
        return given + ["previous_action"] * bool(self.previous_action)

    @model_validator(mode="after")
    def _one_source(self) -> "SignalSpec":
        read = [key for key in (*_SENSING, "set_point", "max_age") if getattr(self, key)]
        sources = self._derivations() + read[:1]
        if len(sources) > 1:
            raise ValueError(f"has two sources, '{sources[0]}' and '{sources[1]}'; keep one")
        if self.joint and self.field not in ("position", "velocity", "effort"):
            raise ValueError("a joint's 'field' is position, velocity or effort")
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


def _signals(given: Any) -> Any:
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
