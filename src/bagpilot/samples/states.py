"""From a table of states to transitions. Live topics and every kind of recording end here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.transitions import MAX_MAGNITUDE, Samples
from bagpilot.samples.vectors import VectorReader, command_fields
from bagpilot.task.actions import NO_ACTION
from bagpilot.task.signals import Columns
from bagpilot.task.task import STEP_FIELDS, Task

STEP_SLACK = 0.5  # periods by which a step may be too long or too short
OFF_PERIOD = "not one period long"
_BLOCK = 1 << 15  # transitions labelled at a time, so that long recordings are not copied whole


class _BulkReader(VectorReader):
    def payloads(self, messages: Sequence[bytes]) -> NDArray[np.uint8] | None:
        """All the numbers at once, if each message is laid out as the one just read."""
        if len(set(map(len, messages))) > 1:
            return None
        rows = np.frombuffer(b"".join(messages), np.uint8).reshape(len(messages), -1)
        names = rows[:, self._start - len(self._body) : self._start]
        return rows[:, self._start : self._end] if (names == names[0]).all() else None


class StateLog:
    """Gathers `state` messages, whatever their names, as tables of numbers."""

    def __init__(self) -> None:
        self._reader = _BulkReader()
        self._tables: dict[tuple[str, ...], bytearray] = {}
        self._names: tuple[str, ...] | None = None
        self._table = bytearray()

    def add(self, message: bytes) -> None:
        payload = self._reader.payload(message)
        if self._reader.names is not self._names:
            self._names = self._reader.names
            self._table = self._tables.setdefault(self._names, bytearray())
        self._table += payload

    def extend(self, messages: Sequence[bytes]) -> int:
        """Add many messages; return how many of them were no named vectors."""
        try:
            self.add(messages[0])
        except BagpilotError:
            return 1 + self._add_each(messages[1:])
        if (rows := self._reader.payloads(messages)) is None:
            return self._add_each(messages[1:])
        self._table += rows[1:].tobytes()
        return 0

    def _add_each(self, messages: Sequence[bytes]) -> int:
        failures = 0
        for message in messages:
            try:
                self.add(message)
            except BagpilotError:
                failures += 1
        return failures

    def tables(self) -> list[Columns]:
        """Views of what was gathered: nothing can be added while they are held."""
        return [columns_of(names, table) for names, table in self._tables.items() if names]


def columns_of(names: Sequence[str], rows: bytes | bytearray) -> Columns:
    """Name the columns of packed rows of doubles."""
    table = np.frombuffer(rows, dtype="<f8").reshape(-1, len(names))
    return dict(zip(names, table.T, strict=True))


def missing_fields(task: Task, names: Sequence[str] | Columns, commands: bool = True) -> list[str]:
    """What a `state` message of this task must hold, and `names` do not."""
    sent = command_fields(task.actions.width * (commands and task.records_commands))
    return [name for name in (*STEP_FIELDS, *task.observation_names, *sent) if name not in names]


def form_transitions(
    task: Task,
    states: Columns,
    *,
    source: str,
    listed: Floats | None,
    dropped: Mapping[str, int] | None = None,
    notes: Sequence[str] = (),
    trust_labels: bool = True,
    rejected: Mapping[str, Bools] | None = None,
) -> Samples:
    """Pair consecutive steps of one episode of one run; count what cannot be paired.

    `states` has a row a state: run, episode, step, the action that led there, its duration, the
    signals, and perhaps the command sent. `listed` is the table of commands that `action` indexes;
    without one, `action` only tells whether a command was sent.

    Reward and termination are computed from the signals where they can be. Where they cannot,
    columns `reward` and `terminated` are used, given `trust_labels`. `rejected` marks, by cause,
    the states that were reached by a step which is to be left out.
    """
    left, reached, episodes, gaps = _pair(states, source)
    causes = Counter(dropped or {}) + Counter({"gap": gaps})
    count, width = len(left), len(task.observation_names)
    observations, next_observations = np.empty((count, width)), np.empty((count, width))
    rewards, commands = np.empty(count), np.empty((count, task.actions.width))
    indices, steps = np.empty(count, np.int16), np.empty(count, np.int32)
    terminated, truncated, finite, acted = (np.empty(count, bool) for _ in range(4))
    needed = _needed_signals(task, states)
    signals, next_signals = (
        {name: states[name][rows] for name in needed if name not in task.observation_names}
        for rows in (left, reached)
    )
    keep = np.ones(count, bool)

    def drop(cause: str, bad: Bools) -> None:
        causes[cause] += int(np.count_nonzero(bad & keep))
        keep[bad] = False

    for cause, marked in (rejected or {}).items():
        drop(cause, marked[reached])
    for start in range(0, count, _BLOCK):
        block = slice(start, start + _BLOCK)
        before = {name: states[name][left[block]] for name in needed}
        after = {name: states[name][reached[block]] for name in needed}
        labels = {name: states[name][reached[block]] for name in STEP_FIELDS if name in states}
        acted[block], steps[block] = labels["action"] != NO_ACTION, labels["step"] - 1
        indices[block], commands[block] = commands_reaching(
            task, states, reached[block], listed, source
        )
        sent = task.action_values(indices[block], commands[block].T, labels["duration"])
        reward, ended = _label(task, before, after | sent, labels, source, trust_labels)
        rewards[block], terminated[block] = reward, ended != 0
        was_last = (labels.get("terminated", 0) != 0) | (labels.get("truncated", 0) != 0)
        truncated[block] = was_last & ~terminated[block]
        for index, name in enumerate(task.observation_names):
            observations[block, index], next_observations[block, index] = before[name], after[name]
        checked = [
            (name, side[name]) for name in task.observation_names for side in (after, before)
        ]
        checked += [*zip(task.command_names, commands[block].T, strict=True), ("reward", reward)]
        finite[block] = _finite(task, checked, labels, keep[block], source)
    beyond_end = np.zeros(count, bool)
    beyond_end[1:] = terminated[:-1] & (left[1:] == reached[:-1])
    drop("no action", ~acted)
    drop("not finite", ~finite)
    drop("after termination", beyond_end)
    kept = int(keep.sum())

    def compact(column: NDArray[Any]) -> NDArray[Any]:
        """In place, so that a long recording is not held twice."""
        if kept < count:
            column[:kept] = column[keep]
        return column[:kept]

    commands = compact(commands)
    return Samples(
        compact(observations),
        compact(indices) if task.actions.discrete else commands,
        *map(compact, (rewards, next_observations, terminated, truncated, episodes)),
        commands=commands,
        steps=compact(steps),
        signals={name: compact(column) for name, column in signals.items()},
        next_signals={name: compact(column) for name, column in next_signals.items()},
        dropped=causes,
        sources=[source],
        notes=notes,
    )


def _pair(states: Columns, source: str) -> tuple[Ints, Ints, Ints, int]:
    """The rows left and reached, each pair's episode, and the number of steps missing."""
    run, episode, step = states["run"], states["episode"], states["step"]
    if not all(np.isfinite(column).all() for column in (run, episode, step)):
        raise BagpilotError(f"{source}: a state's run, episode or step is not finite")
    order = np.arange(len(step), dtype=np.int32)
    same = (run[1:] == run[:-1]) & (episode[1:] == episode[:-1])
    in_order = np.where(same, step[1:] > step[:-1], episode[1:] > episode[:-1])
    if not (in_order & (run[1:] == run[:-1])).all():
        _, first_seen, which = np.unique(run, return_index=True, return_inverse=True)
        order = np.lexsort((step, episode, first_seen[which])).astype(np.int32)
        run, episode, step = run[order], episode[order], step[order]
        same = (run[1:] == run[:-1]) & (episode[1:] == episode[:-1])
    advance = np.diff(step)  # zero for a message that was sent again
    again = np.flatnonzero(same & (advance == 0))
    for name in states.keys() - STEP_FIELDS if len(again) else ():
        one, other = states[name][order[again]], states[name][order[again + 1]]
        if not np.array_equal(one, other, equal_nan=True):
            raise BagpilotError(
                f"{source}: different states have the same run, episode and step, so they cannot "
                "be paired: each publisher of `state` needs a run id of its own"
            )
    pairs = np.flatnonzero(same & (advance == 1))
    gaps = int(advance[same & (advance > 1)].sum())
    return order[pairs], order[pairs + 1], np.cumsum(~same, dtype=np.int32)[pairs], gaps


