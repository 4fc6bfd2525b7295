"""Draft a task from each cart-pole URDF, add a reward and a termination, learn, and balance.

Usage: drafted_tasks.py [--data-sets N] URDF...
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import bagpilot
from bagpilot.drafts.writing import write_draft

FIRST_SEED = 5000


def drafted(urdf: Path, folder: Path) -> bagpilot.Task:
    pole = write_draft("drafted", urdf, folder / "task.yaml").watched
    cart = bagpilot.load_task(folder / "task.yaml").observation_names[0]
    ends = f"abs({pole}) > 0.6 or abs({cart}) > 2.4"
    return bagpilot.load_task(
        folder / "task.yaml", {"terminated": ends, "reward": "-1 if terminated else 0"}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urdfs", nargs="+", type=Path)
    parser.add_argument("--data-sets", type=int, default=10)
    arguments = parser.parse_args()
    for urdf in arguments.urdfs:
        with TemporaryDirectory() as folder:
            task = drafted(urdf, Path(folder))
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.data_sets):
            samples, began = bagpilot.collect(task, seed=seed), time.process_time()
            policy = bagpilot.train(task, samples).policy
            spent = time.process_time() - began
            result = bagpilot.evaluate(task, policy, 10, seed + 1000)
            print(
                f"{urdf.name} seed {seed}: {len(samples)} transitions, {spent:.1f} s, "
                f"success {result.success_rate:.2f}, steps {result.mean_steps:.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
