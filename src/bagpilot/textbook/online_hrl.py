"""The online experiment of the DPC-HRL paper: key and lock fixed, learning while acting."""

from typing import NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.errors import BagpilotError, unknown
from bagpilot.learn.hierarchy.events import anomaly_threshold
from bagpilot.learn.hierarchy.places import find_places
from bagpilot.learn.hierarchy.regions import cluster_points
from bagpilot.task.loading import learner_settings, load_task
from bagpilot.task.settings.hierarchy import DpcHrlSettings, KmeansHrlSettings
from bagpilot.task.task import Task
from bagpilot.textbook.hrl_loops import Maze, train_hierarchy, train_sarsa
from bagpilot.textbook.kwta import gaussian_code, new_networks
from bagpilot.worlds.grid import GridWorld
from bagpilot.worlds.rollouts import collect
from bagpilot.worlds.simulation import Simulation

METHODS = ("dpc-hrl", "kmeans-hrl", "sarsa")
EXPLORING_EPISODES = 100
_SPARE_SUBGOALS = 4  # for anomalies


class Curve(NamedTuple):
    """The outcome of each episode, with exploration on."""

    returns: Floats
    successes: Bools


def learning_curve(method: str, seed: int, episodes: int = 6000) -> Curve:
    """Learn on `four_rooms_grid`. The hierarchies' random first episodes count among `episodes`."""
    if method not in METHODS:
        raise BagpilotError(unknown("method", method, METHODS))
    if episodes < 1 or seed < 0:
        raise BagpilotError("episodes must be at least 1, and the seed at least 0")
    task = load_task("four_rooms_grid", {"world.fixed": ["key", "lock"], "explore": "random"})
    maze, positions = tabulate(task)
    rng = np.random.default_rng(seed)
    curve = Curve(np.zeros(episodes), np.zeros(episodes, bool))
    inputs, actions = maze.codes.shape[1], len(task.action_names)
    if method == "sarsa":
        train_sarsa(maze, new_networks(1, inputs, actions, rng)[0], rng, *curve)
        return curve

    explored = min(episodes, EXPLORING_EPISODES)
    samples = collect(task, explored, seed)
    curve.returns[:explored] = np.bincount(samples.episodes, samples.rewards)
    curve.successes[:explored] = np.bincount(samples.episodes, samples.terminated) > 0
    reached = samples.next_observations[:, :2]
    places = find_places(samples.observations[:, :2], reached)
    settings = learner_settings(task, method)
    assert isinstance(settings, DpcHrlSettings | KmeansHrlSettings)
    labels = cluster_points(places.positions, places.step, settings, seed)[0]
    regions = labels[places.nearest(positions)[0]]
    threshold = anomaly_threshold(samples.rewards)
    anomalies = _cells_at(reached[samples.rewards > threshold], positions)
    networks = new_networks(regions.max() + 1 + _SPARE_SUBGOALS, inputs, actions, rng)
    later = (curve.returns[explored:], curve.successes[explored:])
    train_hierarchy(maze, regions, anomalies, threshold, networks, rng, *later)
    return curve


def episodes_to_success(successes: Bools, rate: float = 0.9, window: int = 200) -> int | None:
    """The first episode by which `rate` of the last `window` succeeded, if there is one."""
    recent = np.convolve(successes, np.ones(window, int))[: len(successes)]
    enough = np.flatnonzero(recent >= rate * window)
    return int(enough[0]) + 1 if len(enough) else None


def tabulate(task: Task) -> tuple[Maze, Floats]:
    """Each move of a grid task, tried once for the loops to look up; and the cells' positions."""
    with Simulation(task) as simulation:
        world = simulation.world
        assert isinstance(world, GridWorld)
        floor = world.floor
        cells = list(floor.free)
        shape = (2 * len(cells), len(task.action_names))
        successors, rewards, ends = np.zeros(shape, int), np.zeros(shape), np.zeros(shape, bool)
        for state, action in np.ndindex(*shape):
            holding, cell = divmod(state, len(cells))
            simulation.reset(0)
            world.robot = cells[cell]
            for known in (simulation.episode.behaviour.provided, simulation.episode.step.values):
                known["has_key"] = holding
            step = simulation.step(action)
            reached = cells.index(world.robot) + len(cells) * round(step.values["has_key"])
            successors[state, action] = reached
            rewards[state, action], ends[state, action] = step.reward, step.terminated
    starts = np.array([cells.index(cell) for cell in floor.open_cells])
    width, height = np.max(floor.walls, axis=0) + 1
    codes = gaussian_code(np.array(cells), (width, height))
    maze = Maze(successors, rewards, ends, starts, codes, task.max_steps)
    return maze, np.array(cells) * floor.cell


def _cells_at(spots: Floats, positions: Floats) -> Ints:
    return np.flatnonzero((positions[:, None] == spots).all(axis=2).any(axis=1))
