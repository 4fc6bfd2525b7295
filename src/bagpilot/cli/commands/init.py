"""`bagpilot init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bagpilot.cli import options
from bagpilot.cli.output import show, working


def command(
    name: Annotated[str, Argument(help="The new task's name.")],
    source: Annotated[Path, Option("--from", help="A bag, a CSV log, or a URDF or xacro file.")],
    arguments: Annotated[
        list[str] | None, Argument(metavar="[ARG:=VALUE]...", help="A xacro file's arguments.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="The task file. [default: NAME.yaml]")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A key of `log`, such as log.time_unit=ms."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Draft a task file from a bag, a log or a robot's description."""
    from bagpilot.drafts.writing import task_file, write_draft

    target = output or task_file(name)
    with working():
        draft = write_draft(name, source, target, [*(overrides or ()), *(arguments or ())])
    summary = {"task": target, "period": draft.period, "observation": draft.observed}
    show({**summary, "checked": draft.checked, "to_do": draft.steps()}, as_json)
