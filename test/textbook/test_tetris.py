from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("numba")

from bagpilot import BagpilotError
from bagpilot.textbook.tetris import board as bits
from bagpilot.textbook.tetris.game import DELLACHERIE_WEIGHTS, HAND_MADE_WEIGHTS, Player
from bagpilot.textbook.tetris.learners import tetris_lspi, tetris_search
from bagpilot.textbook.tetris.pieces import CELLS, FAR, HEIGHTS

ROWS = 20


def as_grid(columns):
    """[row, column], the floor first, with room above the board."""
    return (np.asarray(columns) >> np.arange(ROWS + 8)[:, None] & 1).astype(bool)


def slow_drop(grid, shape):
    """Lower the piece a row at a time. Gives the board left, the landing row, and rows removed."""
    landing = ROWS + 1
    while landing and not (np.roll(shape, landing - 1, axis=0) & grid).any():
        landing -= 1
    piece = np.roll(shape, landing, axis=0)
    full = (grid | piece).all(axis=1)
    left = np.vstack([(grid | piece)[~full], np.zeros((full.sum(), 10), bool)])
    return left, landing, full.sum(), piece[full].sum()


def slow_surface(grid):
    heights = np.array([max(np.flatnonzero(column) + 1, default=0) for column in grid.T])
    holes = sum(not grid[y, x] for x in range(10) for y in range(heights[x]))
    return np.array([heights.max(), holes, np.abs(np.diff(heights)).sum(), heights.mean()])


def slow_lagoudakis(before, after, lines):
    return [1, *slow_surface(before), *(slow_surface(after) - slow_surface(before)), lines]


def slow_transitions_holes_and_wells(grid):
    walled = np.pad(grid[:ROWS], ((0, 0), (1, 1)), constant_values=True)
    floored = np.pad(grid, ((1, 0), (0, 0)), constant_values=True)
    wells = 0
    for y, x in np.argwhere(walled[:, :-2] & walled[:, 2:]):
        while y >= 0 and not grid[y, x]:
            wells, y = wells + 1, y - 1
    return [np.diff(walled).sum(), np.diff(floored, axis=0).sum(), slow_surface(grid)[1], wells]


def legal_drops(grid, piece):
    for lane in np.flatnonzero(HEIGHTS[piece] < FAR):
        after, landing, lines, cells = slow_drop(grid, as_grid(CELLS[piece, :, lane]))
        if landing + HEIGHTS[piece, lane] <= ROWS:
            yield lane, after, landing, lines, cells


def test_the_pieces_have_their_known_numbers_of_placements():
    assert (HEIGHTS < FAR).sum(axis=1).tolist() == [17, 9, 34, 17, 17, 34, 34]
    placements = {tuple(CELLS[piece, :, lane]) for piece, lane in np.argwhere(HEIGHTS < FAR)}
    assert len(placements) == 162
    assert {as_grid(columns).sum() for columns in placements} == {4}


@given(st.integers(0, 10**6), st.integers(0, 6), st.integers(0, ROWS), st.floats(0.3, 1))
def test_bitboards_agree_with_a_plain_grid(seed, piece, height, density):
    rng, grid = np.random.default_rng(seed), as_grid([0] * 10)
    grid[:height] = rng.random((height, 10)) < density
    gap = rng.integers(10)
    grid[:, gap] = False  # no row is full yet, and many are one piece short
    grid[max(height - 2, 0) :, gap : gap + 2] = False
    columns = (2 ** np.arange(len(grid)) @ grid).astype(np.int32)
    first, second = np.zeros(2, bits.OUTCOMES)
    for out in (first, second):
        bits.drop(columns, piece, out)
    bits.dellacherie_features(HEIGHTS[piece], ROWS, first)
    bits.lagoudakis_features(columns, second)
    for lane, after, landing, lines, cells in legal_drops(grid, piece):
        assert (as_grid(first["boards"][:, lane]) == after).all()
        middle = landing + (HEIGHTS[piece, lane] - 1) / 2
        expected = [middle, lines * cells, *slow_transitions_holes_and_wells(after)]
        assert first["features"][:6, lane].tolist() == expected
        assert second["features"][:, lane] == pytest.approx(slow_lagoudakis(grid, after, lines))


def test_expected_features_average_the_best_legal_move_of_each_piece():
    player = Player(HAND_MADE_WEIGHTS)
    boards = player.record(3000, np.random.default_rng(0))[1]
    boards = boards[np.argsort(boards.sum(axis=1))[[100, 2000, -2, -1]]]  # the last two nearly lost
    for columns, found in zip(boards, player.expected_features(boards), strict=True):
        grid, total = as_grid(columns), np.zeros(10)
        for piece in range(7):
            moves = [slow_lagoudakis(grid, d[1], d[3]) for d in legal_drops(grid, piece)]
            total += max(moves, key=lambda move: np.dot(move, HAND_MADE_WEIGHTS), default=0)
        assert found == pytest.approx(total / 7, abs=1e-5)
    assert not player.expected_features(np.array([[2**ROWS - 1, 1 << 19] * 5])).any()


def test_lines_account_for_every_cell():
    features, boards = Player(HAND_MADE_WEIGHTS).record(100, np.random.default_rng(0))
    assert as_grid(boards[-1]).sum() == 4 * 100 - 10 * features[:, -1].sum()


def test_a_game_stops_at_the_cap():
    lines = Player(DELLACHERIE_WEIGHTS).play(2, np.random.default_rng(0), max_lines=3000)
    assert lines.tolist() == [3000, 3000]


def test_lspi_outplays_the_player_that_made_its_samples():
    rng = np.random.default_rng(0)
    learned = Player(tetris_lspi(rng).iterates[-1])
    assert learned.play(50, rng).mean() > 3 * Player(HAND_MADE_WEIGHTS).play(50, rng).mean()


def test_the_search_learns_to_play_from_zero():
    rng = np.random.default_rng(0)
    *_, last = islice(tetris_search(rng, games=2), 7)
    assert Player(last.mean).play(3, rng, max_lines=20_000).mean() > 10_000


@pytest.mark.parametrize(("weights", "rows"), [([1, 2], 20), (DELLACHERIE_WEIGHTS, 40)])
def test_a_player_that_does_not_fit_is_refused(weights, rows):
    with pytest.raises(BagpilotError, match="Tetris"):
        Player(weights, rows)
