"""`identify` against a plain linear fit, on other people's CSV logs.

    python benchmarks/public_logs.py LOG... [--period 0.02] [--wrap]

Each log gets the task that `init` drafts; the options edit at most three of its lines. Both methods
are fitted to the first 70% of the rows, and run free through the rest from its commands and first
few rows. An error is the RMSE over the signal's standard deviation, averaged over the signals.

The linear fit is least squares on earlier readings and commands (ARX). Its order and ridge are
chosen by a free run through the rows that it was fitted to. The last column is the best of
all those settings on the held-out rows themselves, which no user could know.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bagpilot
from bagpilot.arrays import Bools, Floats
from bagpilot.drafts.writing import write_draft
from bagpilot.model.constants import WARM_UP
from bagpilot.model.series import Series

FITTED = 0.7
ORDERS, RIDGES = range(1, WARM_UP + 1), (0, 1e-8, 1e-6, 1e-4, 1e-2)


def split(log: Path, folder: Path) -> tuple[Path, Path]:
    header, *rows = log.read_text().splitlines(keepends=True)
    cut, paths = int(FITTED * len(rows)), (folder / "fitted.csv", folder / "held_out.csv")
    for path, part in zip(paths, (rows[:cut], rows[cut:]), strict=True):
        path.write_text("".join([header, *part]))
    return paths


def drafted(log: Path, folder: Path, period: float | None, wrap: bool) -> bagpilot.Task:
    write_draft("public", log, path := folder / "task.yaml", [])
    task = bagpilot.load_task(path)
    angles = [n for n in task.observation_names if wrap and "pos" in n and n not in task.set_points]
    edits: dict = {"period": period} if period else {}
    edits |= {f"observation.{name}.wrap": True for name in angles}
    assert len(edits) <= 3
    return bagpilot.load_task(path, edits)


def unwrapped(series: Series, centre: Floats) -> Floats:
    """Angles without jumps, from the turn that is nearest to `centre`."""
    outputs, angles = series.outputs.copy(), series.wrapped
    outputs[:, angles] = np.unwrap(outputs[:, angles], axis=0)
    outputs[:, angles] -= 2 * np.pi * ((outputs.mean(axis=0) - centre)[angles] / 2 / np.pi).round()
    return outputs


def past(outputs: Floats, series: Series, rows: np.ndarray, order: int) -> Floats:
    earlier = rows[:, None] - np.minimum(np.arange(order), series.age[rows, None])
    return np.c_[outputs[earlier], series.commands[earlier]].reshape(len(rows), -1)


def error(series: Series, predicted: Floats, free: Bools) -> float:
    misses = series.difference(predicted, series.outputs)[free]
    spread = unwrapped(series, series.outputs[0]).std(axis=0)
    return float(np.nan_to_num(np.mean(np.sqrt(np.mean(misses**2, axis=0)) / spread), nan=np.inf))


def linear_errors(fitted: Series, held_out: Series, free: Bools) -> tuple[float, float]:
    """On the held-out rows, with the settings chosen beforehand, and with the best of all."""
    known = unwrapped(fitted, fitted.outputs[0])
    runs = ((fitted, fitted.age >= WARM_UP), (held_out, free))
    errors = []
    for order, ridge in product(ORDERS, RIDGES):
        rows = np.flatnonzero((fitted.age >= order - 1) & ~fitted.last)
        terms, changes = past(known, fitted, rows, order), known[rows + 1] - known[rows]
        middle, scale, drift = terms.mean(axis=0), terms.std(axis=0) + 1e-12, changes.mean(axis=0)
        design = np.r_[(terms - middle) / scale, np.sqrt(ridge * len(rows)) * np.eye(len(scale))]
        weights = np.linalg.lstsq(design, np.pad(changes - drift, ((0, len(scale)), (0, 0))))[0]
        for series, unknown in runs:
            outputs = unwrapped(series, known.mean(axis=0))
            with np.errstate(all="ignore"):
                for row in np.flatnonzero(unknown)[:, None] - 1:
                    terms = (past(outputs, series, row, order) - middle) / scale
                    outputs[row + 1] = outputs[row] + drift + terms @ weights
                errors.append(error(series, outputs, unknown))
    own, tested = errors[::2], errors[1::2]
    return tested[int(np.argmin(own))], min(tested)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--period", type=float, help="in place of the drafted one")
    parser.add_argument("--wrap", action="store_true", help="give positions `wrap: true`")
    given, errors = parser.parse_args(), []
    print("log, transitions, CPU s, predicted by, identify, linear, linear with hindsight")
    for log in given.logs:
        with TemporaryDirectory() as folder:
            task = drafted(log, Path(folder), given.period, given.wrap)
            began = time.process_time()
            found = bagpilot.identify(task, *split(log, Path(folder)))
        seconds, held_out = time.process_time() - began, found.tested.series
        linear = linear_errors(found.model.series, held_out, found.free)
        columns = [task.observation_names.index(name) for name in held_out.names]
        errors.append([error(held_out, found.predicted[:, columns], found.free), *linear])
        names = "; ".join(structure.name for structure in found.tested.structures)
        figures = ", ".join(f"{each:.3f}" for each in errors[-1])
        print(f"{log}, {len(found.model.samples)}, {seconds:.1f}, {names}, {figures}", flush=True)
    ours, *others = np.transpose(errors)
    for name, other in zip(("linear", "linear with hindsight"), others, strict=True):
        print(
            f"better than {name}: {(ours < other).sum()} of {len(ours)}; "
            f"median errors {np.median(ours):.3f} and {np.median(other):.3f}"
        )


if __name__ == "__main__":
    main()
