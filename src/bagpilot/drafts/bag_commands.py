"""Which of a bag's topics commanded the robot, and with which fields."""

import re

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.drafts import headings
from bagpilot.drafts.draft import Draft
from bagpilot.drafts.survey import Heard, varies
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.decisions import SILENCE, Series
from bagpilot.task.messages.fields import numeric_paths
from bagpilot.task.messages.members import names_field
from bagpilot.task.settings.base import MAX_COMMAND_VALUES

_PLAIN = re.compile(r"(Float|U?Int)\d+(MultiArray)?|Twist")
_SENSORS = re.compile(r"Imu|Odometry|LaserScan|TFMessage|Range|Joy$|Battery|ControllerState")
_SENT = (headings.COMMAND | {"cmds"}) - {"con"}
_SENSED = headings.MEASURED - {"raw"} | {"battery", "odom", "state", "states", "status", "sensors"}
_HALTS_AT_ZERO = re.compile(r"effort|torque|force|velocity|Twist|Ackermann")
_FEW_LEVELS = 9


def choose_commands(draft: Draft, topics: list[Heard]) -> list[Heard]:
    """The likeliest topic, or several that carry a value each. None rather than a sensor."""
    ranks = {one.name: rank for one in topics if (rank := _rank(one)) is not None}
    # Where commands pass through a smoother or a multiplexer, the plainest name is the robot's.
    found = sorted(
        (t for t in topics if t.name in ranks), key=lambda t: (ranks[t.name], len(t.name))
    )
    if not found:
        return []
    best = found[0]
    chosen = [best]
    for other in found[1:]:
        single = all(fields_of(one) == ["data"] for one in (best, other))
        fellow = ranks[other.name] == ranks[best.name] < 4 and not best.words < other.words
        if single and fellow and abs(other.interval - best.interval) <= 0.2 * best.interval:
            chosen.append(other)
    others = [one.name for one in found if all(one is not own for own in chosen)]
    if others or ranks[best.name] > 2:
        rivals = f"; {', '.join(others)} could be it too" if others else ", which is a guess"
        draft.to_do.append(f"check command.topic{rivals}")
    return sorted(chosen, key=lambda one: one.name)


def _rank(one: Heard) -> int | None:
    words, twist = one.words, one.kind.startswith("Twist")
    if _SENSORS.search(one.kind) or words & _SENSED or not fields_of(one):
        return None
    if words & _SENT:
        # Beside the commands of its motors, a robot's cmd_vel is a set point.
        return 2 if twist else 1
    if one.kind.startswith("AckermannDrive"):
        return 0
    if not _PLAIN.fullmatch(one.kind) or words & headings.REFERENCE:
        return None
    values = one.series(fields_of(one)[0]).values
    steps = np.abs(np.diff(values))
    if not (steps > 0).any():
        return None
    # A command jumps, or is held. A sensor creeps, also where it is named after an actuator.
    jumps, held = np.median(steps[steps > 0]) > np.ptp(values) / 8, (steps == 0).mean() > 0.5
    if words & (headings.ACTUATOR | {"motor", "servo"}) or twist:
        return 3 if jumps or held else 5
    return 4 if jumps and (held or len(np.unique(values)) <= _FEW_LEVELS) else None


def fields_of(one: Heard) -> list[str]:
    """The fields that drive something. An array is taken whole, since its length counts."""
    paths = list(numeric_paths(one.usual, MAX_COMMAND_VALUES))
    if one.kind.endswith("MultiArray") or len(paths) == 1:
        return paths
    driven = [path for path in paths if np.nan_to_num(one.series(path).values).any()]
    if names_field(one.usual):
        arrays = {path.partition("[")[0] for path in driven}
        return [path for path in paths if path.partition("[")[0] in arrays]
    if one.kind.startswith("Twist") and not driven:
        return [path for path in paths if path.endswith(("linear.x", "angular.z"))]
    return driven


def add_commands(draft: Draft, topics: list[Heard], shortest: float) -> None:
    """Draft the command, its actions or range, and a period of about `shortest` or more."""
    first, fields = topics[0], [path for one in topics for path in fields_of(one)]
    if len(fields) > MAX_COMMAND_VALUES:
        raise BagpilotError(f"each command on {first.name} needs 1 to {MAX_COMMAND_VALUES} values")
    columns = [one.series(path) for one in topics for path in fields_of(one)]
    times = columns[0].times
    values = np.column_stack([_at(column, times + first.interval / 2) for column in columns])
    if len(topics) > 1:
        draft.add("command", "topic", [one.name for one in topics])
        draft.add("command", "type", [one.topic.type for one in topics])
    else:
        draft.add("command", "topic", first.name)
        draft.add("command", "type", first.topic.type)
    if (key := names_field(first.usual)) and all(re.fullmatch(r"\w+\[\d+\]", f) for f in fields):
        names, parts = getattr(first.usual, key), [field[:-1].split("[") for field in fields]
        if all(int(index) < len(names) for _, index in parts):
            draft.add("command", "joints", [names[int(index)] for _, index in parts])
            fields = [array for array, _ in parts]
    twist = first.kind.startswith("Twist")
    draft.add("command", "fields", [f.removeprefix("twist.") if twist else f for f in fields])
    about = " ".join([first.name, first.kind, *fields])
    draft.add_stop(len(fields), bool(_HALTS_AT_ZERO.search(about)) and "position" not in about)
    draft.add("command", "hold", 1, "seconds, if commands were sent only when they changed", False)
    draft.take_commands(times, values, shortest)
    gaps = np.diff(times)
    if varies(gaps) and gaps[gaps > SILENCE * draft.period].sum() > 0.3 * gaps.sum():
        draft.to_do.append("commands pause often: set command.hold if the robot kept the last one")


def _at(series: Series, times: Floats) -> Floats:
    if len(series.times) == len(times):
        return series.values
    return series.values[np.maximum(np.searchsorted(series.times, times) - 1, 0)]
