"""`bagpilot eval`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import show, working
from bagpilot.files import ANIMATION


def command(
    task_name: options.TaskName,
    policy_file: options.PolicyFile,
    episodes: Annotated[int, Option(min=1, help="How many to run.")] = 10,
    seed: options.Seed = 0,
    gif: Annotated[
        Path | None, Option(help="Film the first episode, or its start and end.")
    ] = None,
    bag: Annotated[
        Path | None, Option("-o", "--output", help="Keep the episodes, as trials, in a new bag.")
    ] = None,
    gui: options.Gui = False,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Run a policy in the task's world."""
    if gif and gif.suffix.lower() != ".gif":
        raise bagpilot.BagpilotError(f"--gif takes a file name that ends in .gif, not {gif}")
    with working() as progress:
        task = bagpilot.load_task(task_name, overrides or ())
        policy = bagpilot.load_policy(policy_file)
        if gif:
            ANIMATION.check(gif)
        summary = bagpilot.evaluate(
            task, policy, episodes, seed, bag=bag, gui=gui, progress=progress
        ).summary()
        if bag:
            summary["bag"] = bag
        if gif:
            from bagpilot.report.animation import animate

            summary["animation"] = animate(task, policy, gif, seed, progress)
    show(summary, as_json)
