"""Games of Tetris, played by the placement whose features score highest.

The seven pieces are equally likely and drop straight down. A placement that sticks out of the
board is not allowed, and a game ends when a piece has no other.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from bagpilot.arrays import Floats, Ints
from bagpilot.errors import BagpilotError
from bagpilot.textbook.tetris.board import (
    MAX_FEATURES,
    MAX_ROWS,
    OUTCOMES,
    count_bits,
    dellacherie_features,
    drop,
    lagoudakis_features,
)
from bagpilot.textbook.tetris.pieces import HEIGHTS, LANES, PIECES, PLACEMENTS, WIDTH

ROWS = 20
# The number of weights says which features they are for.
DELLACHERIE_WEIGHTS = (-1, 1, -1, -1, -4, -1)
HAND_MADE_WEIGHTS = (0, 0, 0, 0, 0, -1, -4, -1, 0, 2)
_DELLACHERIE, _PIECE_COUNT = len(DELLACHERIE_WEIGHTS), len(PIECES)
_NONE = -1


class Player:
    """Six weights for Dellacherie's features, or ten for those of Lagoudakis, Parr and Littman."""

    def __init__(self, weights: ArrayLike, rows: int = ROWS) -> None:
        self._weights, self._rows = np.array(weights, np.float32), rows
        if self._weights.shape not in ((_DELLACHERIE,), (MAX_FEATURES,)):
            raise BagpilotError(f"a Tetris player has {_DELLACHERIE} or {MAX_FEATURES} weights")
        if not 4 <= rows <= MAX_ROWS:
            raise BagpilotError(f"a Tetris board has 4 to {MAX_ROWS} rows, not {rows}")

    def play(self, games: int, rng: np.random.Generator, max_lines: int = 10**7) -> Ints:
        """The lines that each game clears; one that reaches `max_lines` stops there."""
        lines = [_play(self._weights, self._rows, max_lines, rng) for _ in range(games)]
        return np.minimum(lines, max_lines)

    def record(self, moves: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """The features of each move, and the board that it leaves; over as many games as needed."""
        features, boards = _record(self._weights, self._rows, moves, rng)
        return features, boards

    def expected_features(self, boards: Ints) -> Floats:
        """Of the next move on each board, over the seven pieces; zero where a piece loses."""
        return np.asarray(_expect(self._weights, self._rows, np.asarray(boards, np.int32)))


@njit(cache=True)
def _choose(weights: Any, rows: int, board: Any, piece: int, out: Any) -> int:
    """The best lane, the first of equals; or `_NONE`."""
    heights = HEIGHTS[piece]
    drop(board, piece, out)
    if len(weights) == _DELLACHERIE:
        dellacherie_features(heights, rows, out)
    else:
        lagoudakis_features(board, out)
    for lane in range(LANES):
        out.scores[lane] = 0 if out.landing[lane] + heights[lane] <= rows else -np.inf
    for feature in range(len(weights)):
        weight = weights[feature]
        for lane in range(LANES):
            out.scores[lane] += weight * out.features[feature, lane]
    best, highest = _NONE, np.float32(-np.inf)
    for lane in range(PLACEMENTS):
        if out.scores[lane] > highest:
            best, highest = lane, out.scores[lane]
    return best


@njit(inline="always")
def _move(weights: Any, rows: int, board: Any, rng: Any, out: Any) -> int:
    lane = _choose(weights, rows, board, int(rng.random() * _PIECE_COUNT), out)
    for x in range(WIDTH):
        board[x] = 0 if lane == _NONE else out.boards[x, lane]
    return lane


@njit(cache=True)
def _play(weights: Any, rows: int, max_lines: int, rng: Any) -> int:
    board, outcomes, lines = np.zeros(WIDTH, np.int32), np.zeros(1, OUTCOMES), 0
    while lines < max_lines:
        lane = _move(weights, rows, board, rng, outcomes[0])
        if lane == _NONE:
            break
        lines += count_bits(outcomes[0].full[lane])
    return lines


@njit(cache=True)
def _record(weights: Any, rows: int, moves: int, rng: Any) -> tuple[Any, Any]:
    board, outcomes, done = np.zeros(WIDTH, np.int32), np.zeros(1, OUTCOMES), 0
    features, boards = np.empty((moves, len(weights))), np.empty((moves, WIDTH), np.int32)
    while done < moves:
        lane = _move(weights, rows, board, rng, outcomes[0])
        if lane != _NONE:
            for feature in range(len(weights)):
                features[done, feature] = outcomes[0].features[feature, lane]
            for x in range(WIDTH):
                boards[done, x] = board[x]
            done += 1
    return features, boards


@njit(cache=True)
def _expect(weights: Any, rows: int, boards: Any) -> Any:
    outcomes, mean = np.zeros(1, OUTCOMES), np.zeros((len(boards), len(weights)))
    for index in range(len(boards)):
        for piece in range(_PIECE_COUNT):
            lane = _choose(weights, rows, boards[index], piece, outcomes[0])
            for feature in range(0 if lane == _NONE else len(weights)):
                mean[index, feature] += outcomes[0].features[feature, lane] / _PIECE_COUNT
    return mean
