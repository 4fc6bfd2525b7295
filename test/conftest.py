import itertools
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings

import bagpilot
from bagpilot.nodes.launching.supervisor import local_environment

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    """Other people's recordings and robots, which are kept beside the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not here")
    return folder


@pytest.fixture(scope="session")
def cartpole():
    return bagpilot.load_task("cartpole")


class Cli:
    """Runs the real command in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments):
        command = [sys.executable, "-m", "bagpilot", *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=170)

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 2, done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


_domains = itertools.count(os.getpid() * 7)


def claim_domain(claim):
    """The next that no other run of the tests holds. An abstract name ends with its socket."""
    for number in itertools.islice(_domains, 50):
        with suppress(OSError):
            claim.bind(f"\0bagpilot-test-domain-{number % 50}")
            return 50 + number % 50
    raise AssertionError("no ROS domain is free")


@pytest.fixture
def ros_domain(monkeypatch):
    """A ROS domain of the test's own, on this machine alone, for every process that it starts."""
    with socket.socket(socket.AF_UNIX) as claim:
        domain = claim_domain(claim)
        for name, value in {**local_environment(), "ROS_DOMAIN_ID": str(domain)}.items():
            monkeypatch.setenv(name, value)
        yield domain


@pytest.fixture
def ros(ros_domain, tmp_path):
    """Starts nodes as processes, and talks to them over DDS."""
    from ros_probe import Probe

    with Probe(ros_domain, tmp_path) as probe:
        yield probe
