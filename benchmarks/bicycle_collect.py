"""`collect bicycle`, bag included, against a bare PyBullet loop with the same physics settings.

The bare loop resets as often, and each step drives, simulates, and reads pose, velocity and joints.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from table import row

import bagpilot
from bagpilot.task.task import Task
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.simulation import Simulation


def bare_rate(task: Task, episodes: int) -> float:
    commands, steps, rng = (
        task.actions.table.tolist(),
        task.spec.explore.max_steps,
        random.Random(0),
    )
    with Simulation(task) as simulation:
        simulation.reset(0)
        simulation.step(0)  # sets the engine's time step
        world, drive = simulation.world, bullet.setJointMotorControl2
        body, client = world.body, world.client
        joints = steering, rider = world.joint("steering"), world.joint("rider_slider")
        began = time.process_time()
        for _ in range(episodes):
            world.reset({}, None)
            for _ in range(steps):
                torque, shift = rng.choice(commands)
                if torque:
                    drive(
                        body, steering, bullet.TORQUE_CONTROL, force=torque, physicsClientId=client
                    )
                drive(
                    body,
                    rider,
                    bullet.POSITION_CONTROL,
                    shift + rng.uniform(-0.02, 0.02),
                    force=300,
                    maxVelocity=0.3,
                    physicsClientId=client,
                )
                bullet.stepSimulation(client)
                bullet.getBasePositionAndOrientation(body, client)
                bullet.getBaseVelocity(body, client)
                bullet.getJointStates(body, joints, client)
        return episodes * steps / (time.process_time() - began)


def collect_rate(task: Task, episodes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        samples = bagpilot.collect(task, episodes, bag=Path(folder, "run"))
        return len(samples) / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3, help="the best of each is kept")
    options = parser.parse_args()
    task = bagpilot.load_task("bicycle")
    rates = [
        (collect_rate(task, options.episodes), bare_rate(task, options.episodes))
        for _ in range(options.repeats)
    ]
    ours, bare = map(max, zip(*rates, strict=True))
    row("collect, bicycle", f"{ours:.0f} steps/s", f"bare loop {bare:.0f}/s", ours / bare, ">= 0.5")


if __name__ == "__main__":
    main()
