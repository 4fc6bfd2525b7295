"""LSTDQ's system, kept in blocks by action and updated as the policy changes.

A = G - gamma C. G and b depend on no policy, and are summed once. C[a, b] sums phi(s) phi(s')^T
over the samples that took action a and whose greedy next action is b. A new policy's C is that of
the nearest one known, with only the samples moved whose b differs. See docs/mathematics.md.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.learn.linear.system import System
from bagpilot.policy.bases.features import Basis
from bagpilot.samples.transitions import Samples
from bagpilot.threads import serial_blas, thread_map

MAX_WEIGHTS = 6000
# Features of next states are kept up to this size; the rest are computed again each iteration.
CACHE_BYTES = 512 * 2**20
_HISTORY_BYTES = 128 * 2**20  # of earlier policies' sums
BLOCK_FEATURES = 600_000  # a few fit in the last-level cache
_THREADED_FROM = 500_000  # features in all
_NARROW = 16  # features, up to which one matrix product beats one for each action
_PROBES = 256  # next states on which policies are compared


@dataclass
class _Block:
    """Samples that took one action, and either all ended their episode or none did."""

    action: int
    rows: Ints
    signs: Floats | None  # where these are mirror images
    terminal: bool
    cache: Floats | None = None  # of the next states' features


class _Policy(NamedTuple):
    """A policy's greedy next actions, at the probes and in each block, and its C."""

    at_probes: Ints
    in_blocks: list[Ints]
    cross: Floats


