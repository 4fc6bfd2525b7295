"""Training and new goals on a large floor, beside flat value iteration on the same places.

    python benchmarks/office_large.py FOLDER --area 5500

The recording is made once and kept in FOLDER. Training runs as `bagpilot train` in a process of its
own, so its time and memory include Python's start and reading the bag.
"""

import argparse
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from floor_plans import RESOLUTION, make_plan
from scipy.sparse.csgraph import dijkstra

import bagpilot
from bagpilot.policy.hierarchy.graph import PlaceGraph
from bagpilot.worlds.simulation import Simulation


def value_iteration(graph: PlaceGraph, goal: int) -> np.ndarray:
    """Each sweep backs up only the places beside one that has just changed."""
    values = np.full(len(graph.links) + 1, np.inf, np.float32)
    values[goal], changed = 0, np.array([goal])
    while len(changed):
        beside = np.zeros(len(values), bool)
        beside[graph.links[changed]] = True
        places = np.flatnonzero(beside[:-1])
        backed_up = (graph.costs[places] + values[graph.links[places]]).min(axis=1)
        changed = places[backed_up < values[places]]
        values[places] = np.minimum(values[places], backed_up)
    return values[:-1]


def measured(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    seconds = time.process_time() - began
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds * 1e3:.0f} ms and {peak / 1e6:.0f} MB a goal"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--area", type=float, default=5500, help="square metres, walls included")
    parser.add_argument("--seed", type=int, default=5000)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    plan, bag = make_plan(options.seed, options.area), options.folder / "run"
    setting = f"world.map={plan.save(options.folder)}"
    print(
        f"{plan.free.sum() * RESOLUTION**2:.0f} m2 of floor, {plan.rooms.max()} rooms", flush=True
    )
    command = [sys.executable, "-m", "bagpilot"]
    if not bag.exists():
        subprocess.run([*command, "collect", "office", "-o", bag, "--set", setting], check=True)
    path = options.folder / "policy.npz"
    training = subprocess.Popen([*command, "train", "office", bag, "-o", path])
    usage = os.wait4(training.pid, 0)[2]
    print(f"training: {usage.ru_utime + usage.ru_stime:.1f} CPU-s, {usage.ru_maxrss / 1e3:.0f} MB")

    policy, seconds = bagpilot.load_policy(path), []
    with Simulation(bagpilot.load_task("office", setting)) as simulation:
        for episode in range(100):
            observation = simulation.reset(options.seed, episode).observation
            began, agent = time.process_time(), policy.start()
            agent.act(observation)
            seconds.append((time.process_time() - began) * 1e3 if len(agent.route()) else np.inf)
    print(f"a new goal: median {np.median(seconds):.0f} ms, at most {max(seconds):.0f} ms")
    print("the hierarchy:", measured(lambda: policy.start().act(observation)))

    graph, goal = policy.options.graph, len(policy.places) // 3
    print("flat value iteration:", measured(lambda: value_iteration(graph, goal)))
    backwards = graph.matrix().T.tocsr()
    print("flat Dijkstra:", measured(lambda: dijkstra(backwards, indices=goal)))
    print(f"a flat table for all {len(graph.links)} goals: {4e-9 * len(graph.links) ** 2:.0f} GB")
    exact, starts = value_iteration(graph, goal), range(0, len(graph.links), len(graph.links) // 50)
    ratios = [policy.options.cost(start, goal) / exact[start] for start in starts]
    print(f"the options' costs over the flat optimum: {np.mean(ratios):.3f}")


if __name__ == "__main__":
    main()