def _needed_signals(task: Task, states: Columns) -> list[str]:
    """The recorded signals to use. Those that only the outcome reads are derived anew."""
    observed = task.inputs_of(task.observation_names)
    return [
        name
        for name in task.inputs_of(
            [*task.observation_names, *task.outcome.reads, *task.spec.limits]
        )
        if name in states
        and (name in observed or name not in task.derived or task.derived[name].previous_names)
    ]


def commands_reaching(
    task: Task, states: Columns, rows: Ints, listed: Floats | None, source: str
) -> tuple[Ints, Floats]:
    """For the steps that reach `rows`, the index among the task's actions, and the command."""
    space, recorded, fields = (
        task.actions,
        states["action"][rows],
        command_fields(task.actions.width),
    )
    if (
        listed is not None
        and (wrong := ~np.isin(recorded, np.arange(NO_ACTION, len(listed)))).any()
    ):
        raise BagpilotError(
            f"{source} holds action {recorded[wrong][0]:g}, but task {task.name} has only "
            f"0 to {len(listed) - 1}: give the task that it was recorded with"
        )
    indices = recorded.astype(int)
    if listed is None or fields[0] in states:
        commands = np.column_stack([states[name][rows] for name in fields])
    else:
        commands = listed.take(indices, axis=0)
    if space.discrete and not (listed is not None and np.array_equal(listed, space.table)):
        indices = space.recognise(commands, task.spec.command.tolerance)
    return indices * space.discrete, commands


