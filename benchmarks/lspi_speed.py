"""LSPI against MushroomRL and plain NumPy: lspi_speed.py SAMPLES WEIGHTS.

All get the same random pendulum transitions, the same grid of Gaussians and equal iterations.
Times are CPU seconds, and ours include the checks of `bagpilot.train`. MushroomRL needs an
environment of its own: name its interpreter in MUSHROOM_PYTHON, or it is skipped.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from table import row

import bagpilot
from bagpilot.arrays import Floats
from bagpilot.policy.bases.features import Basis

GAMMA, RIDGE, ITERATIONS = 0.95, 1e-3, 10
MUSHROOM_LIMIT_SECONDS = 60


def problem(count: int, weights: int) -> tuple[bagpilot.Task, bagpilot.Samples]:
    side = round((weights / 3) ** 0.5)
    basis = {
        "centres": {"angle": side, "rate": side},
        "sigma": None,
        "constant": side**2 < weights / 3,
    }
    learner = {
        "gamma": GAMMA,
        "ridge": RIDGE,
        "iterations": ITERATIONS,
        "tolerance": 0,
        "basis": basis,
    }
    task = bagpilot.load_task("pendulum_textbook", {"mirror": None, "learner": learner})
    return task, bagpilot.collect(task, count // 8, seed=77)[:count]


def seconds(work: Callable[[], object]) -> float:
    """The median, over as many runs as fit in a second."""
    times: list[float] = []
    while sum(times) < 1:
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return float(np.median(times))


def dense(samples: bagpilot.Samples, basis: Basis, iterations: int) -> Floats:
    """The full samples x weights matrices, and one product an iteration."""
    rows, weights = np.arange(len(samples)), np.zeros((3, basis.size))
    phi = np.zeros((len(samples), *weights.shape))
    phi[rows, samples.actions] = basis(samples.observations)
    phi = phi.reshape(len(samples), -1)
    reached = basis(samples.next_observations) * ~samples.terminated[:, None]
    vector = phi.T @ samples.rewards
    for _ in range(iterations):
        next_phi = np.zeros((len(samples), *weights.shape))
        next_phi[rows, (reached @ weights.T).argmax(axis=1)] = reached
        matrix = phi.T @ (phi - GAMMA * next_phi.reshape(phi.shape)) + RIDGE * np.eye(weights.size)
        weights = np.linalg.solve(matrix, vector).reshape(weights.shape)
    return weights


def mushroom(samples: bagpilot.Samples, side: int, constant: bool, iterations: int) -> float | None:
    if not (python := os.environ.get("MUSHROOM_PYTHON")):
        return None
    with TemporaryDirectory() as folder:
        names = ("observations", "actions", "rewards", "next_observations", "terminated")
        np.savez(file := Path(folder, "samples.npz"), **{n: getattr(samples, n) for n in names})
        script = Path(__file__).with_name("lspi_mushroom.py")
        command = [python, script, file, side, int(constant), iterations]
        try:
            output = subprocess.check_output(
                list(map(str, command)), timeout=MUSHROOM_LIMIT_SECONDS + 15
            )
        except subprocess.TimeoutExpired:
            return None
    return float(output.split()[-1])


def main(count: int, weights: int) -> None:
    task, samples = problem(count, weights)
    result = bagpilot.train(task, samples)
    basis, iterations = result.policy.basis, result.iterations
    ours = seconds(lambda: bagpilot.train(task, samples))
    case, shown = (
        f"LSPI, {count:,} samples, {weights} weights, {iterations} iterations",
        f"{ours * 1e3:.1f} ms",
    )
    large = count >= 100_000
    if peer := mushroom(samples, len(np.unique(basis.centres[:, 0])), basis.constant, iterations):
        row(case, shown, f"MushroomRL {peer:.3g} s", peer / ours, ">= 300" * large)
    plain = seconds(lambda: dense(samples, basis, iterations))
    target = (">= 12" if large else ">= 10") * (weights == 300)
    row(case, shown, f"plain NumPy {plain:.3g} s", plain / ours, target)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
