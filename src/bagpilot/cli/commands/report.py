"""`bagpilot report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import working
from bagpilot.cli.verdicts import Judged, show_verdict
from bagpilot.files import REPORT


def command(
    task_name: options.TaskName,
    policy_file: options.PolicyFile,
    recordings: options.Recordings,
    output: Annotated[Path, Option("-o", "--output", help="The HTML file to write.")],
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Write one page of evidence on whether a policy will work."""
    from bagpilot.report.page import write_report

    with working() as progress:
        task = bagpilot.load_task(task_name, overrides or ())
        REPORT.check(output)
        policy = bagpilot.load_policy(policy_file, task)
        samples = bagpilot.load_samples(task, *recordings)
        assessment = write_report(task, policy, samples, output, progress)
    warnings = list(assessment.samples.notes)
    if (stored := policy.info.provenance.get("verdict", "unknown")) != assessment.verdict:
        warnings.append(
            f"{policy_file} still holds the verdict {stored}, which `deploy` goes by: "
            "`bagpilot assess` brings it up to date"
        )
    result = {"report": output, **assessment.summary(), "warnings": warnings}
    show_verdict(result, Judged(task_name, overrides, policy_file, recordings), as_json)
