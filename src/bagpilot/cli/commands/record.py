"""`bagpilot record`."""

import shutil
from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.operator import Arm, Operator
from bagpilot.cli.output import show


def command(
    task_name: options.TaskName,
    output: options.NewBag,
    arm: Arm = False,
    episodes: options.Episodes = None,
    steps: Annotated[
        int | None, Option(min=1, help="The most steps on each robot. [default: 10000]")
    ] = None,
    policy: options.GuidingPolicy = None,
    epsilon: options.Epsilon = 0.2,
    seed: Annotated[
        int | None, Option(min=0, max=2**53, help="Of the exploration. [default: a new one]")
    ] = None,
    namespace: Annotated[
        list[str] | None,
        Option(help="The robot's namespace; repeat it for several. [default: the task's name]"),
    ] = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Explore on a robot, within its limits and a budget. Nothing moves before it is armed."""
    from bagpilot.nodes.launching.graph import STEP_BUDGET, RecordArguments, recording
    from bagpilot.samples.bags.writer import refuse_existing

    task = bagpilot.load_task(task_name, overrides or ())
    refuse_existing(output)
    places = namespace or [task.name]
    arguments = RecordArguments(
        task=task_name,
        set=overrides or [],
        seed=-1 if seed is None else seed,
        bag=str(output),
        arm=arm,
        episodes=episodes or task.spec.explore.episodes,
        steps=steps or STEP_BUDGET,
        policy=str(policy or ""),
        epsilon=epsilon,
        robots=places if len(places) > 1 else [],
    )
    operator = Operator(recording(arguments), places[0])
    try:
        operator.run()
    finally:
        recorded = next(iter(operator.reported("recorded")), {})
        if empty := recorded and not (recorded["transitions"] or recorded["gaps"]):
            shutil.rmtree(output)  # the learner made it, and it would only block its name
    robots = operator.reported("summary")
    summary = {
        "bag": None if empty or not recorded else output,
        **(recorded or {"episodes": 0, "transitions": 0}),
        "missed_deadlines": sum(robot["missed_deadlines"] for robot in robots),
        "stops": [reason for robot in robots for reason in robot["stops"]],
    }
    show(summary, as_json)
