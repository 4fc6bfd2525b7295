"""Offline DPC-HRL: success and path length on fresh episodes, over many data sets.

    python benchmarks/four_rooms_offline.py four_rooms_grid --episodes 25 100 --sets 30 \
        --set explore.kind=random

A data set that the learner refuses counts as one on which every episode fails.
"""

import argparse
import time
from collections import Counter

import numpy as np

import bagpilot
from bagpilot.policy.base import Policy
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation


def judge(simulation: Simulation, policy: Policy, seed: int, trials: int) -> Counter[str]:
    """Count successes and, over those, the moves, the fewest possible and the region subgoals."""
    totals: Counter[str] = Counter()
    for episode in range(trials):
        agent, subgoals = policy.start(), set()
        for step in play(simulation, agent, seed, episode):
            subgoals.add((agent.event, agent.subgoal()[1]))
            moves = step.number
        if simulation.episode.succeeded():
            totals.update(
                successes=1,
                moves=moves,
                fewest=simulation.world.floor.fewest_moves(),
                regions=sum(region is not None for _, region in subgoals),
            )
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--episodes", type=int, nargs="+", default=[100])
    parser.add_argument("--sets", type=int, default=30)
    parser.add_argument("--trials", type=int, default=100, help="fresh episodes for each set")
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    options = parser.parse_args()
    task = bagpilot.load_task(options.task, options.overrides)
    print(options.task, *options.overrides)
    with Simulation(task) as simulation:
        for episodes in options.episodes:
            totals: Counter[str] = Counter()
            regions: Counter[int | str] = Counter()
            seconds = [0.0]
            for seed in range(options.first_seed, options.first_seed + options.sets):
                samples = bagpilot.collect(task, episodes, seed)
                began = time.process_time()
                try:
                    result = bagpilot.train(task, samples)
                except bagpilot.BagpilotError:
                    regions["refused"] += 1
                    continue
                seconds.append(time.process_time() - began)
                regions[result.details["regions"]] += 1
                totals += judge(simulation, result.policy, seed, options.trials)
            print(
                f"{episodes:4} episodes:",
                f"success {totals['successes'] / options.sets / options.trials:.2%},",
                f"path {totals['moves'] / max(1, totals['fewest']):.3f} of the shortest,",
                f"{totals['regions'] / max(1, totals['successes']):.1f} regions an episode,",
                f"regions found {dict(regions)},",
                f"training {np.median(seconds):.2f} s (at most {max(seconds):.2f} s)",
                flush=True,
            )


if __name__ == "__main__":
    main()
