import contextlib
import io
import json
import math
import subprocess
import sys
import zipfile
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagpilot
from bagpilot import BagpilotError
from bagpilot.policy.base import read_policy
from bagpilot.policy.bases import features as bases

POINTS = np.random.default_rng(0).normal(size=(20, 2))


@pytest.fixture(scope="module")
def samples(cartpole):
    return bagpilot.collect(cartpole, 60)


@pytest.fixture(scope="module")
def content(cartpole, samples):
    return bagpilot.train(cartpole, samples).policy.to_bytes()


def test_bases_equal_their_formulas():
    centres = np.array([[1e4, 1.0], [1e4 + 1, -1.0]])
    far = POINTS + np.array([1e4, 0])
    gaussians = np.exp(-((((far[:, None] - centres) / [2, 0.5]) ** 2).sum(axis=2)) / 2)
    np.testing.assert_allclose(
        bases.Radial(centres, [2, 0.5])(far), np.c_[np.ones(20), gaussians], atol=1e-12
    )
    x, y = POINTS.T
    np.testing.assert_allclose(
        bases.Polynomial([0, 1], 2)(POINTS), np.c_[x**0, x, y, x * x, x * y, y * y]
    )
    cells = bases.Tabular([[0], [-1, 1]])(POINTS)
    assert (cells.sum(axis=1) == 1).all()
    np.testing.assert_array_equal(cells.argmax(axis=1), 3 * (x >= 0) + (y >= -1) + (y >= 1))


def test_the_fourier_basis_is_that_of_the_unit_square(samples):
    basis = "learner.basis={kind: fourier, order: 1, ranges: {angle: [-1, 1], rate: [0, 4]}}"
    policy = bagpilot.train(bagpilot.load_task("cartpole", [basis]), samples).policy
    expected = [
        [math.cos(math.pi * (i * (x + 1) / 2 + j * y / 4)) for i, j in product([0, 1], repeat=2)]
        for x, y in POINTS
    ]
    np.testing.assert_allclose(policy.basis(POINTS), expected, atol=1e-12)


@pytest.mark.parametrize(
    "basis",
    [
        "{kind: rbf, centres: {angle: 4, rate: null}, sigma: null}",
        "{kind: polynomial, degree: 3}",
        "{kind: fourier}",
        "{kind: tabular, bins: {angle: 5, rate: [-1, 0, 1]}}",
        "[{kind: expressions, features: [sin(angle), angle*rate]}, {kind: polynomial, degree: 0}]",
    ],
)
def test_a_saved_policy_acts_as_it_did(samples, tmp_path, basis):
    policy = bagpilot.train(
        bagpilot.load_task("cartpole", [f"learner.basis={basis}"]), samples
    ).policy
    loaded = bagpilot.load_policy(policy.save(tmp_path / "policy.npz"))
    np.testing.assert_array_equal(loaded.values(POINTS), policy.values(POINTS))
    assert [loaded.act(point) for point in POINTS] == policy.actions(POINTS).tolist()
    assert loaded.info == policy.info


@pytest.mark.parametrize("observation", [[0.1], [0.1, math.nan], [math.inf, 0]])
def test_a_policy_does_not_act_on_a_bad_observation(content, observation):
    with pytest.raises(BagpilotError, match="finite number each for angle, rate"):
        read_policy(io.BytesIO(content), "policy").act(observation)


def rewritten(content, header=None, **arrays):
    stored = dict(np.load(io.BytesIO(content), allow_pickle=False))
    stored["json"] = np.array(json.dumps({**json.loads(stored["json"].item()), **(header or {})}))
    file = io.BytesIO()
    np.savez(file, **{**stored, **arrays})
    file.seek(0)
    return file


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": {"format": 99}}, "a later bagpilot"),
        ({"header": {"kind": "os:system"}}, "unknown policy"),
        ({"weights": np.zeros((3, 9))}, "not a usable policy"),
        ({"weights": np.full((3, 10), np.nan)}, "finite"),
        ({"weights": np.array([print], object)}, "allow_pickle"),
        (
            {
                "header": {
                    "settings": {"basis": {"kind": "polynomial", "inputs": [0, 1], "degree": 10**9}}
                }
            },
            "limit",
        ),
    ],
)
def test_a_wrong_file_is_refused(content, change, message):
    with pytest.raises(BagpilotError, match=message):
        read_policy(rewritten(content, **change), "policy")


def test_a_file_that_unpacks_past_the_limit_is_refused_unread():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("weights.npy", bytes(130 * 2**20))
    with pytest.raises(BagpilotError, match="unpacks to over"):
        read_policy(file, "policy")


@given(st.data())
def test_a_damaged_file_is_refused_or_unharmed(content, data):
    damaged = bytearray(content)
    damaged[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    with contextlib.suppress(BagpilotError):
        weights = read_policy(io.BytesIO(damaged), "policy").weights
        np.testing.assert_array_equal(weights, read_policy(io.BytesIO(content), "policy").weights)


def test_a_robot_that_only_runs_a_policy_imports_no_learner_and_no_physics(content, tmp_path):
    (tmp_path / "policy.npz").write_bytes(content)
    program = (
        "import sys, bagpilot, bagpilot.nodes.controller\n"
        "bagpilot.load_policy('policy.npz', bagpilot.load_task('cartpole')).act([0.1, 0])\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, text=True
    ).split()
    assert "bagpilot.policy.greedy" in loaded
    assert not {"pybullet", "scipy", "bagpilot.learn", "bagpilot.worlds"} & set(loaded)
