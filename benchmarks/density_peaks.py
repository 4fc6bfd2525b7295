"""Density peaks against pydpc on 20,000 points, in CPU seconds.

PYDPC_PYTHON names an interpreter that has pydpc, which needs about 5 GB here.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from table import row

from bagpilot.learn.hierarchy.density_peaks import density_peaks, distance_quantiles

POINTS = 20_000
PEER = """
import resource, sys, time, numpy, pydpc
points = numpy.load(sys.argv[1])
began = time.process_time()
pydpc.Cluster(points, fraction=0.02, autoplot=False)
print(time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def main() -> None:
    if not (python := os.environ.get("PYDPC_PYTHON")):
        print("skipped: set PYDPC_PYTHON to an interpreter that has pydpc")
        return
    rng = np.random.default_rng(1)
    points = rng.normal(size=(POINTS, 2)) + 8 * rng.integers(2, size=(POINTS, 2))
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "points.npy"), points)
        peer, megabytes = map(float, subprocess.check_output([python, "-c", PEER, path]).split())
    for case, quantile in (("pydpc's 2% radius", 0.02), ("choosing its radius", None)):
        began = time.process_time()
        peaks = density_peaks(points, radius=quantile and distance_quantiles(points, quantile))
        ours = time.process_time() - began
        assert len(peaks.centres) == 4
        against = f"pydpc {peer:.1f} s, {megabytes:.0f} MB"
        row(
            f"Density peaks, {POINTS:,} points, {case}",
            f"{ours:.2f} s",
            against,
            peer / ours,
            ">= 30",
        )


if __name__ == "__main__":
    main()
