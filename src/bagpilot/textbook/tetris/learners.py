"""Two ways to a Tetris player's weights: LSPI on recorded moves, and a search by playing."""

from collections.abc import Iterator

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto.cross_entropy import Generation, cross_entropy
from bagpilot.learn.linear.iteration import Iteration, iterate
from bagpilot.textbook.prediction import fixed_point
from bagpilot.textbook.tetris.game import DELLACHERIE_WEIGHTS, HAND_MADE_WEIGHTS, Player

# On ten rows a good player's game takes a thousandth of the time, and good weights carry over.
SEARCH_ROWS = 10


def tetris_lspi(
    rng: np.random.Generator, moves: int = 10_000, gamma: float = 0.99, iterations: int = 10
) -> Iteration:
    """LSPI on moves of the hand-made player. All placements share the ten features."""
    features, boards = Player(HAND_MADE_WEIGHTS).record(moves, rng)
    lines = features[:, -1]

    def improve(weights: Floats) -> Floats:
        return fixed_point(
            features, Player(weights).expected_features(boards), lines, gamma
        ).solve()

    return iterate(improve, np.zeros(len(HAND_MADE_WEIGHTS)), iterations, 1e-6)


def tetris_search(rng: np.random.Generator, games: int = 5) -> Iterator[Generation]:
    """The noisy cross-entropy method on Dellacherie's features, from zero weights."""

    def score(population: Floats) -> Floats:
        return np.array([Player(each, SEARCH_ROWS).play(games, rng).mean() for each in population])

    return cross_entropy(score, np.zeros(len(DELLACHERIE_WEIGHTS)), 10.0, rng, extra_variance=4.0)
