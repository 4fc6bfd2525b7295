"""How far verdicts can be trusted, on plants with faults that short random episodes hardly show.

    python benchmarks/verdicts.py [--plants 6] [--first 6000]

Each plant's fault has a random size. A policy learned on it, and four PIDs with random gains, are
judged without trials and then with ten. Logs are CSV files with four decimals. The truth is 200
fresh episodes, which this file judges itself.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from plants.pid import Loop, Pid
from scipy.stats import binom

import bagpilot
from bagpilot.arrays import Bools, Floats
from bagpilot.policy.batch import BatchPolicy
from bagpilot.task.loading import make_task

PERIOD, STEPS, TOLERANCE, FALLEN = 0.05, 300, 0.1, 1.5
FAULTS = ("heating", "drift", "stalled commands", "unseen wall", "filtered sensor")
VERDICTS = ("good", "promising", "unknown", "poor")
TASK = make_task(
    {
        "name": "arm",
        "period": PERIOD,
        "observation": {"angle": {}, "rate": {}, "goal": {"set_point": [-0.8, 0.8]}},
        "command": {"range": [-10, 10]},
        "track": {"angle": {"to": "goal", "within": TOLERANCE}},
        "terminated": f"abs(angle) > {FALLEN}",
        "max_steps": STEPS,
    }
)


class Arms:
    """Upright arms, which gravity pulls over, behind a lagging motor. `size` is from 0 to 1."""

    def __init__(self, fault: str, size: float, count: int, rng: Generator) -> None:
        self.size = dict.fromkeys(FAULTS, 0.0) | {fault: size}
        self.rng, self.count, self.time = rng, count, 0.0
        self.angle = rng.uniform(-0.1, 0.1, count)
        self.rate, self.torque, self.heat, self.sent, self.stalled = np.zeros((5, count))
        self.read = np.array([self.angle, self.rate])
        self.drift = 0.4 * self.size["drift"] * rng.uniform(0.5, 1, count)

    def advance(self, command: Floats) -> None:
        begins = self.rng.random(self.count) < 0.004 * self.size["stalled commands"]
        self.stalled = np.where(begins, self.rng.uniform(0.5, 2, self.count), self.stalled - PERIOD)
        self.sent = np.where(self.stalled > 0, self.sent, command)
        wall, tick = 1.0 - 0.8 * self.size["unseen wall"], PERIOD / 5
        for _ in range(5):
            self.heat += tick * (0.02 * self.size["heating"] * self.sent**2 - self.heat / 20)
            strength = np.clip(2 - 2 * self.heat, 0.1, 1)
            self.torque += tick / 0.03 * (strength * self.sent - self.torque)
            friction = 0.3 * self.rate + 0.1 * np.tanh(20 * self.rate)
            self.rate += tick * (self.torque + 6 * np.sin(self.angle) - friction)
            self.angle = np.clip(self.angle + tick * self.rate, -3, 3)
            if self.size["unseen wall"] and self.time > 3:  # something has moved into its way
                self.rate[self.angle > wall] = 0
                self.angle = np.minimum(self.angle, wall)
            share = tick / (tick + 0.4 * self.size["filtered sensor"])
            self.read += share * (np.array([self.angle, self.rate]) - self.read)
            self.time += tick

    def sense(self) -> Floats:
        noise = self.rng.normal(0, [[0.003], [0.02]], (2, self.count))
        return (self.read + noise + [self.drift * self.time, 0 * self.drift]).T


def run(
    fault: str, size: float, count: int, rng: Generator, policy: BatchPolicy | None = None
) -> tuple[Floats, Bools]:
    """Rows of a log, and which episodes succeeded. Without a policy: 1.5 s of random commands."""
    arms, steps = Arms(fault, size, count, rng), STEPS if policy else 30
    goals = rng.uniform(-0.8, 0.8, (4, count))
    memory, command = policy.initial_memory(count) if policy else None, np.zeros((count, 1))
    alive, rows, errors = np.ones(count, bool), [], []
    for step in range(steps + 1):
        seen = np.c_[arms.sense(), goals[step // 100]]
        if policy:
            command, memory = policy.step(memory, seen, command)
        elif step % 3 == 0:
            command = rng.uniform(-10, 10, (count, 1))
        command = command.clip(-10, 10)
        rows.append(np.c_[np.arange(count), np.full(count, step * PERIOD), seen, command][alive])
        alive &= np.abs(seen[:, 0]) <= FALLEN
        errors.append(np.abs(seen[:, 0] - seen[:, 2]))
        arms.advance(command[:, 0])
    return np.vstack(rows), alive & (np.median(errors[steps // 2 + 1 :], axis=0) <= TOLERANCE)


def log(path: Path, rows: Floats) -> Path:
    header = "episode,time,angle,rate,goal,command"
    np.savetxt(path, rows, "%.4f", ",", header=header, comments="")
    return path


def random_pid(rng: Generator) -> Pid:
    """From sluggish to unstable."""
    loops = [Loop("angle", "goal", {"p": 0, "i": 0}), Loop("rate", gains={"p": 0})]
    gains = np.array([25, 25, 7]) * 2 ** rng.uniform(-1, 1, 3)
    return Pid(TASK, dict(zip(("angle.p", "angle.i", "rate.p"), gains, strict=True)), loops)


def measure(fault: str, seed: int, folder: Path) -> Iterator[dict]:
    rng = np.random.default_rng([seed, FAULTS.index(fault)])
    size = rng.random()
    explored = log(folder / "explored.csv", run(fault, size, 30, rng)[0])
    samples = bagpilot.load_samples(TASK, explored)
    result = bagpilot.train(TASK, samples, seed=seed)
    for policy in (result.policy, *(random_pid(rng) for _ in range(4))):
        rows, succeeded = run(fault, size, 10, rng, policy)
        both = bagpilot.load_samples(TASK, explored, log(folder / "trials.csv", rows))
        untried, tried = (
            bagpilot.assess(TASK, policy, given, model=result.model) for given in (samples, both)
        )
        yield {
            "fault": fault,
            "size": round(size, 2),
            "policy": policy.info.algorithm,
            "truth": float(run(fault, size, 200, rng, policy)[1].mean()),
            "no trials": untried.verdict,
            "ten trials": tried.verdict,
            "succeeded": tried.trials.succeeded,
            "miscounted": (tried.trials.whole, tried.trials.succeeded)
            != (10, int(succeeded.sum())),
        }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--plants", type=int, default=6, help="for each fault")
    parser.add_argument("--first", type=int, default=6000, help="seed")
    given, runs = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for seed, fault in product(range(given.first, given.first + given.plants), FAULTS):
            for outcome in measure(fault, seed, Path(folder)):
                runs.append(outcome)
                print(json.dumps(outcome), flush=True)
    print(f"{len(runs)} policies; {sum(each['miscounted'] for each in runs)} logs miscounted")
    for key, verdict in product(("no trials", "ten trials"), VERDICTS):
        truths = np.array([each["truth"] for each in runs if each[key] == verdict])
        print(
            f"{key}, {verdict}: {len(truths)}, of which {(truths < 0.8).sum()} succeed under 80%, "
            f"and {(truths == 1).sum()} always"
        )
    truths = np.array([each["truth"] for each in runs])
    for needed, trials in ((9, 10), (10, 10), (18, 20), (27, 30), (45, 50)):
        passes = binom.sf(needed - 1, trials, truths)
        share = passes[truths < 0.8].sum() / passes.sum()
        print(f"expected of those that pass {needed} of {trials}: {share:.1%} succeed under 80%")


if __name__ == "__main__":
    main()
