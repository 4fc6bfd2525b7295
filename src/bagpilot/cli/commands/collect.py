"""`bagpilot collect`."""

from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import show, working


def command(
    task_name: options.TaskName,
    output: options.NewBag,
    episodes: options.Episodes = None,
    seed: options.Seed = 0,
    policy: options.GuidingPolicy = None,
    epsilon: options.Epsilon = 0.2,
    workers: Annotated[int, Option(min=0, help="Processes to use; 0 for one a core.")] = 1,
    scheduler: options.Scheduler = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Record episodes in the task's world, without ROS. With --policy --epsilon 0: trials."""
    from bagpilot.worlds.rollouts import gather

    with working() as progress:
        task = bagpilot.load_task(task_name, overrides or ())
        samples, seconds, figures = gather(
            task,
            episodes,
            seed,
            bag=output,
            policy=bagpilot.load_policy(policy) if policy else None,
            epsilon=epsilon,
            workers=None if scheduler else workers or None,
            scheduler=scheduler,
            progress=progress,
        )
    counts = {"episodes": samples.episode_count, "transitions": len(samples)}
    show({"bag": output, **counts, "robot_seconds": seconds, **figures}, as_json)
