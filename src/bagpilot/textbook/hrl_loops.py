"""The compiled training loops of the online four-room experiment."""

from typing import NamedTuple

import numpy as np
from numba import njit

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.textbook.kwta import HIDDEN, Singles, backward, forward

ALPHA = 0.001
GAMMA = 0.99
EPSILON = 0.2
OPTION_STEPS = 50
MEMORY = 10_000  # transitions that the controller's memory holds
META_MEMORY = 1_000
REPLAYS = 1  # remembered transitions learned from, beside each new one
META_REPLAYS = 8


class Maze(NamedTuple):
    """A world as tables. A state is a cell, plus the number of cells once the key is held."""

    successors: Ints  # state, action
    rewards: Floats  # state, action
    ends: Bools  # state, action
    starts: Ints
    codes: Singles  # cell: the network's input
    max_steps: int


@njit(cache=True)
def train_sarsa(
    maze: Maze, network: Singles, rng: np.random.Generator, returns: Floats, successes: Bools
) -> None:
    """Run flat SARSA on the position alone, filling in each episode's return and success."""
    cells = len(maze.codes)
    hidden = np.empty((2, HIDDEN), dtype=np.float32)
    values = np.empty((2, maze.rewards.shape[1]), dtype=np.float32)
    for episode in range(len(returns)):
        state = maze.starts[_below(len(maze.starts), rng)]
        forward(network, maze.codes[state], hidden[0], values[0])
        action = _epsilon_greedy(values[0], rng)
        for step in range(maze.max_steps):
            now, then = step % 2, 1 - step % 2
            reached, reward = maze.successors[state, action], maze.rewards[state, action]
            ended = maze.ends[state, action]
            forward(network, maze.codes[reached % cells], hidden[then], values[then])
            following = _epsilon_greedy(values[then], rng)
            error = reward + (not ended) * GAMMA * values[then, following] - values[now, action]
            backward(network, maze.codes[state % cells], hidden[now], action, ALPHA * error)
            returns[episode] += reward
            if ended:
                successes[episode] = True
                break
            state, action = reached, following


@njit(cache=True)
def train_hierarchy(
    maze: Maze,
    regions: Ints,
    anomalies: Ints,
    threshold: float,
    networks: Singles,
    rng: np.random.Generator,
    returns: Floats,
    successes: Bools,
) -> None:
    """Train both levels together, filling in each episode's return and success.

    The subgoals are the regions, then the cells in `anomalies`; a reward above `threshold` at
    another cell adds one, as long as `networks` has one to spare.
    """
    cells, region_count = len(maze.codes), regions.max() + 1
    goal_of_cell = np.full(cells, -1)
    goal_of_cell[anomalies] = region_count + np.arange(len(anomalies))
    goals = region_count + len(anomalies)
    meta = np.zeros((len(networks), len(networks)))
    # Rows of (cell, goal, action, intrinsic reward, next cell, attained) and of
    # (meta state, goal, discounted reward, next meta state, discount).
    memory, meta_memory = np.zeros((MEMORY, 6)), np.zeros((META_MEMORY, 5))
    stored = meta_stored = 0
    hidden = np.empty(HIDDEN, dtype=np.float32)
    values = np.empty(maze.rewards.shape[1], dtype=np.float32)

    for episode in range(len(returns)):
        state = maze.starts[_below(len(maze.starts), rng)]
        situation, steps = regions[state], 0
        while steps < maze.max_steps and not successes[episode]:
            goal = _choose_subgoal(meta[situation, :goals], situation, rng)
            collected, discount = 0.0, 1.0
            for _ in range(min(OPTION_STEPS, maze.max_steps - steps)):
                forward(networks[goal], maze.codes[state % cells], hidden, values)
                action = _epsilon_greedy(values, rng)
                reached, reward = maze.successors[state, action], maze.rewards[state, action]
                cell = reached % cells
                if reward > threshold and goal_of_cell[cell] < 0 and goals < len(networks):
                    goal_of_cell[cell] = goals
                    goals += 1
                attained = goal in (regions[cell], goal_of_cell[cell])
                intrinsic = 1.0 if attained else min(reward, -1.0)
                newest = memory[stored % MEMORY]
                newest[0], newest[1], newest[2] = state % cells, goal, action
                newest[3], newest[4], newest[5] = intrinsic, cell, attained
                stored += 1
                for replay in range(REPLAYS + 1):
                    row = memory[_below(min(stored, MEMORY), rng)] if replay else newest
                    _teach_controller(networks, maze.codes, row, hidden, values)

                collected += discount * reward
                returns[episode] += reward
                successes[episode] = maze.ends[state, action]
                discount *= 0.0 if successes[episode] else GAMMA
                state, steps = reached, steps + 1
                if attained or successes[episode]:
                    break

            cell = state % cells
            on_anomaly = state >= cells and goal_of_cell[cell] >= 0
            outcome = goal_of_cell[cell] if on_anomaly else regions[cell]
            newest = meta_memory[meta_stored % META_MEMORY]
            newest[0], newest[1], newest[2] = situation, goal, collected
            newest[3], newest[4] = outcome, discount
            meta_stored += 1
            for replay in range(META_REPLAYS + 1):
                row = meta_memory[_below(min(meta_stored, META_MEMORY), rng)] if replay else newest
                target = row[2] + row[4] * meta[int(row[3]), :goals].max()
                meta[int(row[0]), int(row[1])] += ALPHA * (target - meta[int(row[0]), int(row[1])])
            situation = outcome


@njit(cache=True)
def _teach_controller(
    networks: Singles, codes: Singles, row: Floats, hidden: Singles, values: Singles
) -> None:
    cell, network, action, target = int(row[0]), networks[int(row[1])], int(row[2]), row[3]
    if not row[5]:
        forward(network, codes[int(row[4])], hidden, values)
        target += GAMMA * values.max()
    forward(network, codes[cell], hidden, values)
    backward(network, codes[cell], hidden, action, ALPHA * (target - values[action]))


@njit(cache=True)
def _choose_subgoal(values: Floats, attained: int, rng: np.random.Generator) -> int:
    """Choose epsilon-greedily among the subgoals other than the one that the agent stands on."""
    choice = _epsilon_greedy(np.delete(values, attained), rng)
    return choice + (choice >= attained)


@njit(cache=True)
def _epsilon_greedy(values: Singles | Floats, rng: np.random.Generator) -> int:
    return _below(len(values), rng) if rng.random() < EPSILON else int(values.argmax())


@njit(cache=True)
def _below(limit: int, rng: np.random.Generator) -> int:
    return int(rng.random() * limit)  # Numba's `integers` allocates on every call
