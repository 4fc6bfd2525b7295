"""The four rooms with each door in turn shut after training: how many episodes open the lock.

Policies are learned on the grid, and run there and in PyBullet.
"""

import tempfile
from pathlib import Path

import bagpilot
from bagpilot.files import share_folder

DOORS = [((2, 7), (2, 8)), ((13, 7), (13, 8)), ((7, 3), (8, 3)), ((7, 14), (8, 14))]  # line, column
RUNS = {"four_rooms_grid": (5, 25), "four_rooms": (1, 13)}  # data sets; episodes for each door


def main() -> None:
    for name, (sets, episodes) in RUNS.items():
        task, successes = bagpilot.load_task("four_rooms_grid"), []
        for seed in range(5000, 5000 + sets):
            policy = bagpilot.train(task, bagpilot.collect(task, seed=seed)).policy
            for index, door in enumerate(DOORS):
                text = (share_folder() / "config/four_rooms.txt").read_text()
                rows = [list(row) for row in text.splitlines()]
                for line, column in door:
                    rows[line][column] = "#"
                with tempfile.TemporaryDirectory() as folder:
                    (path := Path(folder, "shut.txt")).write_text("\n".join(map("".join, rows)))
                    shut = bagpilot.load_task(name, {"world.map": str(path)})
                    successes += bagpilot.evaluate(
                        shut, policy, episodes, 4 * seed + index
                    ).successes
        print(f"{name}: {sum(successes)} of {len(successes)}")


if __name__ == "__main__":
    main()
