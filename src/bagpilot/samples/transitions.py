"""Transitions (s, a, r, s') as arrays."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.task.task import Task

# Beyond this a number is a fault in a sensor or a log, and its square would swamp all others.
MAX_MAGNITUDE = 1e12
_COLUMNS = (
    "observations",
    "actions",
    "rewards",
    "next_observations",
    "terminated",
    "truncated",
    "episodes",
)


class Samples:
    """One row a transition. `terminated` means that nothing follows; `truncated`, a cut.

    `episodes` numbers each row's episode. Without it, an episode ends at either flag, and where
    a row does not begin at the state that the row before it reached.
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
        dropped: Mapping[str, int] | None = None,
        sources: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> None:
        self.observations: Floats = _numbers("observations", observations, 2)
        self.actions: Ints = _whole("actions", actions)
        self.rewards: Floats = _numbers("rewards", rewards, 1)
        self.next_observations: Floats = _numbers("next_observations", next_observations, 2)
        self.terminated: Bools = _flags("terminated", terminated)
        self.truncated: Bools = _flags(
            "truncated", np.zeros(len(self), bool) if truncated is None else truncated
        )
        self._episodes = None if episodes is None else _whole("episodes", episodes)
        self.dropped = {cause: count for cause, count in (dropped or {}).items() if count}
        self.sources, self.notes = tuple(sources), tuple(notes)
        for name in _COLUMNS if episodes is not None else _COLUMNS[:-1]:
            if (rows := len(getattr(self, name))) != len(self):
                raise BagpilotError(f"{name} has {rows} rows, but actions has {len(self)}")
        if self.next_observations.shape != self.observations.shape:
            raise BagpilotError("observations and next_observations differ in their columns")

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"Samples({len(self)} transitions, {self.episode_count} episodes)"

    def __getitem__(self, rows: Any) -> "Samples":
        """The chosen rows: a slice, indices or a mask."""
        return Samples(*(getattr(self, name)[rows] for name in _COLUMNS), sources=self.sources)

    @property
    def episodes(self) -> Ints:
        if self._episodes is None:
            ends = (self.terminated | self.truncated)[:-1]
            ends |= (self.next_observations[:-1] != self.observations[1:]).any(axis=1)
            self._episodes = np.concatenate([[0], np.cumsum(ends)])[: len(self)]
        return self._episodes

    @property
    def episode_count(self) -> int:
        return len(np.unique(self.episodes))

    @staticmethod
    def concatenate(parts: Sequence["Samples"]) -> "Samples":
        """Join recordings; their episodes stay apart."""
        if len(parts) == 1:
            return parts[0]
        columns = {n: np.concatenate([getattr(p, n) for p in parts]) for n in _COLUMNS[:-1]}
        firsts = np.cumsum([0] + [part.episodes.max(initial=-1) + 1 for part in parts])
        episodes = [part.episodes + first for part, first in zip(parts, firsts, strict=False)]
        return Samples(
            **columns,
            episodes=np.concatenate(episodes),
            dropped=sum((Counter(part.dropped) for part in parts), Counter()),
            sources=list(dict.fromkeys(source for part in parts for source in part.sources)),
            notes=[note for part in parts for note in part.notes],
        )

    def mirrored(self, task: Task) -> "Samples":
        """These samples and then their mirror images, if the task has a `mirror`."""
        if task.mirror is None:
            return self
        signs, images = task.mirror
        image = Samples(
            self.observations * signs,
            images[self.actions],
            self.rewards,
            self.next_observations * signs,
            self.terminated,
            self.truncated,
            self.episodes,
        )
        return Samples.concatenate([self, image])

    def to_d3rlpy(self) -> dict[str, Any]:
        """The keyword arguments of `d3rlpy.dataset.MDPDataset`.

        There a row's next state is the row below, so a cut episode gains a row for its last state.
        """
        breaks = (self.next_observations[:-1] != self.observations[1:]).any(axis=1)
        ends = np.r_[breaks | (np.diff(self.episodes) != 0), True][: len(self)] | self.truncated
        cuts = np.flatnonzero(ends & ~self.terminated)

        def padded(column: Any, last: Any) -> Any:
            return np.insert(column, cuts + 1, last, axis=0)

        return {
            "observations": padded(self.observations, self.next_observations[cuts]).astype("f4"),
            "actions": padded(self.actions, 0)[:, None],
            "rewards": padded(self.rewards, 0).astype("f4")[:, None],
            "terminals": padded(self.terminated, False).astype("f4"),
            "timeouts": padded(np.zeros(len(self), "f4"), 1),
        }

    def digest(self) -> str:
        """Differs if any number does."""
        digest = hashlib.sha256()
        for name in _COLUMNS:
            digest.update(np.ascontiguousarray(getattr(self, name)).data)
        return digest.hexdigest()

    def action_counts(self, task: Task) -> dict[str, int]:
        """How often each of the task's actions was taken."""
        counts = np.bincount(self.actions, minlength=len(task.action_names))
        return dict(zip(task.action_names, counts.tolist(), strict=True))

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
