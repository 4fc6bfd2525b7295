"""`bagpilot identify`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import show, show_paragraphs, show_table, working


def command(
    task_name: options.TaskName,
    recordings: options.Recordings,
    test: Annotated[
        list[Path] | None,
        Option(metavar="DATA", help="Predict this recording. [default: those that are fitted]"),
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="CSV", help="Write the prediction here.")
    ] = None,
    plots: Annotated[
        Path | None, Option(metavar="DIR", help="Draw prediction against measurement here.")
    ] = None,
    seed: options.Seed = 0,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model of the robot, put it in words, and predict a recording from its commands."""
    from bagpilot.assess.identification import PREDICTION, identify

    with working() as progress:
        task = bagpilot.load_task(task_name, overrides or ())
        if output:
            PREDICTION.check(output)
        if plots:
            from bagpilot.report import figures, model_plots

            figures.check_figures(model_plots.FIGURES, plots)
        progress("fitting", 0, 1)
        found = identify(task, recordings, test or None, seed)
        result = found.summary()
        if output:
            result["prediction"] = found.save(output)
        if plots:
            drawn = {name: draw(found) for name, draw in model_plots.FIGURES.items()}
            result["plots"] = figures.save_figures(drawn, plots)
    if as_json:
        show(result, as_json)
    else:
        _describe(result)


def _describe(result: dict[str, Any]) -> None:
    """The model in words and its errors first; its equations, which can fill a screen, last."""
    lines = result.pop("model")
    equations = [line for line in lines if " = " in line]
    words = [line for line in lines if line not in equations]
    show_paragraphs(f"Model: {result.pop('structure')}", words)
    show_paragraphs("The recording cannot tell:", result.pop("cannot_tell"))
    print(f"\nRoot mean square errors, on {result.pop('rmse_of')}:")
    errors = {f"{time} ahead": row for time, row in result.pop("rmse_ahead").items()}
    errors["free run"] = result.pop("rmse")
    rounded = {key: {n: float(f"{v:.3g}") for n, v in row.items()} for key, row in errors.items()}
    show_table([{"": key, **row} for key, row in rounded.items()])
    print()
    show_table([{"structure": name, **row} for name, row in result.pop("structures").items()])
    print()
    show(result, as_json=False)
    if equations:
        show_paragraphs("\nEquations:", equations)
