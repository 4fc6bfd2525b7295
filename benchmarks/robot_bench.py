"""What the real-time benchmarks share: a ROS domain on this machine, and the tests' rig."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bagpilot.nodes.launching.supervisor import local_environment

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import robot_rig as rig  # noqa: F401
import ros_probe

BAGPILOT = [sys.executable, "-m", "bagpilot"]


def parser(description: str | None, domain: int) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--domain", type=int, default=domain, help="a ROS domain that is free")
    return found


@contextmanager
def probe_in(domain: int, seconds: float) -> Iterator[Any]:
    """A probe in a new folder, whose processes live at most that long."""
    os.environ.update(local_environment(), ROS_DOMAIN_ID=str(domain), OPENBLAS_NUM_THREADS="1")
    ros_probe.LIFETIME_SECONDS = seconds
    with tempfile.TemporaryDirectory() as folder, ros_probe.Probe(domain, Path(folder)) as probe:
        yield probe


def bagpilot(probe: Any, *arguments: object) -> dict[str, Any]:
    """Interrupts the command once the bridge has stopped the robot, since nobody will arm it."""
    command = [*BAGPILOT, *map(str, arguments), "--json"]
    command = ["timeout", "--signal=INT", str(ros_probe.LIFETIME_SECONDS), *command]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=probe.folder, **pipes) as process:
        said, stopped = [], False
        for line in process.stderr:
            said.append(line)
            if "disarmed; stopped" in line and not stopped:
                process.send_signal(signal.SIGINT)
                stopped = True
        return json.loads(process.stdout.read() or sys.exit("".join(said)))


def sets(overrides: list[str]) -> list[str]:
    return [f"--set={override}" for override in overrides]


def load() -> str:
    return f"load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores"
