"""Train with default settings on many fresh data sets, and compare each verdict with the truth.

    python benchmarks/untuned.py pendulum_10 rail --sets 20 [--first 1000] [--starved] [--log FILE]
    python benchmarks/untuned.py --tally FILE

A case is one of CASES, or a plant of plants.py, or a group: standard, development, kept_aside.
"""

import argparse
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from plants import DEVELOPMENT, KEPT_ASIDE

import bagpilot

PLANTS = DEVELOPMENT | KEPT_ASIDE
TESTS = 10
STARVED_SHARES = (0.1, 0.04, 0.2, 0.02)


@dataclass(frozen=True)
class Case:
    """A policy works if it passes every test episode or, given `score`, averages that much."""

    task: str
    episodes: int
    overrides: dict[str, Any] = field(default_factory=dict)
    algorithm: str = "auto"
    score: float | None = None


UNMIRRORED = {"mirror": None}
CASES = {
    "pendulum_10": Case("pendulum_textbook", 10, UNMIRRORED),
    "pendulum_25": Case("pendulum_textbook", 25, UNMIRRORED),
    "pendulum_lspi": Case("pendulum_textbook", 25, {"learner.select": True}, "lspi"),
    "rail": Case("cartpole_rail", 50),
    "rail_delayed": Case("cartpole_rail", 50, {"world.delay": 0.05, "world.noise.sensor": 0.005}),
    "cartpole": Case("gym_cartpole", 20),
    "acrobot": Case("gym_acrobot", 200, score=-100),
    "mountain_car": Case("gym_mountain_car", 200, score=-130),
}
GROUPS = {"standard": CASES, "development": DEVELOPMENT, "kept_aside": KEPT_ASIDE}


def measure(name: str, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    """Record, train and test once."""
    case, plant = CASES.get(name), PLANTS.get(name)
    episodes = (case or plant).episodes
    if options.starved:
        episodes = max(1, round(episodes * STARVED_SHARES[seed % len(STARVED_SHARES)]))
    if case:
        task = bagpilot.load_task(case.task, case.overrides)
        samples = bagpilot.collect(task, episodes, seed)
    else:
        task = plant.task(stated=not options.unstated)
        samples = bagpilot.Samples(*plant.run(None, episodes, seed)[0])
    row = {"case": name + " (starved)" * options.starved, "seed": seed, "transitions": len(samples)}
    began = time.process_time()
    try:
        result = bagpilot.train(
            task, samples, options.algorithm or getattr(case, "algorithm", None)
        )
    except bagpilot.BagpilotError as refusal:
        return {**row, "refused": str(refusal)}
    row |= {**result.details, "seconds": time.process_time() - began}
    if case:
        outcome = bagpilot.evaluate(task, result.policy, TESTS * (3 if case.score else 1), seed)
        success, score = outcome.success_rate, outcome.mean_return
        works = success == 1 if case.score is None else score >= case.score
    else:
        _, successes, returns = plant.run(result.policy.actions, 5 * TESTS, seed + 10**6)
        success, score = successes.mean(), returns.mean()
        works = success >= 0.9
    return {**row, "success": float(success), "score": float(score), "works": bool(works)}


def tally(rows: list[dict[str, Any]]) -> None:
    """Print a line for each case, and how far the verdicts can be trusted."""
    cases, trained = defaultdict(list), [row for row in rows if "refused" not in row]
    for row in trained:
        cases[row["case"]].append(row)
    print("| Case | Work | Mean return | Called good | Of those, fail | CPU s, mean | Most |")
    print("|---|---|---|---|---|---|---|")
    for name, runs in cases.items():
        good, seconds = [r for r in runs if r["verdict"] == "good"], [r["seconds"] for r in runs]
        print(
            f"| {name} | {sum(r['works'] for r in runs)}/{len(runs)} "
            f"| {fmean(r['score'] for r in runs):.4g} | {len(good)} "
            f"| {sum(not r['works'] for r in good)} | {fmean(seconds):.1f} | {max(seconds):.1f} |"
        )
    good = [row["works"] for row in trained if row["verdict"] == "good"]
    print(
        f"\n{len(trained)} policies ({len(rows) - len(trained)} data sets refused). "
        f"Of {len(good)} called good, {len(good) - sum(good)} fail. "
        f"Of {sum(row['works'] for row in trained)} that work, {sum(good)} are called good."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--sets", type=int, default=20, help="data sets for each case")
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--starved", action="store_true", help="2%% to 20%% of the episodes")
    parser.add_argument("--unstated", action="store_true", help="hide a plant's reward and endings")
    parser.add_argument("--algorithm")
    parser.add_argument("--log", type=Path, help="add a line of JSON for each run to this file")
    parser.add_argument("--tally", type=Path, nargs="*", default=[], help="count earlier logs too")
    options = parser.parse_args()
    rows = [json.loads(line) for log in options.tally for line in log.read_text().splitlines()]
    for name in (name for case in options.cases for name in GROUPS.get(case, [case])):
        for seed in range(options.first, options.first + options.sets):
            rows.append(measure(name, seed, options))
            if options.log:
                with options.log.open("a") as log:
                    print(json.dumps(rows[-1]), file=log)
    tally(rows)


if __name__ == "__main__":
    main()
