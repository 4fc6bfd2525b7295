"""A draft from a CSV log's columns."""

import re

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.drafts import headings
from bagpilot.drafts.draft import Draft
from bagpilot.errors import BagpilotError
from bagpilot.samples.sources.csv_log import episode_column
from bagpilot.samples.sources.csv_table import Table, words_of
from bagpilot.samples.sources.log_clock import SECONDS, Clock, read_clock
from bagpilot.task.settings.log import LogSpec

_EPISODES = (["trial"], ["run"], ["ep"])


def draft_from_log(table: Table, spec: LogSpec) -> Draft:
    """`spec` holds what the user has said of the log."""
    draft = Draft(table.path.name)
    clock = read_clock(table, spec)
    rows = ~table.short & (True if clock is None else ~np.isnan(clock.values))
    if rows.sum() < 2:
        raise BagpilotError(f"{table.path} needs two rows or more with a time")
    times = _times(draft, table, clock, spec)[rows]
    episode = episode_column(table)
    for index, name in enumerate(table.names):
        if episode is None and not spec.episode and words_of(name) in _EPISODES:
            draft.add("log", "episode", name)
            episode = index
    columns = {}
    for index, name in enumerate(table.names):
        if (
            name
            and table.find(name) == index
            and index not in (episode, *(clock.columns if clock else ()))
        ):
            values = table.numbers(index, spec.decimal).values[rows]
            if np.isfinite(values).any() and not headings.is_bookkeeping(name, values):
                columns[name] = np.where(np.isfinite(values), values, np.nan)
    if len(columns) < 2:
        raise BagpilotError(f"{table.path} needs a column of observations and one of commands")

    commanded, sure = headings.commands_among(columns)
    observed = _observe(draft, {name: columns[name] for name in columns if name not in commanded})
    if not commanded:
        draft.add("command", "columns", ["command"], "no column looks like one")
        draft.to_do.append("name the column of commands as command.columns, and give its range")
        draft.take_commands(times, np.full((len(times), 1), np.nan))
        return draft
    if not sure:
        draft.to_do.append(
            "check that command.columns holds what was commanded, and nothing measured"
        )
    draft.add("command", "columns", commanded)
    commands = np.column_stack([columns[name] for name in commanded])
    given = ~np.isnan(commands).all(axis=1)
    spans = [np.diff(times[~np.isnan(columns[name])]) for name in observed]
    slowest = max((float(np.median(span)) for span in spans if len(span)), default=0.0)
    draft.take_commands(times[given], commands[given], slowest)
    draft.to_do.append("give each angle that turns freely `wrap: true`")
    return draft


def _times(draft: Draft, table: Table, clock: Clock | None, spec: LogSpec) -> Floats:
    """Each row's, in seconds."""
    if clock is None:
        if spec.time is None:
            draft.add("log", "time", False, "the log has no times, so it has a row each period")
        draft.to_do.append("give the true `period`: the log has no times")
        return np.full(len(table), np.nan)
    name, unit, known = (
        table.names[clock.columns[0]],
        clock.unit,
        clock.values[~np.isnan(clock.values)],
    )
    if name.lower() != "time" and not spec.time:
        draft.add("log", "time", name)
    if unit is None and clock.interval >= 1:
        # A counter of milliseconds seldom starts at zero, or keeps exact time.
        regular = clock.interval < 10 and not (known % clock.interval).any()
        unit = "s" if regular else "ms" if clock.interval < 2000 else "us"
        draft.to_do.append(
            f"check log.time_unit and `period`: '{name}' rises by {clock.interval:g} a row, and "
            f"nothing says in what unit; {unit} is a guess"
        )
        draft.add("log", "time_unit", unit, "a guess: s, ms, us, ns, min, h or d")
    return np.asarray((clock.values - known[0]) * SECONDS[unit or "s"])


def _observe(draft: Draft, columns: dict[str, Floats]) -> list[str]:
    """Observe what varies and is sensed, once each; offer the rest. Give the observed headings."""
    words = {heading: set(words_of(heading)) for heading in columns}
    references = [h for h in columns if words[h] & headings.REFERENCE]
    quaternion = _quaternion(draft, columns)
    stems = [_stem(h) for h in columns if not words[h] & (headings.FILTERED | headings.REFERENCE)]
    wanted = (
        [
            heading
            for heading, values in columns.items()
            if np.nanmin(values) < np.nanmax(values)
            and heading not in (*references, *quaternion)
            # A torque that was not commanded follows from the one that was.
            and not words[heading] & {"tau", "torque", "effort"}
            and not (words[heading] & headings.FILTERED and _stem(heading) in stems)
        ]
        or ([] if quaternion else list(columns)[:1])
    )
    followed = {h: _follower(h, columns, wanted) for h in references if h not in wanted}
    names = {}
    for heading, values in columns.items():
        if not followed.get(heading) and heading not in quaternion:
            note = f"{np.nanmin(values):.4g} to {np.nanmax(values):.4g}"
            names[heading] = draft.observe(heading, {"column": heading}, note, heading in wanted)
    for heading, follower in followed.items():
        if follower and names[follower] in draft.observed:
            draft.follow(names[follower], heading, {"column": heading}, columns[heading])
        elif not words[heading] & headings.ACTUATOR:
            draft.to_do.append(f"if '{heading}' is a set point, give it `set_point` and `track` it")
    return [*wanted, *quaternion]


def _stem(heading: str) -> tuple[str, ...]:
    """What `pos_des1`, `pos_meas1` and `pos_filt1` share."""
    roles = headings.REFERENCE | headings.MEASURED | headings.FILTERED | {"point"}
    return (
        *(word for word in words_of(heading) if word not in roles),
        *re.findall(r"\d+", heading),
    )


def _follower(reference: str, columns: dict[str, Floats], sensed: list[str]) -> str | None:
    """The signal that a reference is for: by its name, or else the one that stays near it."""
    if set(words_of(reference)) & headings.ACTUATOR:
        return None
    for heading in sensed:
        if _stem(heading) == _stem(reference):
            return heading
    if len(sensed) == 1:
        return sensed[0]
    wanted, misses = columns[reference], {}
    for heading in sensed:
        gaps = np.abs(columns[heading] - wanted)
        if not np.isnan(gaps).all():
            misses[heading] = np.nanmedian(gaps) / (np.nanstd(wanted) + 1e-300)
    nearest = min(misses, key=misses.__getitem__, default=None)
    return nearest if nearest and misses[nearest] < 0.4 else None


def _quaternion(draft: Draft, columns: dict[str, Floats]) -> list[str]:
    """Observe the pitch of the first orientation among the columns; give its four headings."""
    for heading in columns:
        parts = [heading[:-1] + axis for axis in ("xyzw" if heading.endswith("w") else "XYZW")]
        if heading[-1] in "wW" and all(part in columns for part in parts):
            x, y, z, w = names = [draft.name_for(f"q{axis}") for axis in "xyzw"]
            for name, part in zip(names, parts, strict=True):
                draft.add("signals", name, {"column": part})
            draft.observe("pitch", {"expr": f"asin(clip(2 * ({w} * {y} - {z} * {x}), -1, 1))"})
            return parts
    return []
