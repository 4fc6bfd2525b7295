import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from bagpilot.errors import BagpilotError
from bagpilot.learn.hierarchy.density_peaks import density_peaks, local_density, nearest_denser
from bagpilot.learn.hierarchy.kmeans import kmeans


def assert_equals_brute_force(points, radius, kernel):
    gaps = cdist(points, points)
    weights = gaps < radius if kernel == "cutoff" else np.exp(-((gaps / radius) ** 2))
    density = local_density(points, radius, kernel)
    np.testing.assert_allclose(density, weights.sum(axis=1) - 1, rtol=1e-12, atol=1e-12)

    distance, parent = nearest_denser(points, density)
    index = np.arange(len(points))
    denser = (density > density[:, None]) | (
        (density == density[:, None]) & (index < index[:, None])
    )
    top = ~denser.any(axis=1)
    expected = np.where(top, gaps.max(axis=1), np.where(denser, gaps, np.inf).min(axis=1))
    np.testing.assert_allclose(distance, expected, rtol=1e-12)
    assert denser[index, parent][~top].all()
    np.testing.assert_allclose(gaps[index, parent][~top], expected[~top], rtol=1e-12)


def blobs(count, size, seed=0):
    truth = np.arange(size) % count
    middles = 12.0 * np.column_stack(np.divmod(truth, 3))
    return middles + np.random.default_rng(seed).normal(size=(size, 2)), truth


def same_partition(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


@given(
    seed=st.integers(0, 10**6),
    size=st.integers(1, 200),
    dimensions=st.integers(1, 4),
    radius=st.sampled_from([0.1, 1.0, 2.0, 30.0]),
    kernel=st.sampled_from(["gaussian", "cutoff"]),
    lattice=st.booleans(),  # gives ties, duplicates, and neighbours at exactly the radius
)
def test_density_and_distance_equal_brute_force(seed, size, dimensions, radius, kernel, lattice):
    points = 4 * np.random.default_rng(seed).normal(size=(size, dimensions))
    assert_equals_brute_force(points.round() if lattice else points, radius, kernel)


@pytest.mark.parametrize("kernel", ["gaussian", "cutoff"])
def test_many_points_equal_brute_force(kernel):
    assert_equals_brute_force(blobs(4, 3000)[0], 0.5, kernel)


@pytest.mark.parametrize("kernel", ["gaussian", "cutoff"])
@pytest.mark.parametrize("count", [2, 4, 7])
def test_radius_and_number_of_clusters_are_found(count, kernel):
    points, truth = blobs(count, 700)
    assert same_partition(density_peaks(points, kernel=kernel).labels, truth)


def test_long_clusters_are_followed_where_kmeans_cuts_them():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 2
    points = rng.normal(size=(600, 2)) * (3, 0.1) + np.outer(truth, (0, 3))
    points = points.clip(-5, 5)
    assert same_partition(density_peaks(points, clusters=2, radius=1.0).labels, truth)
    assert not same_partition(kmeans(points, 2)[0], truth)


def test_kmeans_separates_blobs_and_names_a_member_of_each():
    points, truth = blobs(5, 300)
    labels, centres = kmeans(points, 5)
    assert same_partition(labels, truth)
    assert labels[centres].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("size", [1, 2, 50])
def test_identical_points_are_one_cluster(size):
    assert not density_peaks(np.ones((size, 2))).labels.any()


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([], {}, "finite"),
        ([[0, np.nan]], {}, "finite"),
        ([[0, 0]], {"clusters": 2}, "2 clusters"),
        ([[0, 0]], {"radius": 0}, "positive"),
    ],
)
def test_bad_input_is_refused(points, options, cause):
    with pytest.raises(BagpilotError, match=cause):
        density_peaks(points, **options)
