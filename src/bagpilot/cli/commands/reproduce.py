"""`bagpilot reproduce`."""

import json
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bagpilot.cli import options
from bagpilot.cli.output import show, working
from bagpilot.files import FileKind

_FIGURES = FileKind.starting("an experiment's figures", r'\{"experiment": "\w+", "seed": ')
_NAMES = "grid, boyan, chain, pendulum, bicycle, tetris or four_rooms."
_OWN = "[default: the experiment's]"


def command(
    name: Annotated[str, Argument(metavar="NAME", help=_NAMES)],
    quick: Annotated[bool, Option("--quick", help="Few runs: under a minute.")] = False,
    out: Annotated[Path, Option(help="A folder for the plot and the figures.")] = Path(
        "bagpilot-papers"
    ),
    runs: Annotated[int | None, Option(help=f"Independent runs or data sets. {_OWN}")] = None,
    tests: Annotated[int | None, Option(help=f"Test episodes for each policy. {_OWN}")] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Run an experiment of the papers, and show published beside measured."""
    from bagpilot.report.figures import check_figures, save_figures
    from bagpilot.textbook.bench import Bench
    from bagpilot.textbook.reproduce import check_experiment, reproduce

    with working() as progress:
        check_experiment(name)
        bench = Bench(quick, seed, runs, tests, workers, scheduler, progress)
        stem = f"{name}_quick" if quick else name
        check_figures([stem], out)
        _FIGURES.check(out / f"{stem}.json")
        began = time.perf_counter()
        outcome = reproduce(name, bench)
        timings = {**outcome.timings, "seconds": round(time.perf_counter() - began, 1)}
        summary = {"experiment": name, "seed": seed, **outcome.summary(), **timings}
        files = {
            "plot": save_figures({stem: outcome.figure()}, out)[0],
            "figures": _FIGURES.write(out / f"{stem}.json", json.dumps(summary).encode()),
        }
    if as_json:
        show({**summary, **files}, as_json)
        return
    table = [("", "published", "measured", "95% interval")]
    for key, published, measured, interval in outcome.rows:
        label = key.replace("ours_", "ours: ").replace("_", " ")
        table.append((label, _cell(published), _cell(measured), _cell(interval, " to ")))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    print()
    show({**outcome.protocol, **timings, **files}, as_json)


def _cell(value: Any, between: str = ", ") -> str:
    if isinstance(value, list):
        return between.join(map(_cell, value))
    if isinstance(value, float | int):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):g}"
    return value or ""
