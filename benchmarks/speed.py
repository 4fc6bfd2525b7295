"""Every speed as a ratio to its peer or floor, in one table: speed.py [WORD...].

Each script runs alone in a process, whose peak memory is shown. Words choose scripts by name.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from table import PREFIX

from bagpilot.nodes.launching.supervisor import local_environment

SCRIPTS = [
    "lspi_speed.py 6000 30",
    "lspi_speed.py 100000 30",
    "lspi_speed.py 100000 111",
    "lspi_speed.py 20000 300",
    "lspi_speed.py 200000 300",
    "large_training.py",
    "large_bag.py",
    "recording_speed.py",
    "cartpole_speed.py",
    "bicycle_collect.py",
    "compass_moves.py",
    "density_peaks.py",
    "command_speed.py",
    "lockstep.py",
    "robot_latency.py",
]
HEADINGS = ["Case", "bagpilot", "Against", "Ratio", "Target", "Peak MB"]
_LIMIT_SECONDS = 900


def main(words: list[str]) -> None:
    environment = {"ROS_DOMAIN_ID": "47", **os.environ, **local_environment()}
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|", flush=True)
    for script in SCRIPTS:
        if words and not any(word in script for word in words):
            continue
        output = subprocess.check_output(
            [sys.executable, *script.split()],
            cwd=Path(__file__).parent,
            env=environment,
            text=True,
            timeout=_LIMIT_SECONDS,
        )
        for line in output.splitlines():
            if line.startswith(PREFIX):
                print(f"| {' | '.join(json.loads(line.removeprefix(PREFIX)))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
