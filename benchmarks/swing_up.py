"""Swing-ups from seconds of motion: explore, train, add a trial of the policy, and train again.

    PYTHONPATH=benchmarks python benchmarks/swing_up.py [CASE ...] [--seeds 50] [--first 5000]

Each policy is tried on fresh episodes. A seed stops at the first policy whose trial succeeds.
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from plants import BUILT_IN

import bagpilot
from bagpilot import Policy, Samples, Task

TASKS = Path(__file__).parent / "plants" / "tasks"
POSITIONS = (
    "observation.speed=null",
    "observation.rate=null",
    "period=0.0333333",
    "max_steps=90",
    "world.noise.sensor=0.003",
)
ROUGH = (
    "world.mechanics.cart={friction: 0.7, stops: [-0.6, 0.6]}",
    "world.motor.dead_band=0.5",
    "world.motor.lag=0.11",
    "world.delay=0.025",
)


class Case(NamedTuple):
    task: str | Path
    overrides: tuple[str, ...] = ()
    seconds: float = 3  # of random motion
    rounds: int = 1
    episodes: int = 5  # that each policy is tried on
    holds: bool = False  # whether to try 60 s too


CASES = {
    "cartpole": Case("cartpole_swing"),
    "positions": Case("cartpole_swing", POSITIONS),
    "furuta": Case("furuta", seconds=6, episodes=3, holds=True),
    "rough": Case("cartpole_swing", ROUGH, rounds=3),
    "listed": Case("cartpole_swing", ("actions={a: -10, b: -3, c: 0, d: 3, e: 10}",), seconds=6),
    "slew": Case("cartpole_swing", ("command.slew=100",)),
    "pendubot": Case(TASKS / "pendubot.yaml", seconds=4, rounds=2),
    "pendulum": Case(TASKS / "gym_pendulum.yaml", seconds=10, episodes=20),
    "pendulum_learned": Case(TASKS / "gym_pendulum.yaml", ("reward=null",), 10, episodes=20),
}


def explored(task: Task, seconds: float, seed: int) -> Samples:
    wanted, episodes = round(seconds / task.period), 1
    while len(samples := bagpilot.collect(task, episodes, seed)) < wanted:
        episodes += 1
    return samples[:wanted]


def held(task: Task, policy: Policy, seed: int) -> tuple[float, float]:
    """Success and command travel a second, over one episode of 60 s."""
    long = Task(task.spec.model_copy(update={"max_steps": round(60 / task.period)}))
    samples = bagpilot.collect(long, 1, seed, policy=policy, epsilon=0)
    errors = long.outcome.tracking_errors(*samples.columns(long), len(samples))
    late = round(5 / task.period)
    up = (
        len(samples) == long.max_steps
        and np.abs(errors[late:, -1]).max() < long.outcome.tolerances[-1]
    )
    return float(up), float(
        np.abs(np.diff(samples.commands, axis=0)).sum() / len(samples) / task.period
    )


def one_seed(task: Task, case: Case, seed: int) -> dict[str, float]:
    samples, cpu = explored(task, case.seconds, seed), []
    for number in range(1, case.rounds + 1):
        begun = time.process_time()
        policy = bagpilot.train(task, samples, seed=seed).policy
        cpu.append(time.process_time() - begun)
        trial_seed = seed + number * 10**6
        if number == case.rounds or bagpilot.evaluate(task, policy, 1, trial_seed).success_rate:
            break
        trial = bagpilot.collect(task, 1, trial_seed, policy=policy, epsilon=0)
        samples = Samples.concatenate([samples, trial])
    tried = bagpilot.evaluate(task, policy, case.episodes, seed + 10**8)
    figures = {"success": tried.success_rate, "return": float(np.mean(tried.returns))}
    figures |= {"robot s": len(samples) * task.period, "CPU s": float(np.mean(cpu))}
    if case.holds:
        figures["holds 60 s"], figures["travel"] = held(task, policy, seed)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first", type=int, default=5000)
    arguments = parser.parse_args()
    one_seed(bagpilot.load_task("cartpole_swing"), CASES["cartpole"], 0)  # compiles and imports
    for name in arguments.cases:
        case, rows = CASES[name], []
        task = bagpilot.load_task(case.task, case.overrides)
        for seed in range(arguments.first, arguments.first + arguments.seeds):
            rows.append(one_seed(task, case, seed))
            print(
                " ",
                name,
                seed,
                *(f"{key} {value:.3g}," for key, value in rows[-1].items()),
                flush=True,
            )
        means = (f"{key} {np.mean([row[key] for row in rows]):.4g}," for key in rows[0])
        print(f"{name}, mean of {len(rows)} seeds:", *means, flush=True)
        if case.holds:
            print("  the reference's travel:", held(task, BUILT_IN[name].reference(), 0)[1])


if __name__ == "__main__":
    main()
