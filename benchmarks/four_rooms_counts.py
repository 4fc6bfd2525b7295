"""How often density peaks find the number of rooms, on random floor plans.

Plans have 1 to 9 rooms with sides of 4 to 8 cells, and walls one or two cells thick.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import bagpilot

PLANS, EPISODES = 100, 40


def random_plan(rng: np.random.Generator) -> tuple[str, int]:
    wall = rng.integers(1, 3)
    heights, widths = (rng.integers(4, 9, rng.integers(1, 4)) for _ in range(2))
    tops, lefts = (np.cumsum([0, *(sides + wall)]) for sides in (heights, widths))
    plan = np.full((tops[-1] - wall, lefts[-1] - wall), "#")
    for top, height in zip(tops, heights, strict=False):
        for left, width in zip(lefts, widths, strict=False):
            plan[top : top + height, left : left + width] = "."
            plan[top + rng.integers(height), left + width : left + width + wall] = "."
            plan[top + height : top + height + wall, left + rng.integers(width)] = "."
    return "\n".join(map("".join, plan)), len(heights) * len(widths)


def main() -> None:
    outcomes: Counter[tuple[int, int]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(5000, 5000 + PLANS):
            text, rooms = random_plan(np.random.default_rng(seed))
            (path := Path(folder, "plan.txt")).write_text(text)
            task = bagpilot.load_task("four_rooms_grid", {"world.map": str(path)})
            samples = bagpilot.collect(task, EPISODES, seed)
            outcomes[rooms, bagpilot.train(task, samples).details["regions"]] += 1
    wrong = {pair: count for pair, count in outcomes.items() if pair[0] != pair[1]}
    print(f"right on {PLANS - sum(wrong.values())} of {PLANS}; wrong (rooms, found): {wrong}")


if __name__ == "__main__":
    main()
