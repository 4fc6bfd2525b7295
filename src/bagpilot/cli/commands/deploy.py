"""`bagpilot deploy`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.operator import Arm, Operator, Settle, SimTime, Viewers
from bagpilot.cli.output import show
from bagpilot.files import check_folder
from bagpilot.nodes import SETTLE_SECONDS


def command(
    task_name: options.TaskName,
    policy: options.PolicyFile,
    arm: Arm = False,
    anyway: Annotated[
        bool, Option("--anyway", help="Arm although the policy's verdict is poor.")
    ] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Record the run in this new folder.")
    ] = None,
    shadow: Annotated[
        bool, Option("--shadow", help="Command nothing; report what would have been done.")
    ] = False,
    stop_out_of_range: Annotated[
        bool, Option("--stop-out-of-range", help="Stop outside the range of the training data.")
    ] = False,
    start_out_of_range: Annotated[
        bool, Option("--start-out-of-range", help="Begin episodes outside that range too.")
    ] = False,
    episodes: Annotated[int | None, Option(min=1, help="End after this many episodes.")] = None,
    steps: Annotated[int | None, Option(min=1, help="End after this many steps.")] = None,
    namespace: options.Namespace = None,
    settle: Settle = SETTLE_SECONDS,
    use_sim_time: SimTime = False,
    viewers: Viewers = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Run a policy on a robot, until Ctrl-C. Nothing moves before it is armed."""
    from bagpilot.nodes.launching.graph import DeployArguments, deployment

    task = bagpilot.load_task(task_name, overrides or ())
    if stop_out_of_range and start_out_of_range:
        raise bagpilot.BagpilotError("give --stop-out-of-range or --start-out-of-range, not both")
    if output:
        from bagpilot.samples.bags.writer import refuse_existing

        refuse_existing(output)
        check_folder(output)
    arguments = DeployArguments(
        task=task_name,
        set=overrides or [],
        policy=str(policy),
        arm=arm,
        shadow=shadow,
        out_of_range="stop" if stop_out_of_range else "start" if start_out_of_range else "report",
        anyway=anyway,
        bag=str(output or ""),
        settle=settle,
        use_sim_time=use_sim_time,
        viewers=viewers or [],
        episodes=episodes or 0,
        steps=steps or 0,
    )
    operator = Operator(deployment(arguments), task.name if namespace is None else namespace)
    kept = {}
    if output:
        kept["bag"] = operator.record(output)["bag"]
    else:
        operator.run()
    summary = next(iter(operator.reported("summary")), {"episodes": 0, "steps": 0})
    show({"shadow": shadow, **summary, **kept}, as_json)