class Lstdq:
    """Starts at the policy that always takes the first action, as zero weights do."""

    def __init__(
        self,
        samples: Samples,
        basis: Basis,
        action_count: int,
        mirror: tuple[Floats, Ints] | None = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        size = basis.size
        if size * action_count > MAX_WEIGHTS:
            raise BagpilotError(
                f"{size} features for each of {action_count} actions are over the limit of "
                f"{MAX_WEIGHTS} weights: use a smaller basis"
            )
        self.samples, self.basis, self.shape = samples, basis, (action_count, size)
        self.count = len(samples) * (2 if mirror else 1)
        self.gram, self._total = np.zeros((2, action_count, size, size))
        self.vector = np.zeros(self.shape)
        self._threaded = self.count * size >= _THREADED_FROM
        blocks = list(self._split(mirror))
        self._continuing = [block for block in blocks if not block.terminal]
        self._allot_cache(cache_bytes)
        with serial_blas():
            sums = thread_map(self._sum, blocks, self._threaded)
            for block, (gram, vector, cross) in zip(blocks, sums, strict=True):
                self.gram[block.action] += gram
                self.vector[block.action] += vector
                self._total[block.action] += cross
        spread = slice(None, None, len(samples) // _PROBES + 1)
        self._probes = basis(samples.next_observations[spread][~samples.terminated[spread]])
        self._current = self._constant(0)
        kept = _HISTORY_BYTES // (self._current.cross.nbytes + self.count)
        self._history: deque[_Policy] = deque(maxlen=min(max(kept, 1), 12))

    def follow(self, weights: Floats) -> None:
        """Change to the greedy policy of `weights`."""
        weights = weights.reshape(self.shape)
        advantages = weights[1:] - weights[0]
        if not advantages.any():
            self._current = self._constant(0)
            return
        with serial_blas():
            at_probes = _greedy(self._probes, advantages)
            nearest = self._nearest(at_probes)
            self._current = policy = _Policy(at_probes, [], nearest.cross.copy())
            pairs = zip(self._continuing, nearest.in_blocks, strict=True)
            moves = thread_map(partial(self._move, advantages), pairs, self._threaded)
            for block, (greedy, change) in zip(self._continuing, moves, strict=True):
                policy.in_blocks.append(greedy)
                if change is not None:
                    policy.cross[block.action] += change
        self._history.appendleft(policy)

    def system(self, gamma: float, ridge: float = 0.0, scale: bool = False) -> System:
        """The system whose solution is the value of the policy followed.

        With `scale`, ridge and conditioning are those of features with a root mean square of one.
        """
        action_count, size = self.shape
        matrix = np.multiply(self._current.cross.transpose(0, 2, 1, 3), -gamma, order="C")
        for action in range(action_count):
            matrix[action, :, action] += self.gram[action]
        scales = None
        if scale:
            squares = np.einsum("aii->i", self.gram) / self.count
            scales = np.tile(np.sqrt(np.where(squares > 0, squares, 1.0)), action_count)
        return System(matrix.reshape(action_count * size, -1), self.vector.ravel(), ridge, scales)

    def _constant(self, action: int) -> _Policy:
        """The policy that always takes one action needs no sum of its own."""
        cross = np.zeros((self.shape[0], *self._total.shape))
        cross[:, action] = self._total
        lengths = [len(self._probes), *(len(block.rows) for block in self._continuing)]
        same = np.full(max(lengths), action, np.uint8)
        return _Policy(same[: lengths[0]], [same[:length] for length in lengths[1:]], cross)

    def _nearest(self, at_probes: Ints) -> _Policy:
        """Oscillating LSPI comes back near earlier policies. Any choice gives the same sums."""
        counts = np.bincount(at_probes, minlength=1)
        agreements = [np.count_nonzero(old.at_probes == at_probes) for old in self._history]
        if agreements and max(agreements) >= counts.max():
            return self._history[agreements.index(max(agreements))]
        return self._constant(int(counts.argmax()))

    def _split(self, mirror: tuple[Floats, Ints] | None) -> Iterator[_Block]:
        action_count, size = self.shape
        length = max(BLOCK_FEATURES // size, 2 * size)
        groups = self.samples.actions.astype(np.int16) * 2 + self.samples.terminated
        for group in range(2 * action_count):
            action, terminal = divmod(group, 2)
            rows = np.flatnonzero(groups == group)
            sides = [(action, None), *([(int(mirror[1][action]), mirror[0])] if mirror else [])]
            for part in np.array_split(rows, -(-len(rows) // length)) if len(rows) else ():
                for taken, signs in sides:
                    yield _Block(taken, part, signs, bool(terminal))

    def _allot_cache(self, cache_bytes: int) -> None:
        """One array, since the system maps a large one in far fewer pages than many small ones."""
        size, wanted = self.shape[1], sum(len(block.rows) for block in self._continuing)
        free = np.empty((min(wanted, cache_bytes // (8 * size)), size))
        for block in self._continuing:
            if len(block.rows) <= len(free):
                block.cache, free = free[: len(block.rows)], free[len(block.rows) :]

    def _features(self, observations: Floats, rows: Ints, signs: Floats | None) -> Floats:
        chosen = observations.take(rows, axis=0)
        return self.basis(chosen if signs is None else chosen * signs)

    def _sum(self, block: _Block) -> tuple[Floats, Floats, Floats | float]:
        left = self._features(self.samples.observations, block.rows, block.signs)
        gram, vector = left.T @ left, self.samples.rewards.take(block.rows) @ left
        if block.terminal:
            return gram, vector, 0.0
        reached = self._features(self.samples.next_observations, block.rows, block.signs)
        if block.cache is not None:
            block.cache[:] = reached
        return gram, vector, left.T @ reached

    def _move(self, advantages: Floats, pair: tuple[_Block, Ints]) -> tuple[Ints, Floats | None]:
        """A block's greedy next actions, and how its sums differ from those of the old ones."""
        (block, old), (action_count, size) = pair, self.shape
        reached = block.cache
        if reached is None:
            reached = self._features(self.samples.next_observations, block.rows, block.signs)
        new = _greedy(reached, advantages)
        changed = np.flatnonzero(new != old)
        if not len(changed):
            return old, None
        # Sorted by (old, new), each sample enters one product, which leaves one sum for another.
        moves = old.take(changed).astype(np.uint16) * np.uint16(action_count) + new.take(changed)
        order = moves.argsort(kind="stable")
        changed, moves = changed.take(order), moves.take(order)
        left = self._features(self.samples.observations, block.rows.take(changed), block.signs)
        reached = reached.take(changed, axis=0)
        change = np.zeros((action_count, size, size))
        starts = np.flatnonzero(moves[1:] != moves[:-1]) + 1
        for start, end in pairwise([0, *starts.tolist(), len(moves)]):
            product = left[start:end].T @ reached[start:end]
            source, target = divmod(int(moves[start]), action_count)
            change[source] -= product
            change[target] += product
        return new, change


def _greedy(features: Floats, advantages: Floats) -> Ints:
    """The first best action of each row, given each other action's weights less the first's.

    For a few actions this is several times as fast as `argmax`.
    """
    narrow = features.shape[1] <= _NARROW
    values, *others = advantages @ features.T if narrow else [features @ row for row in advantages]
    best, index = 0.0, (values > 0).view(np.uint8)
    for action, following in enumerate(others, 2):
        best, values = np.maximum(values, best, out=values), following
        np.maximum(index, (values > best).view(np.uint8) * np.uint8(action), out=index)
    return np.asarray(index)
