"""Members of a message's arrays that have names: joints, interfaces and frames."""

from collections.abc import Sequence
from typing import Any

from bagpilot.errors import BagpilotError, unknown
from bagpilot.task.messages.fields import FieldPath, Number, as_number, frame_of, is_number

_LISTS_OF_NAMES = ("name", "joint_names", "interface_names", "names")


def names_field(message: Any) -> str | None:
    """The field that lists the names of the members of a message's other arrays."""
    return next(
        (key for key in _LISTS_OF_NAMES if isinstance(getattr(message, key, 0), list)), None
    )


def member_names(message: Any) -> list[str]:
    if (key := names_field(message)) is None:
        raise BagpilotError("its messages name no joints, as a sensor_msgs/msg/JointState does")
    return list(getattr(message, key))


def joint_value(message: Any, names: Sequence[str], joint: str, field: str) -> Number:
    """A joint's value in the array `field`, or of the interface of that name."""
    dynamic = hasattr(message, "interface_values")
    values = message.interface_values if dynamic else FieldPath.cached(field).get(message)
    # An array of another length cannot be matched to the names.
    if (count := len(values) if hasattr(values, "__len__") else 1) != len(names):
        hint = "; use a 'difference' of the position" if field == "velocity" else ""
        raise BagpilotError(
            f"a message names {len(names)} joint(s), but has {count} values of {field}{hint}"
        )
    value: Any = values[names.index(joint)] if hasattr(values, "__len__") else None
    if dynamic:
        interfaces = dict(zip(value.interface_names, value.values, strict=False))
        if field not in interfaces:
            raise BagpilotError(f"joint '{joint}': {unknown('interface', field, interfaces)}")
        value = interfaces[field]
    if not is_number(value):
        raise BagpilotError(f"{field} is not an array of numbers")
    return as_number(value)


def indexed_members(message: Any, path: FieldPath) -> list[tuple[str, Sequence[str]]]:
    """For each index of a path that has a name: that name, and those of all its fellows."""
    found: list[tuple[str, Sequence[str]]] = []
    value = message
    names: Sequence[str] = ()
    for part in path.parts:
        if isinstance(part, str):
            names = getattr(value, key) if (key := names_field(value)) else names
            value = getattr(value, part)
            continue
        if own := _own_name(value[part]):
            found.append((own, [_own_name(member) for member in value]))
        elif len(names) == len(value):
            found.append((names[part], names))
        value, names = value[part], ()
    return found


def _own_name(member: Any) -> str:
    if hasattr(member, "child_frame_id"):
        return f"{frame_of(member)} to {member.child_frame_id}"
    return name if isinstance(name := getattr(member, "name", ""), str) else ""
