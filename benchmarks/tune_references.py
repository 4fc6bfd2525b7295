"""Tune the plants' reference controllers on the true plants, and store their gains.

    python benchmarks/tune_references.py [PLANT...] [--generations 30] [--afresh]
    python benchmarks/tune_references.py --generations 0     # only measure them

An evolution strategy adapts the mean and covariance of the gains' logarithms. One cost serves all
plants: episodes must succeed, and then 1% of mean absolute error weighs as 4% of command travel.
The built-in tasks are tuned as equations, and measured in PyBullet.
"""

import argparse
import json
import time
from dataclasses import replace

import numpy as np
from plants import BUILT_IN, PLANTS, Benchmark, trials
from plants.references import GAINS_FILE, first_guess, reference

from bagpilot.arrays import Floats

CANDIDATES, ELITE, EPISODES = 48, 12, 12
TRAVEL_WEIGHT = 0.25
# A swing would outweigh all the rest of an episode, so these are also begun at the top.
UPRIGHT = {
    "cartpole_swing": "world.start.pole_position=[3.12, 3.16]",
    "furuta": "world.start.pendulum=[3.12, 3.16]",
}
TEST_EPISODES, TEST_SEED = 50, 5000


def costs(plant: Benchmark, names: list[str], candidates: Floats, seed: int) -> Floats:
    """One for each row of gains. All meet the same episodes."""
    task, rows = plant.task, np.repeat(candidates, EPISODES, axis=0)
    controller = reference(plant.name, task, dict(zip(names, rows.T, strict=True)))
    got = trials.run(task, controller, EPISODES, seed, copies=len(candidates))
    # A margin on success, since a dozen episodes do not show one failure in a hundred.
    short = np.maximum(0.65 - got.on_track, 0).max(axis=1)
    failure = 5 * short + 10 * (1 - got.steps / task.max_steps)
    error, travel, failure = (
        column.reshape(-1, EPISODES).mean(axis=1) for column in (got.errors, got.travels, failure)
    )
    still = 1e-5 * np.mean(task.actions.high - task.actions.low) / task.period  # or rest would win
    return np.log(error) + TRAVEL_WEIGHT * np.log(travel + still) + 2 * failure


def tune(
    plant: Benchmark, start: dict[str, float], generations: int, spread: float
) -> dict[str, float]:
    rng, names, scales = np.random.default_rng(0), list(start), np.array(list(start.values()))
    mean, covariance = np.zeros(len(names)), spread**2 * np.eye(len(names))
    weights = np.log(ELITE + 0.5) - np.log(np.arange(1, ELITE + 1))
    weights /= weights.sum()
    cases = [plant]
    if plant.name in UPRIGHT:
        cases.append(replace(plant, overrides=(UPRIGHT[plant.name],)))
    for generation in range(generations):
        steps = rng.multivariate_normal(0 * mean, covariance, CANDIDATES)
        candidates = scales * np.exp(mean + steps)
        order = np.argsort(sum(costs(each, names, candidates, generation) for each in cases))
        best = steps[order[:ELITE]]
        covariance = 0.7 * covariance + 0.3 * (best.T * weights) @ best
        mean += weights @ best
    return {n: float(f"{gain:.4g}") for n, gain in zip(names, scales * np.exp(mean), strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("plants", nargs="*", default=list(PLANTS | BUILT_IN))
    parser.add_argument("--generations", type=int, default=30)
    parser.add_argument("--spread", type=float, default=0.4, help="at first, of the logarithms")
    parser.add_argument("--afresh", action="store_true", help="begin from the first guess")
    options = parser.parse_args()
    stored = json.loads(GAINS_FILE.read_text())
    print("| Plant | Period, s | Success | Error, tolerances | Travel a second | CPU s |")
    print("|---|---|---|---|---|---|")
    for name in options.plants:
        plant, began = (PLANTS | BUILT_IN)[name], time.process_time()
        known = {} if options.afresh else stored.get(name, {})
        start = {key: known.get(key, guess) for key, guess in first_guess(name).items()}
        stored[name] = tune(plant.as_equations, start, options.generations, options.spread)
        GAINS_FILE.write_text(json.dumps(stored, indent=1) + "\n")
        got = plant.run(plant.reference(), TEST_EPISODES, TEST_SEED)
        print(
            f"| {name} | {plant.task.period:g} | {got.success_rate:.0%} | {got.error:.3g} "
            f"| {got.travel:.3g} | {time.process_time() - began:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
