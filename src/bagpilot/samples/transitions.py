"""Transitions (s, a, r, s') as arrays."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.task.actions import NO_ACTION, Actions
from bagpilot.task.signals import MAX_MAGNITUDE, Columns
from bagpilot.task.task import Task

__all__ = ["MAX_MAGNITUDE", "Samples"]

_COLUMNS = ("observations", "actions", "rewards", "next_observations", "terminated", "truncated")
_FURTHER = ("signals", "next_signals")


class Samples:
    """One row a transition. `terminated` means that nothing follows; `truncated`, a cut.

    `actions` holds indices, or a row of values for a real-valued command. `commands` is
    (rows, width): what was really sent. Where that was no listed action's, the index is -1.
    Samples made from indices alone get their commands from `for_task`.

    `episodes` numbers each row's episode. Without it, an episode ends at either flag, and where
    a row does not begin at the state that the row before it reached. `steps` numbers the state
    left within its episode, and `origins` gives each row's place in `sources`. `signals` and
    `next_signals` hold, by name, the signals that the task reads and does not observe.
    `joined` names the sources whose readings were paired with commands by their times of arrival.
    """

    def __init__(
        self,
        observations: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_observations: ArrayLike,
        terminated: ArrayLike,
        truncated: ArrayLike | None = None,
        episodes: ArrayLike | None = None,
        *,
        commands: ArrayLike | None = None,
        steps: Ints | None = None,
        origins: Ints | None = None,
        signals: Columns | None = None,
        next_signals: Columns | None = None,
        dropped: Mapping[str, int] | None = None,
        sources: Sequence[str] = (),
        joined: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> None:
        self.observations: Floats = _numbers("observations", observations, 2)
        self.actions: Actions = _actions(actions) if commands is None else np.asarray(actions)
        if commands is None and self.actions.ndim == 2:
            commands = self.actions
        self._commands = None if commands is None else _numbers("commands", commands, 2)
        self.rewards: Floats = _numbers("rewards", rewards, 1)
        self.next_observations: Floats = _numbers("next_observations", next_observations, 2)
        self.terminated: Bools = _flags("terminated", terminated)
        self.truncated: Bools = _flags(
            "truncated", np.zeros(len(self), bool) if truncated is None else truncated
        )
        self._episodes = None if episodes is None else _whole("episodes", episodes)
        self._steps = steps
        self.origins: Ints = np.zeros(len(self), np.int32) if origins is None else origins
        self.signals, self.next_signals = dict(signals or {}), dict(next_signals or {})
        self.dropped = {cause: count for cause, count in (dropped or {}).items() if count}
        self.sources, self.joined, self.notes = tuple(sources), tuple(joined), tuple(notes)
        given = {name: getattr(self, name) for name in _COLUMNS}
        for name, column in {
            **given,
            "episodes": self._episodes,
            "commands": self._commands,
        }.items():
            if column is not None and len(column) != len(self):
                raise BagpilotError(f"{name} has {len(column)} rows, but actions has {len(self)}")
        if self.next_observations.shape != self.observations.shape:
            raise BagpilotError("observations and next_observations differ in their columns")

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"Samples({len(self)} transitions, {self.episode_count} episodes)"

    def __getitem__(self, rows: Any) -> "Samples":
        """The chosen rows: a slice, indices or a mask."""
        return Samples(
            **{name: getattr(self, name)[rows] for name in _COLUMNS},
            episodes=self.episodes[rows],
            commands=None if self._commands is None else self._commands[rows],
            steps=self.steps[rows],
            origins=self.origins[rows],
            signals={name: column[rows] for name, column in self.signals.items()},
            next_signals={name: column[rows] for name, column in self.next_signals.items()},
            sources=self.sources,
            joined=self.joined,
        )

    @property
    def commands(self) -> Floats:
        if self._commands is None:
            raise BagpilotError("these samples hold only indices: call for_task(task) first")
        return self._commands

    @property
    def episodes(self) -> Ints:
        if self._episodes is None:
            ends = (self.terminated | self.truncated)[:-1]
            ends |= (self.next_observations[:-1] != self.observations[1:]).any(axis=1)
            self._episodes = np.concatenate([[0], np.cumsum(ends)])[: len(self)]
        return self._episodes

    @property
    def steps(self) -> Ints:
        if self._steps is None:
            rows, begins = np.arange(len(self)), np.diff(self.episodes, prepend=-1) != 0
            self._steps = rows - np.maximum.accumulate(rows * begins)
        return self._steps

    @property
    def follows(self) -> Bools:
        """Which rows continue the row above, with no step missing."""
        follows = np.zeros(len(self), bool)
        follows[1:] = (np.diff(self.episodes) == 0) & (np.diff(self.steps) == 1)
        follows[1:] &= (self.observations[1:] == self.next_observations[:-1]).all(axis=1)
        follows[1:] &= ~self.terminated[:-1]
        return follows

    @property
    def episode_count(self) -> int:
        return len(np.unique(self.episodes))

    def for_task(self, task: Task) -> "Samples":
        """These samples, with their commands, and with actions of the task's kind."""
        space, known = task.actions, self._commands
        if known is None and space.discrete:
            if (highest := self.actions.max(initial=0)) >= len(space.names):
                raise BagpilotError(
                    f"the samples hold action {highest}, but task {task.name} has only "
                    f"0 to {len(space.names) - 1}"
                )
            known = space.commands(self.actions)
        elif known is None:
            known = self.actions[:, None].astype(float)
        if known.shape[1] != space.width:
            raise BagpilotError(
                f"the samples' commands have {known.shape[1]} value(s), but those of task "
                f"{task.name} have {space.width}"
            )
        if space.discrete and self.actions.ndim == 2:
            row = int(np.argmax(known[:, 0] != np.abs(known[:, 0]).round()))
            raise BagpilotError(
                f"actions[{row}] is {known[row, 0]}, but task {task.name} lists its actions, so it "
                "must be an index: 0, 1, 2, ..."
            )
        fitted = copy(self)
        fitted._commands, fitted.actions = known, self.actions if space.discrete else known
        return fitted

    def with_actions(self) -> "Samples":
        """Without the rows whose command is no listed action's."""
        if self.actions.ndim == 2 or self.actions.min(initial=0) > NO_ACTION:
            return self
        kept = self[self.actions != NO_ACTION]
        kept.dropped = {**self.dropped, "command fits no action": len(self) - len(kept)}
        kept.notes = self.notes
        return kept

    def columns(self, task: Task) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """The states left and reached, as the task's expressions read them."""
        names, count = task.observation_names, len(self)
        left = {**self.signals, **dict(zip(names, self.observations.T, strict=True))}
        reached = {**self.next_signals, **dict(zip(names, self.next_observations.T, strict=True))}
        indices = self.actions if self.actions.ndim == 1 else np.zeros(count)
        reached |= task.action_values(indices, self.commands.T, task.period)
        left = task.derivation.batch(left, {}, count)
        return left, task.derivation.batch(reached, left, count)

    @staticmethod
    def concatenate(parts: Sequence["Samples"]) -> "Samples":
        """Join recordings; their episodes stay apart."""
        if len(parts) == 1:
            return parts[0]
        names = [*_COLUMNS, "steps", *["commands"] * all(p._commands is not None for p in parts)]
        columns: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in parts]) for n in names}
        for side in _FURTHER:
            held = [getattr(part, side) for part in parts]
            shared = [name for name in held[0] if all(name in each for each in held)]
            columns[side] = {name: np.concatenate([each[name] for each in held]) for name in shared}
        firsts = np.cumsum([0] + [part.episodes.max(initial=-1) + 1 for part in parts])
        episodes = [part.episodes + first for part, first in zip(parts, firsts, strict=False)]
        sources = list(dict.fromkeys(source for part in parts for source in part.sources))
        places = [np.array([*map(sources.index, part.sources)] or [0], np.int32) for part in parts]
        return Samples(
            **columns,
            episodes=np.concatenate(episodes),
            origins=np.concatenate([at[p.origins] for at, p in zip(places, parts, strict=True)]),
            dropped=sum((Counter(part.dropped) for part in parts), Counter()),
            sources=sources,
            joined=[source for part in parts for source in part.joined],
            notes=[note for part in parts for note in part.notes],
        )

    def mirrored(self, task: Task) -> "Samples":
        """These samples and then their mirror images, if the task has a `mirror`.

        A mirror says nothing of the signals that are not observed, so those are left out.
        """
        if (mirror := task.mirror) is None:
            return self
        own = self.for_task(task)
        original = own if mirror.command_map is not None else own.with_actions()
        actions = mirror.of_actions(original.actions)
        image = Samples(
            original.observations * mirror.signs,
            actions,
            original.rewards,
            original.next_observations * mirror.signs,
            original.terminated,
            original.truncated,
            original.episodes,
            commands=task.actions.commands(actions)
            if mirror.command_map is None
            else mirror.of_commands(original.commands),
            steps=original.steps,
            origins=original.origins,
            sources=original.sources,
        )
        return Samples.concatenate([own, image])

    def to_d3rlpy(self) -> dict[str, Any]:
        """The keyword arguments of `d3rlpy.dataset.MDPDataset`.

        There a row's next state is the row below, so a cut episode gains a row for its last state.
        """
        if (listed := self.with_actions()) is not self:
            return listed.to_d3rlpy()
        breaks = (self.next_observations[:-1] != self.observations[1:]).any(axis=1)
        ends = np.r_[breaks | (np.diff(self.episodes) != 0), True][: len(self)] | self.truncated
        cuts = np.flatnonzero(ends & ~self.terminated)

        def padded(column: Any, last: Any) -> Any:
            return np.insert(column, cuts + 1, last, axis=0)

        return {
            "observations": padded(self.observations, self.next_observations[cuts]).astype("f4"),
            "actions": padded(self.actions, 0).reshape(
                len(self) + len(cuts), *self.actions.shape[1:] or [1]
            ),
            "rewards": padded(self.rewards, 0).astype("f4")[:, None],
            "terminals": padded(self.terminated, False).astype("f4"),
            "timeouts": padded(np.zeros(len(self), "f4"), 1),
        }

    def digest(self) -> str:
        """Differs if any number does."""
        digest = hashlib.sha256()
        columns = [getattr(self, name) for name in (*_COLUMNS, "episodes", "_commands")]
        for column in (*columns, *self.signals.values(), *self.next_signals.values()):
            if column is not None:
                digest.update(np.ascontiguousarray(column).tobytes())
        return digest.hexdigest()

    def action_counts(self, task: Task) -> dict[str, int]:
        """How often each of the task's actions was taken. A real-valued command has none."""
        if not task.actions.discrete:
            return {}
        names = enumerate(task.action_names)
        return {name: int(np.count_nonzero(self.actions == index)) for index, name in names}

    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each observation."""
        # Column by column: NumPy reduces a tall, narrow array along its rows very slowly.
        pairs = list(zip(self.observations.T, self.next_observations.T, strict=True))
        return (
            np.array([min(left.min(), reached.min()) for left, reached in pairs]),
            np.array([max(left.max(), reached.max()) for left, reached in pairs]),
        )


def _numbers(name: str, given: ArrayLike, dimensions: int) -> Floats:
    try:
        values = np.asarray(given, dtype=float)
    except (ValueError, TypeError) as error:
        raise BagpilotError(f"{name} must be an array of numbers: {error}") from None
    if values.ndim == 1 and dimensions == 2:
        values = values[:, None]
    elif values.ndim == 2 and dimensions == values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != dimensions:
        raise BagpilotError(f"{name} needs one row a transition, not the shape {values.shape}")
    if not -MAX_MAGNITUDE <= values.min(initial=0) <= values.max(initial=0) <= MAX_MAGNITUDE:
        place = np.argwhere(~(np.abs(values) <= MAX_MAGNITUDE))[0].tolist()
        raise BagpilotError(
            f"{name}{place} is {values[tuple(place)]}: samples must be finite, and within "
            f"+-{MAX_MAGNITUDE:g}; remove that row"
        )
    return values


def _actions(given: ArrayLike) -> Actions:
    """Indices, where the numbers could be; otherwise the rows of a real-valued command."""
    if isinstance(given, np.ndarray) and given.dtype.kind == "i" and given.ndim == 1:
        return given if given.min(initial=0) >= 0 else given[:, None].astype(float)
    values = _numbers("actions", given, 2)
    if values.shape[1] == 1 and (values == np.abs(values).round()).all():
        return values[:, 0].astype(np.int64)
    return values


def _whole(name: str, given: ArrayLike) -> Ints:
    if isinstance(given, np.ndarray) and given.dtype.kind == "i" and given.ndim == 1:
        values = whole = given
    else:
        values = _numbers(name, given, 1)
        whole = values.astype(np.int64)
    if whole.min(initial=0) < 0 or (whole is not values and (whole != values).any()):
        row = int(np.argmax((whole < 0) | (whole != values)))
        raise BagpilotError(f"{name}[{row}] is {values[row]}, but must be an index: 0, 1, 2, ...")
    return whole


def _flags(name: str, given: ArrayLike) -> Bools:
    if isinstance(given, np.ndarray) and given.dtype == bool and given.ndim == 1:
        return given
    return np.asarray(_numbers(name, given, 1) != 0)
