"""`bagpilot record`."""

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
    settle: Settle = SETTLE_SECONDS,
    use_sim_time: SimTime = False,
    viewers: Viewers = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Explore on a robot, within its limits and a budget. Nothing moves before it is armed."""
    from bagpilot.nodes.launching.graph import STEP_BUDGET, RecordArguments, recording
    from bagpilot.samples.bags.writer import refuse_existing

    task = bagpilot.load_task(task_name, overrides or ())
    refuse_existing(output)
    check_folder(output)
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
        settle=settle,
        use_sim_time=use_sim_time,
        viewers=viewers or [],
        robots=places if len(places) > 1 else [],
    )
    operator = Operator(recording(arguments), places[0])
    recorded = operator.record(output)
    robots = operator.reported("summary")
    summary = {
        **recorded,
        "robot_seconds": round(sum(robot["robot_seconds"] for robot in robots), 3),
        "missed_deadlines": sum(robot["missed_deadlines"] for robot in robots),
        "stops": [reason for robot in robots for reason in robot["stops"]],
    }
    show(summary, as_json)
