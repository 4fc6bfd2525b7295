import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

from bagpilot.learn.hierarchy.exits import find_crossings, find_sections
from bagpilot.policy.hierarchy.graph import NEIGHBOURS, cheapest_ways, grid_graph, grid_links
from bagpilot.policy.hierarchy.options import Options


def maze(rng, cell, shape=(9, 12)):
    passable = rng.random(shape) < 0.7
    rows, columns = np.nonzero(passable)
    links = grid_links(passable, NEIGHBOURS)
    graph = grid_graph(columns + 1j * rows, links, rng.uniform(1, 3, len(rows)))
    sections = find_sections(graph.positions, columns * 2 // shape[1], 4)
    return Options(graph, sections, find_crossings(graph, sections, cell, 3))


def value_iteration(graph, goal):
    values = np.full(len(graph.links), np.inf)
    for _ in values:
        values[goal] = 0
        values = np.minimum(values, (graph.costs + values[graph.links]).min(axis=1))
    return values


@given(seed=st.integers(0, 10_000))
def test_wide_exits_lose_no_way_and_the_path_costs_no_more_than_promised(seed):
    rng = np.random.default_rng(seed)
    options = maze(rng, 1)
    graph, goal = options.graph, int(rng.integers(len(options.sections)))
    exact = value_iteration(graph, goal)
    for start in rng.integers(len(exact), size=3).tolist():
        route, promised = options.route(start, goal, np.inf), options.cost(start, goal)
        assert (route is None) == (exact[start] == np.inf)
        if route:
            assert (route.path[0], route.path[-1]) == (start, goal)
            moves = graph.links[route.path[:-1]] == route.path[1:, None]
            assert moves.any(axis=1).all()
            assert (
                exact[start] - 1e-4 <= graph.costs[route.path[:-1]][moves].sum() <= promised + 1e-4
            )


@given(seed=st.integers(0, 10_000))
def test_with_an_exit_for_each_crossing_costs_are_exact_also_after_a_change(seed):
    rng = np.random.default_rng(seed)
    before = maze(rng, None)
    goal, *shut = rng.choice(len(before.sections), 6, replace=False).tolist()
    after = before.with_costs(np.array(shut), np.inf)
    for options in (after, before):
        exact = value_iteration(options.graph, goal)
        starts = range(0, len(exact), 17)
        assert [options.cost(start, goal) for start in starts] == pytest.approx(exact[starts])


def test_the_options_grow_as_the_area_does():
    small, large = (maze(np.random.default_rng(0), 1, (side, side)) for side in (32, 64))
    assert len(large.durations) < 6 * len(small.durations)  # all pairs would be 16 times as many


def test_of_equal_ways_the_same_is_taken_by_every_scipy():
    # To node 4 by way of 1, 2 or 3. The first two lie equally near the start, and nearer than 3.
    edges = [0, 0, 0, 1, 2, 3], [1, 2, 3, 4, 4, 4]
    totals, previous = cheapest_ways(csr_matrix(([1.0, 1, 2, 2, 2, 1], edges), (5, 5)), 0)
    assert totals.tolist() == [0, 1, 1, 2, 3]
    assert previous[1:].tolist() == [0, 0, 0, 2]
