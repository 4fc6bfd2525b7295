"""The small problems of the papers. In each, a reward belongs to the state that is left."""

from collections.abc import Collection

import numpy as np

from bagpilot.policy.bases.features import Basis, Written
from bagpilot.textbook.mdp import Mdp

GRID_MOVES = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}


def grid() -> Mdp:
    """Russell and Norvig's 4 x 3 world. A state's name is its column and row."""
    cells = [(x, y) for y in (1, 2, 3) for x in (1, 2, 3, 4) if (x, y) != (2, 2)]
    exits = {(4, 3): 1.0, (4, 2): -1.0}
    moves = list(GRID_MOVES.values())
    transitions = np.zeros((len(cells), len(moves), len(cells)))
    for state, (x, y) in enumerate(cells):
        for action in () if (x, y) in exits else range(len(moves)):
            for turn, chance in ((0, 0.8), (1, 0.1), (-1, 0.1)):
                dx, dy = moves[(action + turn) % len(moves)]
                reached = cells.index((x + dx, y + dy)) if (x + dx, y + dy) in cells else state
                transitions[state, action, reached] += chance
    rewards = np.array([[exits.get(cell, -0.04)] * len(moves) for cell in cells])
    return Mdp(transitions, rewards, 1.0, names=[f"({x},{y})" for x, y in cells])


def boyan_chain() -> Mdp:
    """From 12 down to 0, one or two states at a time. State s is worth -2 s."""
    transitions = (np.eye(13, k=-1) + np.eye(13, k=-2)) / 2
    transitions[1, 0] = 1
    return Mdp(transitions[:, None], np.array([0.0, -2.0, *[-3.0] * 11])[:, None], 1.0, start=12)


def boyan_basis() -> Basis:
    """Interpolates between states 12, 8, 4 and 0."""
    return Written(["s"], [f"max(0, 1 - abs(s - {centre}) / 4)" for centre in (12, 8, 4, 0)])


def chain_walk(length: int, rewarded: Collection[int]) -> Mdp:
    """Actions left and right, which go astray one time in ten. `rewarded` counts from 1."""
    states = np.arange(length)
    left, right = (np.eye(length)[np.clip(states + move, 0, length - 1)] for move in (-1, 1))
    transitions = np.stack([0.9 * left + 0.1 * right, 0.1 * left + 0.9 * right], axis=1)
    rewards = np.array([[float(state + 1 in rewarded)] * 2 for state in states])
    return Mdp(transitions, rewards, 0.9, start=length // 2)
