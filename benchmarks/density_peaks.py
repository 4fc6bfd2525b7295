"""Density peaks against pydpc: CPU time and peak memory, each in a process of its own.

pydpc needs about 5 GB at 20,000 points, and may live in another environment:

    python benchmarks/density_peaks.py [--peer PYTHON_WITH_PYDPC] [--points 20000]
"""

import argparse
import subprocess
import sys

PROGRAM = """
import resource, time, numpy as np
{imports}
rng = np.random.default_rng(1)
points = rng.normal(size=({points}, 2)) + 8 * rng.integers(2, size=({points}, 2))
start = time.process_time()
{call}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
OURS = "from bagpilot.learn.hierarchy.density_peaks import density_peaks, distance_quantiles"
RADIUS = "radius=distance_quantiles(points, 0.02)"
CALLS = {
    "Gaussian, 2% radius": f"density_peaks(points, {RADIUS})",
    "cut-off, 2% radius": f"density_peaks(points, {RADIUS}, kernel='cutoff')",
    "Gaussian, own radius": "assert len(density_peaks(points).centres) == 4",
}


def measure(python: str, imports: str, call: str, points: int) -> tuple[float, float]:
    program = PROGRAM.format(imports=imports, call=call, points=points)
    seconds, megabytes = subprocess.check_output([python, "-c", program], text=True).split()
    return float(seconds), float(megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a Python that has pydpc")
    parser.add_argument("--points", type=int, default=20_000)
    options = parser.parse_args()
    peer = None
    if options.peer:
        call = "Cluster(points, fraction=0.02, autoplot=False)"
        peer, megabytes = measure(options.peer, "from pydpc import Cluster", call, options.points)
        print(f"{'pydpc, 2% radius':22} {peer:6.2f} s {megabytes:6.0f} MB")
    for name, call in CALLS.items():
        seconds, megabytes = measure(sys.executable, OURS, call, options.points)
        ratio = f"  {peer / seconds:4.0f} times as fast" if peer else ""
        print(f"{name:22} {seconds:6.2f} s {megabytes:6.0f} MB{ratio}")


if __name__ == "__main__":
    main()
