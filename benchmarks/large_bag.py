"""Ten million transitions from a bag to a policy of 300 weights: time and peak memory.

A folder may be given, to keep the bag between runs.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from recording_speed import write_states
from table import row

import bagpilot

TRANSITIONS = 10_000_000


def main(bag: Path) -> None:
    centres = {
        name: [n / 4.5 - 1 for n in range(size)] for name, size in [("angle", 9), ("rate", 11)]
    }
    settings = {"learner.basis.centres": centres, "learner.iterations": 2}
    task = bagpilot.load_task("cartpole", settings)
    if not bag.exists():
        write_states(bag, task, TRANSITIONS)
    began = time.process_time()
    samples = bagpilot.load_samples(task, bag)
    loading = time.process_time() - began
    assert len(samples) == TRANSITIONS
    bagpilot.train(task, samples)
    training = time.process_time() - began - loading
    case = "10 million transitions from a bag, two iterations of LSPI, 300 weights"
    row(case, f"{training:.3g} s", f"loading {loading:.3g} s", training / loading, "< 2000 MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch) / "large")
