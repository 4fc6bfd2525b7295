"""What all sections of a task file share: strict keys, clear errors, and plug-ins by name."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from bagpilot import plugins
from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.expressions import Expression


class Model(BaseModel):
    """A mapping whose keys are all known and whose numbers are finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return given


class Section(Model):
    """The settings of one plug-in. Its entry point names this class; `implementation` its code."""

    family: ClassVar[str]
    selector: ClassVar[str] = "kind"
    default: ClassVar[str | None] = None
    implementation: ClassVar[str]

    def load(self) -> Any:
        """Import the plug-in's code."""
        return resolve_name(self.implementation)

    @classmethod
    def choose(cls, given: Any) -> Any:
        """Validate `given`, a mapping or just a name, with the settings of the plug-in it names."""
        if given is None or isinstance(given, cls):
            return given
        if isinstance(given, str):
            given = {cls.selector: given}
        if not isinstance(given, Mapping):
            raise ValueError(f"must be a mapping with the key '{cls.selector}'")
        name = given.get(cls.selector, cls.default)
        if name is None:
            raise ValueError(f"needs the key '{cls.selector}'")
        return plugins.find(cls.family, str(name)).model_validate({**given, cls.selector: name})


def listed(given: Any) -> Any:
    """Let one value stand for a list of one."""
    return given if isinstance(given, list | tuple) else [given]


def _as_range(given: Any) -> Any:
    return (given, given) if isinstance(given, int | float) else given


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"a range is [low, high], not {list(bounds)}")
    return bounds


def _as_text(given: Any) -> Any:
    return str(given) if isinstance(given, int | float) else given


def _compiles(text: str) -> str:
    return Expression(text).text


MAX_SIGNALS = 256
MAX_COMMAND_VALUES = 64

Numbers = Annotated[
    list[float], BeforeValidator(listed), Field(min_length=1, max_length=MAX_COMMAND_VALUES)
]
Names = Annotated[list[str], BeforeValidator(listed), Field(max_length=MAX_SIGNALS)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(gt=0, le=10**12)]
Range = Annotated[tuple[float, float], BeforeValidator(_as_range), AfterValidator(_ordered)]
Formula = Annotated[str, BeforeValidator(_as_text), AfterValidator(_compiles)]
M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], given: Any) -> M:
    """Validate, and turn a failure into a message that gives the path to each wrong key."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            path = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
            if problem["type"] == "missing":
                text = "is missing"
            elif problem["type"] == "value_error":
                text = problem["msg"].removeprefix("Value error, ")
            else:
                text = f"{problem['msg']}, not {problem['input']!r:.60}"
            problems.append(f"{path}: {text}" if path else text)
        raise BagpilotError("; ".join(problems)) from None
