import numpy as np
import pytest

import bagpilot
from bagpilot.errors import BagpilotError

pytest.importorskip("numba")

from bagpilot.textbook import kwta
from bagpilot.textbook.online_hrl import episodes_to_success, learning_curve, tabulate


@pytest.mark.parametrize("scale", [1, 10, 100])
def test_the_network_equals_its_equations(scale):
    rng = np.random.default_rng(scale)
    network = scale * kwta.new_networks(1, 33, 4, rng)[0]
    code = kwta.gaussian_code(np.array([[3, 11]]), (16, 16))[0]
    assert code[[3, 4, 16 + 11, 32]] == pytest.approx([1, np.exp(-0.5), 1, 1])
    expected = network.astype(float)
    net = code @ expected[:33]
    threshold = np.sort(net)[-27:-25].mean()
    active = 1 / (1 + np.exp(threshold + 1 - net))

    hidden, values = np.empty(256, np.float32), np.empty(4, np.float32)
    kwta.forward(network, code, hidden, values)
    np.testing.assert_allclose(hidden, active, atol=1e-5)
    np.testing.assert_allclose(values, expected[33:] @ active, atol=1e-4 * scale)

    kwta.backward(network, code, hidden, 2, 0.1)
    change = 0.1 * active * (net > threshold)
    expected[:33] += np.outer(code, change * expected[35] * (1 - active))
    expected[35] += change
    np.testing.assert_allclose(network, expected, atol=1e-5 * scale)


def test_the_tables_follow_the_world():
    task = bagpilot.load_task("four_rooms_grid", ["world.fixed=[key, lock]"])
    maze, positions = tabulate(task)
    samples = bagpilot.collect(task, 15)
    assert samples.terminated.any()

    def states(seen):
        cells = (seen[:, None, :2] == positions).all(axis=2).argmax(axis=1)
        return cells + len(positions) * seen[:, 2].astype(int)

    moves = states(samples.observations), samples.actions
    np.testing.assert_array_equal(maze.successors[moves], states(samples.next_observations))
    np.testing.assert_array_equal(maze.rewards[moves], samples.rewards)
    np.testing.assert_array_equal(maze.ends[moves], samples.terminated)


def test_the_hierarchy_learns_what_flat_sarsa_does_not():
    curve = learning_curve("dpc-hrl", 0, 5000)
    assert episodes_to_success(curve.successes) is not None
    assert curve.returns[-200:].mean() > 35
    assert learning_curve("sarsa", 0, 3000).successes[-1000:].mean() < 0.05


def test_a_seed_gives_one_curve():
    first, again, other = (learning_curve("kmeans-hrl", seed, 130).returns for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_episodes_to_success_counts_a_window():
    assert episodes_to_success(np.arange(1000) >= 300) == 480
    assert episodes_to_success(np.ones(179, bool)) is None


def test_an_unknown_method_is_refused():
    with pytest.raises(BagpilotError, match="Did you mean 'sarsa'"):
        learning_curve("sars", 0)
