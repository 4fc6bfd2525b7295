"""LSPI with 300 weights on more transitions than their features fit in memory for."""

import time

import numpy as np
from lspi_speed import problem
from table import row

import bagpilot


def timed(task: bagpilot.Task, base: bagpilot.Samples, count: int) -> float:
    """Seconds an iteration, on copies of the base samples with every state moved a little."""
    rng, repeats = np.random.default_rng(count), count // len(base)
    states = [np.tile(part, (repeats, 1)) for part in (base.observations, base.next_observations)]
    for part in states:
        for block in np.split(part, repeats):
            block += rng.normal(0, 0.01, block.shape)
    actions, rewards, ends = (
        np.tile(x, repeats) for x in (base.actions, base.rewards, base.terminated)
    )
    samples = bagpilot.Samples(states[0], actions, rewards, states[1], ends)
    began = time.perf_counter()
    iterations = bagpilot.train(task, samples).iterations
    return (time.perf_counter() - began) / iterations


def main() -> None:
    task, base = problem(100_000, 300)
    half, whole = (timed(task, base, count) for count in (5_000_000, 10_000_000))
    case = "LSPI, 10 million samples, 300 weights"
    row(
        case,
        f"{whole:.3g} s an iteration",
        f"5 million {half:.3g} s",
        whole / half,
        "about 2; < 2000 MB",
    )


if __name__ == "__main__":
    main()
