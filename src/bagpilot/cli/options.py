"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

TaskName = Annotated[str, Argument(metavar="TASK", help="A built-in task's name, or a task file.")]
PolicyFile = Annotated[Path, Argument(metavar="POLICY", help="A policy file.")]
Recordings = Annotated[list[Path], Argument(metavar="DATA...", help="Bags or CSV logs.")]
NewBag = Annotated[Path, Option("-o", "--output", help="The bag's folder, which must be new.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a key of the task file; may be repeated."),
]
Seed = Annotated[int, Option(min=0, max=2**53, help="The same seed gives the same result.")]
Episodes = Annotated[
    int | None, Option(min=1, help="How many to explore. [default: the task's explore.episodes]")
]
Algorithm = Annotated[str | None, Option(help="The learner. [default: the task's, or auto]")]
GuidingPolicy = Annotated[Path | None, Option("--policy", help="Mostly follow this policy.")]
Epsilon = Annotated[float, Option(min=0, max=1, help="With --policy, the chance of exploring.")]
Gui = Annotated[bool, Option("--gui", help="Show PyBullet's window.")]
Namespace = Annotated[str | None, Option(help="The nodes' namespace. [default: the task's name]")]
Workers = Annotated[int | None, Option(min=1, help="Processes to use. [default: one a core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
