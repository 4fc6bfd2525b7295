"""`bagpilot export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import show


def command(
    task_name: options.TaskName,
    policy_file: options.PolicyFile,
    output: Annotated[Path, Option("-o", "--output", help="NAME.h for C99, or NAME.onnx.")],
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Write the whole controller, from sensed signals to command, as C or ONNX."""
    task = bagpilot.load_task(task_name, overrides or ())
    show(bagpilot.export(task, bagpilot.load_policy(policy_file), output), as_json)
