"""`autotune` on plants that are like hardware: by default, those that no learner was tuned on."""

import argparse
import time
from tempfile import TemporaryDirectory

from plants import KEPT_ASIDE, PLANTS

import bagpilot

TRUE_SHARE = 0.8  # of fresh episodes that a true `good` succeeds in


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("names", nargs="*", default=list(KEPT_ASIDE))
    options.add_argument("--first", type=int, default=5000, help="the first seed")
    options.add_argument("--runs", type=int, default=4)
    given = options.parse_args()
    true = []
    for seed in range(given.first, given.first + given.runs):
        for name in given.names:
            plant, began = PLANTS[name], time.process_time()
            with TemporaryDirectory() as folder:
                rounds = bagpilot.autotune(plant.task, folder, seed=seed)
                fresh = plant.run(bagpilot.load_policy(rounds["policy"]), 50, seed + 1000)
            true.append(rounds["verdict"] == "good" and fresh.success_rate >= TRUE_SHARE)
            episodes = rounds["robot_seconds"] / plant.task.period / plant.task.max_steps
            print(
                f"{name}, seed {seed}: {rounds['verdict']} after {rounds['rounds']} round(s) and "
                f"the time of {episodes:.1f} episodes; {fresh.success_rate:.0%} of fresh episodes "
                f"succeed; {time.process_time() - began:.0f} CPU-s",
                flush=True,
            )
    print(f"A true good: {sum(true)} of {len(true)}")


if __name__ == "__main__":
    main()
