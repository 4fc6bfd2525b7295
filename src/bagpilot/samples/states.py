"""From a table of states to transitions. Live topics and every kind of recording end here."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.samples.transitions import MAX_MAGNITUDE, Samples
from bagpilot.samples.vectors import VectorReader
from bagpilot.task.task import NO_ACTION, STEP_FIELDS, Task

Columns = Mapping[str, Floats]
STEP_SLACK = 0.5  # periods by which a step may be too long or too short
OFF_PERIOD = "not one period long"
_BLOCK = 1 << 18  # transitions labelled at a time, so that long recordings are not copied whole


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


def missing_fields(task: Task, names: Sequence[str] | Columns) -> list[str]:
    """What a `state` message of this task must hold, and `names` do not."""
    return [name for name in (*STEP_FIELDS, *task.observation_names) if name not in names]


def form_transitions(
    task: Task,
    states: Columns,
    *,
    source: str,
    dropped: Mapping[str, int] | None = None,
    notes: Sequence[str] = (),
    trust_labels: bool = True,
    rejected: Mapping[str, Bools] | None = None,
) -> Samples:
    """Pair consecutive steps of one episode of one run; count what cannot be paired.

    `states` has a row a state: run, episode, step, the action that led there and its duration,
    and the signals. Reward and termination are computed from those where they can be. Where they
    cannot, columns `reward` and `terminated` are used, given `trust_labels`. `rejected` marks, by
    cause, the states that were reached by a step which is to be left out.
    """
    left, reached, episodes, gaps = _pair(states, source)
    causes = Counter(dropped or {}) + Counter({"gap": gaps})
    count, width = len(left), len(task.observation_names)
    observations, next_observations = np.empty((count, width)), np.empty((count, width))
    rewards, actions = np.empty(count), np.empty(count, np.int16)
    terminated, truncated, finite = (np.empty(count, bool) for _ in range(3))
    needed = _needed_signals(task, states)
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
        actions[block] = _actions(task, labels["action"], source)
        reward, ended = _label(task, before, actions[block], after, labels, source, trust_labels)
        rewards[block], terminated[block] = reward, ended != 0
        was_last = (labels.get("terminated", 0) != 0) | (labels.get("truncated", 0) != 0)
        truncated[block] = was_last & ~terminated[block]
        for index, name in enumerate(task.observation_names):
            observations[block, index], next_observations[block, index] = before[name], after[name]
        checked = [
            (name, side[name]) for name in task.observation_names for side in (after, before)
        ]
        finite[block] = _finite(task, [*checked, ("reward", reward)], labels, keep[block], source)
    beyond_end = np.zeros(count, bool)
    beyond_end[1:] = terminated[:-1] & (left[1:] == reached[:-1])
    drop("no action", actions == NO_ACTION)
    drop("not finite", ~finite)
    drop("after termination", beyond_end)
    columns = (observations, actions, rewards, next_observations, terminated, truncated, episodes)
    if (kept := int(keep.sum())) < count:
        for column in columns:  # in place, so that a long recording is not held twice
            column[:kept] = column[keep]
    return Samples(*(c[:kept] for c in columns), dropped=causes, sources=[source], notes=notes)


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
    """The recorded signals to use. Those that only the reward reads are derived anew."""
    observed = task.inputs_of(task.observation_names)
    read = [
        name
        for expression in (task.reward, task.terminated)
        if expression
        for name in sorted(expression.names | expression.previous_names)
        if name in task.signals
    ]
    return [
        name
        for name in task.inputs_of([*task.observation_names, *read])
        if name in states
        and (name in observed or name not in task.derived or task.derived[name].previous_names)
    ]


def _actions(task: Task, column: Floats, source: str) -> Floats:
    wrong = ~np.isin(column, np.arange(NO_ACTION, len(task.action_names)))
    if wrong.any():
        raise BagpilotError(
            f"{source} holds action {column[wrong][0]:g}, but task {task.name} has only "
            f"0 to {len(task.action_names) - 1}: give the task that it was recorded with"
        )
    return column


def _label(
    task: Task,
    before: Columns,
    actions: Ints,
    after: Columns,
    labels: Columns,
    source: str,
    trust_labels: bool,
) -> tuple[Floats, Floats]:
    if task.terminated is None and "terminated" in labels:
        after = {**after, "terminated": labels["terminated"]}
    reward, ended = task.judge(before, actions, after, labels["duration"])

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
        never = task.terminated is None and "terminated" not in labels
        ended = np.zeros(len(actions)) if never else recorded("terminated", task.terminated)
    return (recorded("reward", task.reward) if reward is None else reward), ended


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
