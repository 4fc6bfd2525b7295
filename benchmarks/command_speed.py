"""Each command against the same work in a running Python: command_speed.py [EPISODES...].

Times are CPU seconds, so the difference is what a command spends on starting and ending.
"""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from table import row

import bagpilot
from bagpilot.report.page import write_report
from bagpilot.samples.summary import summarise

HERE = Path(__file__).resolve().parent
TASK, SEED = str(HERE / "plants" / "tasks" / "crane.yaml"), 7000


def features(episodes: int) -> dict[str, Callable[[], object]]:
    """Each command line, with what it does in Python. They are run in order, in an empty folder."""
    task = bagpilot.load_task(TASK)

    def samples() -> bagpilot.Samples:
        return bagpilot.load_samples(task, "bag")

    def policy() -> bagpilot.Policy:
        return bagpilot.load_policy("policy.npz")

    return {
        f"collect TASK -o bag --episodes {episodes} --seed {SEED}": lambda: bagpilot.collect(
            task, episodes, SEED, bag="other"
        ),
        "inspect bag --task TASK": lambda: summarise(Path("bag"), task),
        "identify TASK bag": lambda: bagpilot.identify(task, "bag").summary(),
        "train TASK bag -o policy.npz": lambda: bagpilot.train(task, samples()).summary(),
        "eval TASK policy.npz": lambda: bagpilot.evaluate(task, policy(), 10),
        "assess TASK policy.npz bag": lambda: bagpilot.assess(task, policy(), samples()).summary(),
        "report TASK policy.npz bag -o page.html": lambda: write_report(
            task, policy(), samples(), "page.html"
        ),
        "export TASK policy.npz -o pilot.h": lambda: bagpilot.export(task, policy(), "pilot.h"),
    }


def command_seconds(line: str) -> float:
    words = [TASK if word == "TASK" else word for word in line.split()]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "bagpilot", *words], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(sizes: list[int]) -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE), *sys.path])  # where the plant is found
    task = bagpilot.load_task(TASK)
    bagpilot.identify(task, bagpilot.collect(task, 1))  # imports, and loads the compiled code
    for episodes in sizes:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            for line, work in features(episodes).items():
                command, began = command_seconds(line), time.process_time()
                work()
                python = time.process_time() - began
                count = len(bagpilot.load_samples(task, "bag"))
                case = f"`{line.split()[0]}`, {count:,} transitions"
                row(case, f"{command:.2f} CPU-s", f"in Python, {python:.2f}", command / python)
            os.chdir(HERE)


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [10, 1000])
