"""How many data sets of random episodes teach a bicycle to reach its goal.

Each data set gives one policy, which rides once under each condition and is not trained again.
"""

import argparse
import math
from statistics import median

import bagpilot
from bagpilot.parallel import run_all
from bagpilot.worlds.goal import goals_of

FIRST_SEED = 2000  # the settings were chosen on lower ones
CONDITIONS = {
    "plain": [],
    "delay": ["world.delay=0.02"],
    "friction": ["world.friction=0.3"],
    "behind": ["signals.goal_x=0", "signals.goal_y=-1000"],
}


def rides(
    name: str, overrides: list[str], episodes: int, seed: int, conditions: list[str]
) -> list[tuple[str, float, float]]:
    """For each condition: the outcome, the metres ridden, and their ratio to a straight line."""
    task = bagpilot.load_task(name, overrides)
    policy = bagpilot.train(task, bagpilot.collect(task, episodes, seed)).policy
    found = []
    for condition in conditions:
        task = bagpilot.load_task(name, [*overrides, *CONDITIONS[condition]])
        ride, (goal,) = bagpilot.evaluate(task, policy, 1, seed), goals_of(task)
        failure = "lost" if ride.steps[0] == task.max_steps else "fell"
        metres = ride.steps[0] * task.period * task.spec.world.speed
        straight = math.hypot(goal.x, goal.y) - goal.radius
        found.append(("arrived" if ride.successes[0] else failure, metres, metres / straight))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="bicycle")
    parser.add_argument("--episodes", type=int, nargs="+", default=[1000])
    parser.add_argument("--sets", type=int, default=20, help="data sets of each size")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=["plain"])
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    parser.add_argument("--first", type=int, default=FIRST_SEED, help="the first seed")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("episodes condition sets arrived within_1.05 fell lost median_m median_ratio worst_ratio")
    for episodes in options.episodes:
        jobs = [
            (options.task, options.overrides, episodes, options.first + index, options.conditions)
            for index in range(options.sets)
        ]
        by_condition = zip(*run_all(rides, jobs, options.workers), strict=True)
        for condition, found in zip(options.conditions, by_condition, strict=True):
            outcomes = [outcome for outcome, _, _ in found]
            arrived = [ride[1:] for ride in found if ride[0] == "arrived"]
            metres, ratios = zip(*arrived or [(math.nan, math.nan)], strict=True)
            print(
                f"{episodes:8} {condition:9} {len(found):4} {len(arrived):7}",
                f"{sum(ratio <= 1.05 for ratio in ratios):11}",
                f"{outcomes.count('fell'):4} {outcomes.count('lost'):4}",
                f"{median(metres):8.0f} {median(ratios):12.3f} {max(ratios):11.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
