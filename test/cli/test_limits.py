"""Input past a stated limit is refused by the command, under a cap of 1 GB on its memory."""

import os
import subprocess
import sys
import zipfile

import pytest

import bagpilot


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cartpole):
    folder = tmp_path_factory.mktemp("limits")
    bagpilot.collect(cartpole, 10, bag=folder / "bag")
    with (
        zipfile.ZipFile(folder / "huge.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("weights.npy", "w") as member,
    ):
        for _ in range(20):
            member.write(bytes(2**26))
    (folder / "deep.yaml").write_text(f"extends: cartpole\nreward: {'(' * 1900}1{')' * 1900}")
    return folder


TRAIN = ["train", "cartpole", "bag", "-o", "p.npz", "--set"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*TRAIN, "learner.basis.centres={angle: 99999, rate: 99999}"], "limit is 3000"),
        ([*TRAIN, "learner.basis.centres={angle: 50, rate: 50}"], "limit of 6000"),
        (["collect", "deep.yaml", "-o", "other"], "nested"),
        (["inspect", "huge.npz"], "unpacks to over"),
    ],
)
def test_it_is_refused_in_little_memory(folder, arguments, message):
    done = subprocess.run(
        [
            "sh",
            "-c",
            'ulimit -v 1000000; exec "$@"',
            "sh",
            sys.executable,
            "-m",
            "bagpilot",
            *arguments,
        ],
        cwd=folder,
        env={**os.environ, "OMP_NUM_THREADS": "1"},  # each thread reserves address space
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert message in done.stderr
