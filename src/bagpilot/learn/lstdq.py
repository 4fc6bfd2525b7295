"""LSTDQ's system, kept in blocks by action and updated as the policy changes.

A = G - gamma C. G and b depend on no policy, and are summed once. C[a, b] sums phi(s) phi(s')^T
over the samples that took action a and whose greedy next action is b; a new policy moves only
those samples whose b changed. See docs/mathematics.md.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.learn.linear import System
from bagpilot.learn.threads import serial_blas, thread_map
from bagpilot.policy.bases import Basis
from bagpilot.samples.transitions import Samples

MAX_WEIGHTS = 6000
# Features of next states are kept up to this size; the rest are computed again each iteration.
CACHE_BYTES = 512 * 2**20
_BLOCK_FEATURES = 200_000  # about what a core's cache holds
_THREADED_FROM = 500_000  # features in all


@dataclass
class _Block:
    """Samples that took one action, and either all ended their episode or none did."""

    action: int
    rows: Ints
    signs: Floats | None  # where these are mirror images
    terminal: bool
    cached: bool
    greedy: Ints
    next_features: Floats | None = None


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
        self.gram = np.zeros((action_count, size, size))
        self.vector = np.zeros(self.shape)
        self._cross = np.zeros((action_count, action_count, size, size))
        self._threaded = self.count * size >= _THREADED_FROM
        self.moved = False  # from the first policy
        blocks = list(self._split(mirror, cache_bytes))
        self._continuing = [block for block in blocks if not block.terminal]
        with serial_blas():
            sums = thread_map(self._sum, blocks, self._threaded)
            for block, (gram, vector, cross) in zip(blocks, sums, strict=True):
                self.gram[block.action] += gram
                self.vector[block.action] += vector
                self._cross[block.action, 0] += cross

    def follow(self, weights: Floats) -> int:
        """Change to the greedy policy of `weights`; return how many samples that moved."""
        weights, moved = weights.reshape(self.shape), 0
        with serial_blas():
            moves = thread_map(lambda b: self._move(b, weights), self._continuing, self._threaded)
            for block, (count, change) in zip(self._continuing, moves, strict=True):
                if count:
                    self._cross[block.action] += change
                    moved += count
                    self.moved = True
        return moved

    def system(self, gamma: float, ridge: float = 0.0, scale: bool = False) -> System:
        """The system whose solution is the value of the policy followed.

        With `scale`, ridge and conditioning are those of features with a root mean square of one.
        """
        action_count, size = self.shape
        matrix = np.multiply(self._cross.transpose(0, 2, 1, 3), -gamma, order="C")
        for action in range(action_count):
            matrix[action, :, action] += self.gram[action]
        scales = None
        if scale:
            squares = np.einsum("aii->i", self.gram) / self.count
            scales = np.tile(np.sqrt(np.where(squares > 0, squares, 1.0)), action_count)
        return System(matrix.reshape(action_count * size, -1), self.vector.ravel(), ridge, scales)

    def _split(self, mirror: tuple[Floats, Ints] | None, cache_bytes: int) -> Iterator[_Block]:
        action_count, size = self.shape
        length = max(_BLOCK_FEATURES // size, 2 * size)
        groups = self.samples.actions.astype(np.int16) * 2 + self.samples.terminated
        for group in range(2 * action_count):
            action, terminal = divmod(group, 2)
            rows = np.flatnonzero(groups == group)
            sides = [(action, None), *([(int(mirror[1][action]), mirror[0])] if mirror else [])]
            for part in np.array_split(rows, -(-len(rows) // length)) if len(rows) else ():
                for taken, signs in sides:
                    cache_bytes -= 0 if terminal else 8 * size * len(part)
                    greedy = np.zeros(len(part), np.uint8)
                    yield _Block(taken, part, signs, bool(terminal), cache_bytes >= 0, greedy)

    def _features(self, observations: Floats, rows: Ints, signs: Floats | None) -> Floats:
        chosen = observations.take(rows, axis=0)
        return self.basis(chosen if signs is None else chosen * signs)

    def _next_features(self, block: _Block) -> Floats:
        if block.next_features is not None:
            return block.next_features
        features = self._features(self.samples.next_observations, block.rows, block.signs)
        features = np.ascontiguousarray(features)
        if block.cached:
            block.next_features = features
        return features

    def _sum(self, block: _Block) -> tuple[Floats, Floats, Floats | float]:
        features = self._features(self.samples.observations, block.rows, block.signs)
        cross = 0.0 if block.terminal else features.T @ self._next_features(block)
        return features.T @ features, self.samples.rewards.take(block.rows) @ features, cross

    def _move(self, block: _Block, weights: Floats) -> tuple[int, Floats | float]:
        action_count, size = self.shape
        next_features = self._next_features(block)
        old, new = block.greedy, first_maxima(weights @ next_features.T)
        changed = np.flatnonzero(new != old)
        if not len(changed):
            return 0, 0.0
        block.greedy = new
        # Sorted by (old, new), each sample enters one product, which leaves one sum for another.
        moves = old[changed].astype(np.uint16) * np.uint16(action_count) + new[changed]
        order = moves.argsort(kind="stable")
        changed, moves = changed[order], moves[order]
        left = self._features(self.samples.observations, block.rows[changed], block.signs)
        reached = next_features.take(changed, axis=0)
        change = np.zeros((action_count, size, size))
        starts = np.flatnonzero(moves[1:] != moves[:-1]) + 1
        for start, end in pairwise([0, *starts.tolist(), len(moves)]):
            product = left[start:end].T @ reached[start:end]
            source, target = divmod(int(moves[start]), action_count)
            change[source] -= product
            change[target] += product
        return len(changed), change


def first_maxima(values: Floats) -> Ints:
    """`values.argmax(axis=0)` as bytes, several times as fast for a few long rows."""
    best, index = values[0], np.zeros(values.shape[1], np.uint8)
    for row in range(1, len(values)):
        np.maximum(index, (values[row] > best).view(np.uint8) * np.uint8(row), out=index)
        if row + 1 < len(values):
            best = np.maximum(best, values[row])
    return index
