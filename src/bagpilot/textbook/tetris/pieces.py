"""Every way to drop each piece, as tables with a lane for each placement."""

import numpy as np
from numpy.typing import NDArray

WIDTH = 10
PIECES = ("####", "##/##", "###/.#.", ".##/##.", "##./.##", "###/#..", "###/..#")
# A piece has at most 34 placements; the rest is padding, to fill whole vector registers.
PLACEMENTS, LANES = 34, 48
FAR = 64  # above any board

Table = NDArray[np.int32]


def _placements() -> tuple[Table, Table, Table]:
    cells = np.zeros((len(PIECES), WIDTH, LANES), np.int32)
    undersides, heights = np.full_like(cells, FAR), np.full_like(cells[:, 0], FAR)
    for piece, drawing in enumerate(PIECES):
        grid = np.array([[mark == "#" for mark in row] for row in reversed(drawing.split("/"))])
        turns = {str(turn): turn for turn in (np.rot90(grid, count) for count in range(4))}
        drops = [(t, left) for t in turns.values() for left in range(WIDTH + 1 - t.shape[1])]
        for lane, (turn, left) in enumerate(drops):
            columns = slice(left, left + turn.shape[1])
            cells[piece, columns, lane] = 2 ** np.arange(len(turn)) @ turn
            undersides[piece, columns, lane] = turn.argmax(axis=0)
            heights[piece, lane] = len(turn)
    return cells, undersides, heights


# CELLS[piece, column, lane]: a bit for each cell of the piece in that column of the board.
# UNDERSIDES[piece, column, lane]: the lowest of those cells, or FAR.
# HEIGHTS[piece, lane]: the rows that the piece spans, or FAR in a lane of padding.
CELLS, UNDERSIDES, HEIGHTS = _placements()
