"""How many data sets of 500 random episodes in PyBullet give a policy that balances 3,000 steps."""

import bagpilot
from bagpilot.parallel import run_all

SEEDS = range(5000, 5040)
TESTS = 5


def passes(seed: int) -> tuple[bool, bool]:
    """Whether every test episode succeeds: with mirrored samples, and without."""
    task = bagpilot.load_task("cartpole")
    samples = bagpilot.collect(task, 500, seed)
    mirrored, plain = (
        bagpilot.evaluate(task, bagpilot.train(variant, samples).policy, TESTS, seed).success_rate
        == 1
        for variant in (task, bagpilot.load_task("cartpole", ["mirror=null"]))
    )
    return mirrored, plain


if __name__ == "__main__":
    mirrored, plain = map(sum, zip(*run_all(passes, [(seed,) for seed in SEEDS]), strict=True))
    print(f"of {len(SEEDS)} data sets: {mirrored} with mirroring, {plain} without")
