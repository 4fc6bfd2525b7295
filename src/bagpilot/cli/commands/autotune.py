"""`bagpilot autotune`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.operator import Arm
from bagpilot.cli.output import show, show_table, working


def command(
    task_name: options.TaskName,
    output: Annotated[
        Path, Option("-o", "--output", help="A new folder, or that of a run to go on with.")
    ],
    budget: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="Of motion, in all runs. [default: 20 episodes]"),
    ] = None,
    data: Annotated[
        list[Path] | None, Option(help="An earlier bag or log to begin from; may be repeated.")
    ] = None,
    robot: Annotated[
        bool, Option("--robot", help="On the robot, not in the task's world.")
    ] = False,
    arm: Arm = False,
    namespace: options.Namespace = None,
    algorithm: options.Algorithm = None,
    seed: options.Seed = 0,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Explore, learn, try, and learn again, until the verdict is good or the time is spent."""
    if (arm or namespace) and not robot:
        raise bagpilot.BagpilotError("--arm and --namespace are for a robot: add --robot")
    task = bagpilot.load_task(task_name, overrides or ())
    with working() as progress:
        summary = bagpilot.autotune(
            task, output, budget, seed, data=data or (), algorithm=algorithm, progress=progress
        )
    _show(summary, as_json)


def _show(summary: dict[str, Any], as_json: bool) -> None:
    history = None if as_json else summary.pop("history")
    show(summary, as_json)
    if history:
        print()
        show_table(history)
