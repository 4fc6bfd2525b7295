"""Drops a piece everywhere at once, and describes each result.

A board is ten integers, one a column, with bit 0 at the floor. The loops over lanes have no
branches and fixed strides, so that they compile to vector instructions. Numba would widen the
arithmetic to 64 bits, and halve the lanes in a register: hence the casts.
"""

from typing import Any

import numpy as np
from numba import int32, njit, types
from numba.extending import intrinsic

from bagpilot.textbook.tetris.pieces import CELLS, LANES, PLACEMENTS, UNDERSIDES, WIDTH

MAX_ROWS = 24
MAX_FEATURES = 10
# What becomes of the board with each placement of one piece.
OUTCOMES = np.dtype(
    [
        ("boards", np.int32, (WIDTH, LANES)),  # with full rows removed
        ("landing", np.int32, (LANES,)),  # the row of the piece's lowest cell
        ("full", np.int32, (LANES,)),  # a bit for each row removed
        ("eroded", np.int32, (LANES,)),  # rows removed, times the piece's cells in them
        ("wells", np.int32, (WIDTH, LANES)),
        ("features", np.float32, (MAX_FEATURES, LANES)),
        ("scores", np.float32, (LANES,)),
    ]
)


def _emit_count(context: Any, builder: Any, signature: Any, given: Any) -> Any:
    return builder.ctpop(given[0])


def _emit_leading_zeros(context: Any, builder: Any, signature: Any, given: Any) -> Any:
    return builder.ctlz(given[0], context.get_constant(types.boolean, False))


# The processor's own instructions, which Numba has no names for.
count_bits: Any = intrinsic(lambda typing, bits: (int32(int32), _emit_count))
_leading_zeros: Any = intrinsic(lambda typing, bits: (int32(int32), _emit_leading_zeros))


@njit(inline="always")
def _height(column: int) -> Any:
    return int32(32 - _leading_zeros(column))


@njit(cache=True)
def drop(board: Any, piece: int, out: Any) -> None:
    """Fill `boards`, `landing`, `full` and `eroded`."""
    for lane in range(LANES):
        out.landing[lane], out.full[lane], out.eroded[lane] = 0, -1, 0
    for x in range(WIDTH):
        height = _height(board[x])
        for lane in range(LANES):
            out.landing[lane] = max(out.landing[lane], int32(height - UNDERSIDES[piece, x, lane]))
    for x in range(WIDTH):
        before = board[x]
        for lane in range(LANES):
            column = int32(before | int32(CELLS[piece, x, lane] << (out.landing[lane] & 31)))
            out.boards[x, lane] = column
            out.full[lane] &= column
    for lane in range(PLACEMENTS):
        full = out.full[lane]
        if full:
            for x in range(WIDTH):
                out.eroded[lane] += count_bits(full & ~board[x]) * count_bits(full)
        while full:
            row = 1 << (_height(full) - 1)
            for x in range(WIDTH):
                column = out.boards[x, lane]
                out.boards[x, lane] = (column & (row - 1)) | ((column >> 1) & -row)
            full = int32(full ^ row)


@njit(cache=True)
def dellacherie_features(heights: Any, rows: int, out: Any) -> None:
    """Landing height, eroded cells, row transitions, column transitions, holes and wells."""
    wall = int32((1 << rows) - 1)
    for lane in range(LANES):
        along_rows = along_columns = holes = int32(0)
        left = wall
        for x in range(WIDTH):
            column = out.boards[x, lane]
            right = out.boards[x + 1, lane] if x + 1 < WIDTH else wall
            along_rows = int32(along_rows + count_bits(column ^ left))
            along_columns = int32(along_columns + count_bits(column ^ (2 * column + 1)))
            holes = int32(holes + _height(column) - count_bits(column))
            out.wells[x, lane] = left & right & ~column
            left = column
        twice_landing = int32(2 * out.landing[lane] + heights[lane] - 1)
        out.features[0, lane] = np.float32(twice_landing) / np.float32(2)
        out.features[1, lane] = out.eroded[lane]
        out.features[2, lane] = int32(along_rows + count_bits(left ^ wall))
        out.features[3, lane] = along_columns
        out.features[4, lane] = holes
        out.features[5, lane] = 0
    # Each cell of a well sinks through the empty cells below it, and counts at every level.
    sinking = int32(1)
    while sinking:
        sinking = int32(0)
        for lane in range(LANES):
            cells = int32(0)
            for x in range(WIDTH):
                cells = int32(cells + count_bits(out.wells[x, lane]))
                sunk = int32((out.wells[x, lane] >> 1) & ~out.boards[x, lane])
                out.wells[x, lane] = sunk
                sinking = int32(sinking | sunk)
            out.features[5, lane] += np.float32(cells)


@njit(inline="always")
def _surface(board: Any) -> tuple[Any, Any, Any, Any]:
    highest = total = cells = roughness = int32(0)
    left = _height(board[0])
    for x in range(WIDTH):
        height = _height(board[x])
        highest, total = max(highest, height), int32(total + height)
        cells = int32(cells + count_bits(board[x]))
        roughness = int32(roughness + abs(int32(height - left)))
        left = height
    return highest, int32(total - cells), roughness, total


@njit(cache=True)
def lagoudakis_features(board: Any, out: Any) -> None:
    """A constant; the greatest height, holes, roughness and mean height; their changes; lines."""
    highest, holes, roughness, total = _surface(board)
    for lane in range(PLACEMENTS):
        after = _surface(out.boards[:, lane])
        out.features[0, lane] = 1
        out.features[1, lane], out.features[5, lane] = highest, after[0] - highest
        out.features[2, lane], out.features[6, lane] = holes, after[1] - holes
        out.features[3, lane], out.features[7, lane] = roughness, after[2] - roughness
        out.features[4, lane], out.features[8, lane] = total / WIDTH, (after[3] - total) / WIDTH
        out.features[9, lane] = count_bits(out.full[lane])
