"""`bagpilot sweep`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bagpilot.cli import options
from bagpilot.cli.output import show, show_table, working
from bagpilot.errors import BagpilotError


def command(
    task_name: options.TaskName,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A,B,...",
            help="Values for episodes, algorithm or any key; may be repeated.",
        ),
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100_000, help="Data sets for each setting.")] = 10,
    seed: Annotated[int, Option(min=0, max=2**53, help="The first seed.")] = 0,
    tests: Annotated[int, Option(min=1, help="Test episodes for each policy.")] = 10,
    data: Annotated[list[Path] | None, Option(help="Train on this instead of exploring.")] = None,
    out: Annotated[Path, Option("-o", "--out", help="Use it again to resume.")] = Path(
        "bagpilot-sweep"
    ),
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Explore, train and evaluate over seeds and settings, in parallel."""
    from bagpilot.report.figures import check_figures, save_figures
    from bagpilot.report.sweep_table import MEASURES, SPREADSHEET, plot, spreadsheet, summarise
    from bagpilot.sweeps import sweep

    with working() as progress:
        check_figures(["sweep"], out)
        SPREADSHEET.check(out / "runs.csv")
        runs = sweep(
            task_name,
            _varied(vary or []),
            range(seed, seed + seeds),
            out,
            overrides=overrides or (),
            recordings=data or (),
            tests=tests,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        summary = summarise(runs)
        refusals = dict.fromkeys(run["error"] for run in runs if "error" in run)
        result = {
            "runs": len(runs),
            "table": SPREADSHEET.write(out / "runs.csv", spreadsheet(runs)),
            "plot": save_figures({"sweep": plot(summary)}, out)[0],
            "warnings": [f"counted as a failure: {refusal}" for refusal in refusals],
        }
    if not as_json:
        show_table([{**row["settings"], **{key: row[key] for key in MEASURES}} for row in summary])
    show({**result, "summary": summary if as_json else None}, as_json)


def _varied(assignments: list[str]) -> dict[str, list[Any]]:
    from bagpilot.task.yaml_text import parse_yaml

    varied = {}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        values = parse_yaml(f"[{text}]")
        if not isinstance(values, list) or not values or key in varied:
            raise BagpilotError(
                f"--vary takes each key once, as in episodes=50,100; not '{assignment}'"
            )
        varied[key] = values
    return varied