def _label(
    task: Task,
    before: Columns,
    after: Columns,
    labels: Columns,
    source: str,
    trust_labels: bool,
) -> tuple[Floats, Floats]:
    outcome, count = task.outcome, len(labels["step"])
    if outcome.terminated is None and "terminated" in labels:
        after = {**after, "terminated": labels["terminated"]}
    before = task.derivation.batch(before, {}, count)
    reward, ended = outcome.of_steps(before, task.derivation.batch(after, before, count), count)

    def recorded(name: str, expression: object) -> Floats:
        if name in labels and (trust_labels or expression is None):
            return labels[name]
        if expression is None:
            raise BagpilotError(f"{source} holds no {name}: give the task a '{name}' expression")
        raise BagpilotError(
            f"{source} lacks a signal that the task's '{name}' reads, so it cannot be labelled: "
            "record again, or use only signals that it holds"
        )

    if ended is None:
        never = outcome.terminated is None and "terminated" not in labels
        ended = np.zeros(count) if never else recorded("terminated", outcome.terminated)
    return (recorded("reward", outcome.reward) if reward is None else reward), ended


def _finite(
    task: Task, checked: list[tuple[str, Floats]], labels: Columns, used: Bools, source: str
) -> Bools:
    finite = np.ones(len(labels["step"]), bool)
    for name, column in checked:
        finite &= (np.abs(column) <= MAX_MAGNITUDE) | ~used
        if not task.spec.drop_non_finite and not finite.all():
            row = int(np.argmin(finite))
            raise BagpilotError(
                f"{source}: '{name}' is {column[row]} at step {labels['step'][row]:.0f} of "
                f"episode {labels['episode'][row]:.0f}; samples must be finite, and within "
                f"+-{MAX_MAGNITUDE:g}. To leave such steps out, add --set drop_non_finite=true"
            )
    return finite
