"""Train with default settings on many fresh data sets, and try each policy on the true plant.

    python benchmarks/untuned.py rail crane --sets 20 [--first 5000] [--log FILE] [--keep FOLDER]
    python benchmarks/untuned.py --tally FILE

A case is one of CASES or LOGGED, a plant of plants/, or a group: standard, development, kept_aside.
"""

import argparse
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

from plants import BUILT_IN, DEVELOPMENT, KEPT_ASIDE

import bagpilot

PLANTS = DEVELOPMENT | KEPT_ASIDE | BUILT_IN
LOGGED = {f"{name}_log": name for name in DEVELOPMENT}  # learned from the reference's own log
LOG_PERIODS = 30_000


@dataclass(frozen=True)
class Case:
    """A policy works if it passes every test episode or, given `score`, averages that much."""

    task: str
    episodes: int
    overrides: dict[str, Any] = field(default_factory=dict)
    algorithm: str | None = "auto"
    score: float | None = None
    tests: int = 10


UNMIRRORED = {"mirror": None}
REAL_FORCE = {"actions": None, "command.range": [-50, 50]}
QUADRATIC = {"reward": "-(angle**2 + 0.1 * (x**2 + rate**2 + speed**2) + 1e-4 * force**2)"}
RAW_BICYCLE = {
    **dict.fromkeys(["actions", "reward", "mirror", "learner"]),
    "signals.lean": "0.696 * rider - roll",  # only to end an episode, as in the paper
    **dict.fromkeys(["observation.lean", "observation.lean_rate", "observation.psi"]),
    **dict.fromkeys(["signals.roll", "signals.roll_rate"]),
    "observation.roll": "asin(2 * (qw * qx + qy * qz))",
    "observation.roll_rate": {"topic": "odom", "field": "twist.twist.angular.x"},
    "observation.bearing": {"expr": "heading - atan2(goal_y - y, goal_x - x)", "wrap": True},
    "command.range": [[-2, 2], [-0.02, 0.02]],
    "track": {"bearing": {"within": 0.1}},
}
CASES = {
    "pendulum_10": Case("pendulum_textbook", 10, UNMIRRORED),
    "pendulum_25": Case("pendulum_textbook", 25, UNMIRRORED),
    "pendulum_lspi": Case("pendulum_textbook", 25, {"learner.select": True}, "lspi"),
    "rail": Case("cartpole_rail", 50),
    "rail_delayed": Case("cartpole_rail", 50, {"world.delay": 0.05, "world.noise.sensor": 0.005}),
    "rail_real": Case("cartpole_rail", 50, REAL_FORCE),
    "rail_lspi": Case("cartpole_rail", 50, algorithm="lspi"),
    "rail_real_lspi": Case("cartpole_rail", 50, REAL_FORCE | QUADRATIC, "lspi"),
    "cartpole": Case("gym_cartpole", 20),
    "acrobot": Case("gym_acrobot", 200, score=-100, tests=30),
    "mountain_car": Case("gym_mountain_car", 200, score=-110, tests=100),
}
STANDARD = list(CASES)
CASES["bicycle"] = Case("bicycle", 100, RAW_BICYCLE, tests=1)
GROUPS = {"standard": STANDARD, "development": DEVELOPMENT, "kept_aside": KEPT_ASIDE}


def measure(name: str, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    """Record, train and test once."""
    if case := CASES.get(name):
        task = bagpilot.load_task(case.task, case.overrides)
        samples = bagpilot.collect(task, case.episodes, seed)
    else:
        plant = PLANTS[LOGGED.get(name, name)]
        task, logged = plant.task, name in LOGGED
        driver, seconds = (plant.reference(), LOG_PERIODS * task.period) if logged else (None, None)
        samples = plant.record(seed, seconds, driver)
    began = time.process_time()
    result = bagpilot.train(task, samples, options.algorithm or (case and case.algorithm))
    row = {"case": name, "seed": seed, "transitions": len(samples), **result.summary()}
    row["seconds"] = time.process_time() - began
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
        result.policy.save(options.keep / f"{name}_{seed}.npz")
    if case:
        outcome = bagpilot.evaluate(task, result.policy, options.tests or case.tests, seed)
        success, score = outcome.success_rate, outcome.mean_return
        works = success == 1 if case.score is None else score >= case.score
        return {**row, "success": float(success), "score": float(score), "works": bool(works)}
    if options.steps:
        plant = replace(plant, overrides=(f"max_steps={options.steps}",))
    ours, tuned = (
        plant.run(policy, options.tests or 20, seed + 10**6)
        for policy in (result.policy, plant.reference())
    )
    return {
        **row,
        "success": ours.success_rate,
        "works": bool(ours.success_rate >= 0.9),
        "error_ratio": ours.error / tuned.error,
        "travel_ratio": ours.travel / tuned.travel,
        "true_errors": ours.rms_errors.mean(axis=0).tolist(),
    }


def tally(rows: list[dict[str, Any]]) -> None:
    """Print a line for each case. Error and travel are medians, as shares of the reference's."""
    cases = defaultdict(list)
    for row in rows:
        cases[row["case"]].append(row)
    print("| Case | Work | Mean return | Error | Travel | CPU s, mean | Most |")
    print("|---|---|---|---|---|---|---|")
    for name, runs in cases.items():
        seconds, figures = [run["seconds"] for run in runs], []
        for key, middle in (("score", fmean), ("error_ratio", median), ("travel_ratio", median)):
            figures.append(f"{middle(run[key] for run in runs):.4g}" if key in runs[0] else "")
        print(
            f"| {name} | {sum(run['works'] for run in runs)}/{len(runs)} | {' | '.join(figures)} "
            f"| {fmean(seconds):.1f} | {max(seconds):.1f} |"
        )
    promising = [row["works"] for row in rows if row["verdict"] == "promising"]
    print(f"\nOf {len(promising)} policies called promising, {promising.count(False)} fail.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--sets", type=int, default=20, help="data sets for each case")
    parser.add_argument("--first", type=int, default=5000, help="the first seed")
    parser.add_argument("--tests", type=int, help="episodes that try each policy")
    parser.add_argument("--steps", type=int, help="periods in a plant's test episode")
    parser.add_argument("--algorithm")
    parser.add_argument("--log", type=Path, help="add a line of JSON for each run to this file")
    parser.add_argument("--keep", type=Path, help="save the policies in this folder")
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
