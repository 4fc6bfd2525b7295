"""Both levels of control: options that lead to doorways, and the choice among them.

The places are divided into sections: a room, or a piece of a large one. An option leads from
anywhere in a section through one of its exits, and is learned from that section alone. The upper
level is the semi-Markov process whose states are the exits and whose actions are the options.
"""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from bagpilot.arrays import Floats, Ints
from bagpilot.policy.hierarchy.graph import Costs, PlaceGraph, cheapest_ways, trace

_SHUT = 1e9  # in place of an infinite cost, where costs are subtracted


class Route(NamedTuple):
    """Places on the way to a goal."""

    path: Ints  # each one, as far as the lower level has looked ahead
    beyond: Ints  # after those, the one behind each exit and then the goal


class Options:
    """`crossings` has a row (exit, place, move) for each move that leaves a section.

    Exits are numbered section by section. An exit's first crossing stands for it, or later the
    one that new obstacles hinder least.
    `durations` holds for each section, as (exits out, exits in), the cost of its options.
    """

    def __init__(
        self, graph: PlaceGraph, sections: Ints, crossings: Ints, durations: Floats | None = None
    ) -> None:
        self.graph, self.sections, self.crossings = graph, sections, crossings
        count = int(sections.max()) + 1
        self._places = _grouped(sections, count)
        self._firsts = np.flatnonzero(np.diff(crossings[:, 0], prepend=-1))
        self._use_crossings(self._firsts)
        self._learned_costs = self._crossing_costs()
        leaves = sections[self._near]
        self._leaving, self._entering = (
            _grouped(leaves, count),
            _grouped(sections[self._far], count),
        )
        # The upper level's transitions, backwards: from each exit to those that can precede it.
        before = [self._entering[section] for section in leaves]
        self._starts = np.cumsum([0, *map(len, before)])
        self._before = np.concatenate([np.zeros(0, int), *before])
        self._goal, self._values = -1, (np.zeros(0), np.zeros(0, int), np.zeros(0))
        if durations is not None and durations.shape != self._before.shape:
            raise ValueError("its options do not fit its doorways")
        self.durations = np.empty(len(self._before)) if durations is None else durations
        if durations is None:
            for section in range(count):
                self._learn(section)

    def with_costs(self, places: Ints, costs: Costs) -> "Options":
        """A copy in which the moves from those places cost that. Only their sections are redone."""
        changed = copy(self)
        changed.graph = replace(self.graph, costs=self.graph.costs.copy())
        changed.graph.costs[places] = costs
        changed.durations, changed._goal = self.durations.copy(), -1
        hindered = changed._crossing_costs() - self._learned_costs
        changed._use_crossings(np.lexsort((hindered, self.crossings[:, 0]))[self._firsts])
        moved = (changed._near != self._near) | (changed._far != self._far)
        touched = np.concatenate([places, self._near[moved], self._far[moved]])
        for section in np.unique(self.sections[touched]):
            changed._learn(section)
        return changed

    def cost(self, start: int, goal: int) -> float:
        """Infinite if there is no way."""
        return self._choose(start, goal)[0]

    def route(self, start: int, goal: int, horizon: float) -> Route | None:
        """The best exits, and the path through as many of them as lie within a cost of `horizon`.

        The path is solved over all those sections together, so it has no kink at an exit.
        """
        cost, exits = self._choose(start, goal)
        if cost == np.inf:
            return None
        ends = np.append(self._far[exits], goal)
        spent = cost - self._values[0][exits]
        count = min(int(np.searchsorted(spent, horizon)) + 1, len(ends))
        sections = np.unique(self.sections[np.append(start, ends[:count])])
        places = np.sort(np.concatenate([self._places[section] for section in sections]))
        return Route(self.graph.path(start, ends[count - 1], places), ends[count:])

    def _crossing_costs(self) -> Costs:
        """Of each crossing and the cheapest move after it."""
        _, places, moves = self.crossings.T
        onward = self.graph.costs[self.graph.links[places, moves]].min(axis=1, initial=_SHUT)
        return np.minimum(self.graph.costs[places, moves], _SHUT) + onward

    def _use_crossings(self, rows: Ints) -> None:
        _, self._near, moves = self.crossings[rows].T
        self._far = self.graph.links[self._near, moves]
        self._tolls = self.graph.costs[self._near, moves]

    def _learn(self, section: int) -> None:
        """The lower level: what it costs to get from each entrance to each exit, and through."""
        exits, places = self._leaving[section], self._places[section]
        if len(exits):
            entrances = np.searchsorted(places, self._far[self._entering[section]])
            costs = self.graph.costs_to(self._near[exits], places)[:, entrances]
            block = slice(self._starts[exits[0]], self._starts[exits[-1] + 1])
            self.durations[block] = (costs + self._tolls[exits, None]).ravel()

    def _solve(self, goal: int) -> tuple[Floats, Ints, Floats]:
        """The upper level: the cost from behind each exit, and the exit to take next.

        The third array is the cost from each place of the goal's section, without leaving it.
        """
        if goal != self._goal:
            section, count = self.sections[goal], len(self._far)
            places, entrances = self._places[section], self._entering[section]
            within = self.graph.costs_to(np.array([goal]), places)[0]
            last = within[np.searchsorted(places, self._far[entrances])]
            # The goal is one more state. A sparse matrix must not take a cost for a missing one.
            costs = np.append(self.durations, last + 1e-9)
            rows = np.append(self._before, entrances), np.append(self._starts, len(costs))
            backwards = csr_matrix((costs, *rows), (count + 1, count + 1))
            values, following = cheapest_ways(backwards, count)
            self._goal, self._values = goal, (values, following, within)
        return self._values

    def _choose(self, start: int, goal: int) -> tuple[float, list[int]]:
        """The least cost, and the exits that give it."""
        values, following, within = self._solve(goal)
        section = self.sections[start]
        places, exits = self._places[section], self._leaving[section]
        inside = section == self.sections[goal]
        direct = float(within[np.searchsorted(places, start)]) if inside else np.inf
        costs = self.graph.costs_from(start, places)[np.searchsorted(places, self._near[exits])]
        costs += self._tolls[exits] + values[exits]
        if costs.min(initial=np.inf) >= direct:
            return direct, []
        return float(costs.min()), trace(following, int(exits[costs.argmin()]))[:0:-1]


def _grouped(labels: Ints, count: int) -> list[Ints]:
    """For each label, the sorted indices that have it."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(1, count)))
