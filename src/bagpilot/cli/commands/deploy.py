"""`bagpilot deploy`."""

from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.operator import Arm, Operator
from bagpilot.cli.output import show


def command(
    task_name: options.TaskName,
    policy: options.PolicyFile,
    arm: Arm = False,
    shadow: Annotated[
        bool, Option("--shadow", help="Command nothing; report what would have been done.")
    ] = False,
    stop_out_of_range: Annotated[
        bool, Option("--stop-out-of-range", help="Stop outside the range of the training data.")
    ] = False,
    episodes: Annotated[int | None, Option(min=1, help="End after this many episodes.")] = None,
    steps: Annotated[int | None, Option(min=1, help="End after this many steps.")] = None,
    namespace: options.Namespace = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Run a policy on a robot, until Ctrl-C. Nothing moves before it is armed."""
    from bagpilot.nodes.launching.graph import deployment
    from bagpilot.nodes.runtime.parameters import DeployParameters

    task = bagpilot.load_task(task_name, overrides or ())
    arguments = DeployParameters(
        task=task_name,
        set=overrides or [],
        policy=str(policy),
        arm=arm,
        shadow=shadow,
        out_of_range="stop" if stop_out_of_range else "report",
        episodes=episodes or 0,
        steps=steps or 0,
    )
    operator = Operator(deployment(arguments), task.name if namespace is None else namespace)
    operator.run()
    summary = next(iter(operator.reported("summary")), {"episodes": 0, "steps": 0})
    show({"shadow": shadow, **summary}, as_json)
