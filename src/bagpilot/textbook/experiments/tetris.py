"""Tetris, 10 x 20: LSPI as Lagoudakis, Parr and Littman (2002) ran it, and a policy search."""

import time
from itertools import islice

import numpy as np

from bagpilot.arrays import Floats, Ints
from bagpilot.textbook.bench import Bench
from bagpilot.textbook.outcome import Curve, Outcome, Plot, Row
from bagpilot.textbook.tetris.game import HAND_MADE_WEIGHTS, Player
from bagpilot.textbook.tetris.learners import SEARCH_ROWS, tetris_lspi, tetris_search

_ITERATIONS = 8
_GAMES_A_POINT = 30  # of the search's curve


def run(bench: Bench) -> Outcome:
    seeds, tests = bench.seeds(10, 10), bench.test_count(200, 20)
    lines = np.array(bench.map("LSPI", _lspi, [(seed, tests) for seed in seeds]))
    hand_made, lspi = lines[:, 0], lines[:, 1:]

    searches, generations = seeds[: bench.size(5, 1)], bench.size(15, 8)
    found = bench.map("searching", _search, [(seed, generations) for seed in searches])
    weights, progress, seconds = zip(*found, strict=True)
    games, cap = min(tests, bench.size(10, 4)), bench.size(2_000_000, 500_000)
    jobs = [
        (w, cap, [seed, game, 2])
        for w, seed in zip(weights, searches, strict=True)
        for game in range(games)
    ]
    played = np.reshape(bench.map("playing", _play, jobs), (len(searches), games))
    lost = int((played < cap).sum())

    rows = [
        Row.mean("hand_made_lines", None, hand_made),
        Row.mean("lspi_lines", "1,000 to 3,000", lspi[:, -1]),
        Row("lspi_worst_data_set_lines", None, float(lspi[:, -1].min())),
        Row.mean("ours_search_lines", None, played.mean(axis=1)),
        Row("ours_search_worst_player_lines", None, float(played.mean(axis=1).min())),
        Row("ours_search_games_lost", None, lost),
        # Lengths are close to geometric, so this estimates the mean of games without a cap.
        Row("ours_search_lines_for_each_loss", None, float(played.sum() / lost) if lost else None),
    ]
    iterations = np.arange(1, _ITERATIONS + 1)
    by_lspi = [
        Curve("LSPI", iterations, lspi),
        Curve(
            "the hand-made player of its samples",
            iterations,
            np.tile(hand_made, (_ITERATIONS, 1)).T,
        ),
    ]
    by_search = [Curve("cross-entropy search", np.arange(generations + 1), progress, ours=True)]
    plots = [
        Plot("LSPI", "iteration", "lines a game", by_lspi, "linear"),
        Plot("Search", "generation", f"lines a game on {SEARCH_ROWS} rows", by_search, "linear"),
    ]
    protocol = {
        "runs": len(seeds),
        "tests": tests,
        "searches": len(searches),
        "generations": generations,
        "games_a_search": games,
        "line_cap": cap,
    }
    return Outcome(protocol, rows, plots, {"search_cpu_seconds": float(np.mean(seconds))})


def _lspi(seed: int, tests: int) -> list[float]:
    """The mean lines of the hand-made player, and then of each iterate."""
    iterates = tetris_lspi(np.random.default_rng(seed), iterations=_ITERATIONS).iterates
    iterates += iterates[-1:] * (_ITERATIONS - len(iterates))
    players = [Player(HAND_MADE_WEIGHTS), *map(Player, iterates)]
    return [player.play(tests, np.random.default_rng([seed, 1])).mean() for player in players]


def _search(seed: int, generations: int) -> tuple[Floats, list[float], float]:
    """The last mean, the lines of each mean on the search's board, and the search's CPU time."""
    rng = np.random.default_rng(seed)
    Player(np.zeros(6)).play(1, rng)  # compiling is not training
    began = time.thread_time()
    means = [generation.mean for generation in islice(tetris_search(rng), generations)]
    seconds = time.thread_time() - began
    means.insert(0, np.zeros(6))
    lines = [Player(mean, SEARCH_ROWS).play(_GAMES_A_POINT, rng).mean() for mean in means]
    return means[-1], list(map(float, lines)), seconds


def _play(weights: Floats, cap: int, seed: list[int]) -> Ints:
    return Player(weights).play(1, np.random.default_rng(seed), cap)
