import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from bagpilot import BagpilotError
from bagpilot.files import ANIMATION, PICTURE, POLICY, REPORT, check_folder

STORED = Path(__file__).parent / "formats/1/derived.npz"


@pytest.mark.parametrize("kind", [POLICY, PICTURE, ANIMATION, REPORT])
def test_a_users_file_is_never_replaced(tmp_path, kind):
    np.savez(tmp_path / "measured.npz", json=np.array('{"format": 1}'), x=[1.0])
    with zipfile.ZipFile(tmp_path / "thesis.zip", "w") as archive:
        archive.writestr("chapter.txt", "words")
    (tmp_path / "index.html").write_text("<!DOCTYPE html><title>mine</title>")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n")
    (tmp_path / "cat.gif").write_bytes(b"GIF89a")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    os.mkfifo(tmp_path / "pipe")
    for path in [*before, tmp_path / "pipe", tmp_path]:
        with pytest.raises(BagpilotError, match="exists and is not"):
            kind.write(path, b"new")
    assert {file: file.read_bytes() for file in before} == before


def test_a_policy_replaces_a_policy_unless_that_is_read_only(tmp_path):
    path = tmp_path / "policy.npz"
    path.touch()
    for _ in range(2):
        POLICY.write(path, STORED.read_bytes())
    with pytest.raises(BagpilotError, match="is not a report"):
        REPORT.check(path)
    path.chmod(0o444)
    with pytest.raises(BagpilotError, match="read-only"):
        POLICY.check(path)


def test_a_path_that_cannot_be_written_is_found_out_without_making_anything(tmp_path):
    (tmp_path / "file").write_text("text")
    for check in (POLICY.check, check_folder):
        check(tmp_path / "new/deep/name")
        with pytest.raises(BagpilotError, match=r"cannot write .*file/name: Not a directory"):
            check(tmp_path / "file/name")
    assert os.listdir(tmp_path) == ["file"]


def test_a_full_disk_names_the_path_and_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = POLICY.write(tmp_path / "policy.npz", STORED.read_bytes())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BagpilotError, match=r"policy\.npz: No space left"):
        POLICY.write(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [STORED.read_bytes()]
