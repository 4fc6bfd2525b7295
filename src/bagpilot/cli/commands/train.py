"""`bagpilot train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import working
from bagpilot.cli.verdicts import Judged, show_verdict
from bagpilot.files import POLICY


def command(
    task_name: options.TaskName,
    recordings: options.Recordings,
    output: Annotated[Path, Option("-o", "--output", help="The policy file to write.")],
    algorithm: options.Algorithm = None,
    seed: options.Seed = 0,
    pictures: Annotated[Path | None, Option(help="A folder for the task's pictures.")] = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Learn a policy from bags or logs, and say whether it will work."""
    with working() as progress:
        task = bagpilot.load_task(task_name, overrides or ())
        POLICY.check(output)
        if pictures:
            from bagpilot.report.figures import check_figures, save_figures, task_figures

            check_figures(task.spec.pictures, pictures)
        samples = bagpilot.load_samples(task, *recordings)
        result = bagpilot.train(task, samples, algorithm, seed=seed, progress=progress)
        progress("judging", 0, 1)
        summary = {"policy": result.policy.save(output), "episodes": samples.episode_count}
        if pictures:
            summary["pictures"] = save_figures(task_figures(task, result.policy, samples), pictures)
    judged = Judged(task_name, overrides, output, recordings)
    show_verdict({**summary, **result.summary()}, judged, as_json)
