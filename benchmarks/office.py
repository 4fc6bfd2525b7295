"""DPC-HRL in buildings: exploring, rooms, goals, errands and shut doors.

    python benchmarks/office.py --plans 30 --driven 5 --maps small_house/map.yaml depot.yaml

Each generated plan is explored bare and furnished, and its rooms are compared with the true ones.
The first few, and the given maps, are also driven in. Tuning used seeds below 1000.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from itertools import islice, product
from pathlib import Path

import numpy as np
from floor_plans import RESOLUTION, Plan, make_plan

import bagpilot
from bagpilot.parallel import silent
from bagpilot.policy.hierarchy.policy import HierarchicalPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task
from bagpilot.worlds.rollouts import gather, play
from bagpilot.worlds.simulation import Simulation

AREAS = (150, 200, 250, 300)  # square metres, walls included
LONGEST = 3000  # steps; ten minutes

Figures = dict[str, list[float]]


def adjusted_rand_index(one: np.ndarray, other: np.ndarray) -> float:
    """Hubert and Arabie's. A label of -1 is a cluster like any other."""
    table = np.zeros((one.max() + 2, other.max() + 2))
    np.add.at(table, (one, other), 1)
    both, rows, columns, total = (
        np.sum(counts * (counts - 1) / 2)
        for counts in (table, table.sum(1), table.sum(0), len(one))
    )
    expected = rows * columns / total
    return float((both - expected) / ((rows + columns) / 2 - expected))


def explore(task: Task, seed: int, figures: Figures) -> Samples:
    collection = gather(task, None, seed, None, None, 1.0, 1, None, silent)
    with Simulation(task) as simulation:
        building = simulation.world.building
        area = len(building.reachable(0.01)) * building.resolution**2
    figures["minutes for 100 m2"].append(collection.robot_seconds / 60 / area * 100)
    figures["collisions while exploring"].append(collection.figures["collisions"])
    return collection.samples


def compare_rooms(task: Task, samples: Samples, plan: Plan, figures: Figures) -> None:
    """Over all free cells of the plan, also those that the robot never saw."""
    cells = np.argwhere(plan.free & (plan.rooms > 0))[::7]
    points, true = (cells[:, ::-1] + 0.5) * RESOLUTION, plan.rooms[tuple(cells.T)]
    told = {"learner": "kmeans-hrl", "learner.clusters": len(np.unique(true))}
    for name, settings in (("density peaks", {}), ("K-means", told)):
        learner = bagpilot.load_task("office", {"world.map": task.spec.world.map, **settings})
        found = bagpilot.train(learner, samples).policy.region_of(points)
        figures[f"Rand index of {name}"].append(adjusted_rand_index(true, found))


def drive(
    simulation: Simulation, policy: HierarchicalPolicy, seed: int, episode: int, figures: Figures
) -> None:
    steps = list(islice(play(simulation, policy.start(), seed, episode), LONGEST))
    own = simulation.world.figures(steps[-1].terminated)
    figures["arrives untouched"].append(steps[-1].terminated and not own["collisions"])
    figures["collisions"].append(own["collisions"])
    figures["path ratio"] += [own["path_ratio"]] if "path_ratio" in own else []


def drive_past_shut_doors(
    task: Task, policy: HierarchicalPolicy, plan: Plan, seed: int, count: int, figures: Figures
) -> None:
    """Only doors with a way round, and only episodes whose first route leads through the door."""
    with Simulation(task) as simulation:
        floor = len(simulation.world.building.reachable(0.25))
    for door in plan.doors:
        shut = bagpilot.load_task(
            "office", {"world.map": task.spec.world.map, "world.shut": [door]}
        )
        middle = complex(door[0] + door[2], door[1] + door[3]) / 2
        with Simulation(shut) as simulation:
            if len(simulation.world.building.reachable(0.25)) < 0.98 * floor:
                continue
            left = count
            for episode in range(20 * count):
                agent = policy.start()
                agent.act(simulation.reset(seed, episode).observation)
                if left and np.abs(agent.route() - middle).min(initial=9) < 0.4:
                    drive(simulation, policy, seed, episode, figures)
                    left -= 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plans", type=int, default=30)
    parser.add_argument("--driven", type=int, default=5, help="how many of the plans")
    parser.add_argument("--maps", nargs="*", default=[])
    parser.add_argument("--goals", type=int, default=20, help="in each building")
    parser.add_argument("--errands", type=int, default=10, help="in each furnished building")
    parser.add_argument("--detours", type=int, default=2, help="for each door")
    parser.add_argument("--first-seed", type=int, default=5000)
    options = parser.parse_args()
    results: dict[str, Figures] = defaultdict(lambda: defaultdict(list))

    def measure(group: str, path: str, seed: int, plan: Plan | None, driven: bool) -> None:
        task = bagpilot.load_task("office", {"world.map": path})
        samples = explore(task, seed, results[group])
        if plan:
            compare_rooms(task, samples, plan, results[group])
        if not driven:
            return
        policy = bagpilot.train(task, samples).policy
        with Simulation(task) as simulation:
            for episode in range(options.goals):
                drive(simulation, policy, seed, episode, results[group])
        if plan:
            drive_past_shut_doors(task, policy, plan, seed, options.detours, results["shut doors"])
        if group == "furnished" and options.errands:
            task = bagpilot.load_task("office_errand", {"world.map": path})
            policy = bagpilot.train(task, explore(task, seed + 1, results["errands"])).policy
            with Simulation(task) as simulation:
                for episode in range(options.errands):
                    drive(simulation, policy, seed, episode, results["errands"])

    try:
        for path in options.maps:
            measure(path, path, options.first_seed, None, True)
        for index, group in product(range(options.plans), ("bare", "furnished")):
            seed = options.first_seed + index
            print(f"plan {index + 1}, {group}", file=sys.stderr)
            plan = make_plan(seed, AREAS[seed % len(AREAS)], group == "furnished")
            with tempfile.TemporaryDirectory() as folder:
                measure(group, str(plan.save(Path(folder))), seed, plan, index < options.driven)
    finally:  # an interrupted run gives what it has
        for group, figures in results.items():
            print(group)
            for name, values in figures.items():
                low, mean, high = np.min(values) * 1, np.mean(values), np.max(values) * 1
                print(f"  {name}: mean {mean:.3f} of {len(values)}, from {low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
