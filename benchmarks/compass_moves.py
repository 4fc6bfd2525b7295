"""Compass moves in PyBullet: how many end where the map says, and `collect` against a bare loop.

The bare loop replays the same wheel commands in the same scene, with nothing but PyBullet's calls:
drive, step, read the pose and the contacts.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path

from table import row

import bagpilot
from bagpilot.policy.agents import start_agent
from bagpilot.task.task import Task
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

SEED = 1000


def accuracy(task: Task, episodes: int) -> None:
    moves = right = bumps = 0
    worst = simulated = 0.0
    began = time.process_time()
    with Simulation(task) as simulation:
        floor = simulation.world.floor
        for episode in range(episodes):
            steps = play(simulation, start_agent(task, None, 1, SEED, episode), SEED, episode)
            next(steps)
            cell = floor.placed["start"]
            for step in steps:
                ahead = floor.cell_at(*(task.actions.table[step.action] + cell) * floor.cell)
                blocked = ahead not in floor.free
                position = simulation.world.odometry().position[:2]
                expected, cell = cell if blocked else ahead, floor.cell_at(*position)
                right += cell == expected and step.values["bumped"] == blocked
                worst = max(worst, math.dist(position, floor.centre(cell)))
                moves, bumps, simulated = moves + 1, bumps + blocked, simulated + step.duration
    print(
        f"{right} of {moves} moves ({bumps} into walls) end in the right cell with the right bump,",
        f"at most {100 * worst:.1f} cm off centre; {simulated / moves:.2f} s a move,",
        f"{moves / (time.process_time() - began):.0f} moves a CPU-second",
    )


def bare_seconds(task: Task, episodes: int) -> float:
    settings, spent = task.spec.world, 0.0
    with Simulation(task) as simulation:
        body, client = simulation.world.body, simulation.world.client
        steps = math.ceil(task.period / simulation.world.time_step)
        for episode in range(episodes):
            agent, speeds = start_agent(task, None, 1, SEED, episode), []
            step = simulation.reset(SEED, episode, exploring=True)
            while step is None or not step.last:
                if step is not None:
                    simulation.episode.begin(agent.act(step.observation))
                speed, turn = simulation.episode.command
                swerve = turn * settings.wheel_separation / 2
                speeds.append([(speed + s) / settings.wheel_radius for s in (-swerve, swerve)])
                step = simulation.tick()
            simulation.reset(SEED, episode, exploring=True)
            began = time.process_time()
            for wheels in speeds:
                bullet.setJointMotorControlArray(
                    body,
                    (0, 1),
                    bullet.VELOCITY_CONTROL,
                    targetVelocities=wheels,
                    forces=(1, 1),
                    physicsClientId=client,
                )
                for _ in range(steps):
                    bullet.stepSimulation(client)
                bullet.getBasePositionAndOrientation(body, client)
                bullet.getContactPoints(body, physicsClientId=client)
            spent += time.process_time() - began
    return spent


def speed(task: Task, episodes: int) -> None:
    bare = bare_seconds(task, episodes)
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        moves = len(bagpilot.collect(task, episodes, SEED, bag=Path(folder, "run")))
        ours = time.process_time() - began
    against = f"bare PyBullet {moves / bare:.0f} moves/s"
    row("collect, four_rooms", f"{moves / ours:.0f} moves/s", against, bare / ours, ">= 0.5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=0, help="of random moves, to check")
    parser.add_argument("--speed-episodes", type=int, default=15)
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    options = parser.parse_args()
    if options.episodes:
        task = bagpilot.load_task("four_rooms", ["explore.kind=random", *options.overrides])
        accuracy(task, options.episodes)
    if options.speed_episodes:
        speed(bagpilot.load_task("four_rooms", options.overrides), options.speed_episodes)


if __name__ == "__main__":
    main()
