"""The cart-pole's small costs: collecting, one greedy action, and starting the command."""

import math
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from table import row, seconds

import bagpilot
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.simulation import Simulation

STEPS = 40_000


def bare_rate(task: bagpilot.Task) -> float:
    """Push, step and read, in a client with the task's physics settings."""
    with Simulation(task) as simulation:
        simulation.reset(0)
        simulation.step(0)
        body, client = simulation.world.body, simulation.world.client
        steps = math.ceil(task.period / simulation.world.time_step)
        forces = np.random.default_rng(0).choice([-50.0, 0, 50], STEPS).tolist()
        began = time.perf_counter()
        for force in forces:
            for _ in range(steps):
                bullet.setJointMotorControl2(
                    body, 0, bullet.TORQUE_CONTROL, force=force, physicsClientId=client
                )
                bullet.stepSimulation(client)
            if abs(bullet.getJointStates(body, [0, 1], client)[1][0]) > 1.5:
                bullet.resetJointState(body, 0, 0, 0, client)
                bullet.resetJointState(body, 1, 0.1, 0, client)
        return STEPS / (time.perf_counter() - began)


def collect_rate(task: bagpilot.Task, episodes: int, workers: int = 1) -> float:
    with TemporaryDirectory() as folder:
        began = time.perf_counter()
        samples = bagpilot.collect(task, episodes, bag=Path(folder, "bag"), workers=workers)
        return len(samples) / (time.perf_counter() - began)


def main() -> None:
    for name in ("cartpole", "cartpole_rail"):
        task = bagpilot.load_task(name)
        ours, bare = collect_rate(task, 4000), bare_rate(task)
        row(
            f"collect {name} into a bag",
            f"{ours:.0f} steps/s",
            f"bare PyBullet {bare:.0f}",
            ours / bare,
            ">= 0.5",
        )

    task = bagpilot.load_task("cartpole")
    one, two = (collect_rate(task, 40_000, workers) for workers in (1, 2))
    row(
        "collect 40,000 episodes, two workers",
        f"{two:.0f} steps/s",
        f"one worker {one:.0f}",
        two / one,
        ">= 1.7",
    )

    policy = bagpilot.train(task, bagpilot.collect(task, 100)).policy
    act = 1e3 * seconds(lambda: [policy.act([0.1, 0.0]) for _ in range(1000)])
    row("one greedy action, 30 weights", f"{act:.2g} us", "limit 20 us", act / 20, "< 1")

    command = [Path(sys.executable).with_name("bagpilot"), "--help"]
    # As from a shell: the rclpy wheels restart an interpreter whose environment lacks their paths.
    start = seconds(lambda: subprocess.run(command, check=True, capture_output=True, env={}), 3)
    row("bagpilot --help", f"{start:.2g} s", "limit 0.3 s", start / 0.3, "< 1")


if __name__ == "__main__":
    main()
