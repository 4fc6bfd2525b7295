from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bagpilot.learn.auto.cross_entropy import cross_entropy


def last(generations, count):
    return list(islice(generations, count))[-1]


@given(st.lists(st.floats(-2, 2), min_size=1, max_size=4))
def test_finds_the_top_of_a_bowl(top):
    def score(vectors):
        return -np.square(vectors - top).sum(axis=1)

    search = cross_entropy(score, np.zeros(len(top)), 3.0, np.random.default_rng(0), smoothing=0.5)
    assert np.allclose(last(search, 30).mean, top, atol=0.02)


def test_a_full_covariance_follows_a_narrow_valley():
    def score(vectors):
        x, y = vectors.T
        return -1e4 * (x - y) ** 2 - (x + y - 20) ** 2

    def miss(correlated):
        rng = np.random.default_rng(0)
        search = cross_entropy(score, np.zeros(2), 1.0, rng, smoothing=0.5, correlated=correlated)
        return np.abs(last(search, 40).mean - 10).max()

    assert miss(True) < 0.01 < 5 < miss(False)


def test_a_generation_is_sorted_and_refitted_to_its_elite():
    rng = np.random.default_rng(0)
    first = next(cross_entropy(lambda v: v[:, 0], np.zeros(3), 1.0, rng, elite=7, extra_variance=4))
    assert np.array_equal(first.scores, np.sort(first.population[:, 0])[::-1])
    assert np.allclose(first.mean, first.population[:7].mean(axis=0))
    assert np.allclose(first.spread**2, first.population[:7].var(axis=0) + 4)
