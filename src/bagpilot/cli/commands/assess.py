"""`bagpilot assess`."""

import bagpilot
from bagpilot.cli import options
from bagpilot.cli.output import working
from bagpilot.cli.verdicts import Judged, show_verdict
from bagpilot.files import POLICY


def command(
    task_name: options.TaskName,
    policy_file: options.PolicyFile,
    recordings: options.Recordings,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Judge a policy by its trials and other recordings, and keep the verdict in its file."""
    with working() as progress:
        task = bagpilot.load_task(task_name, overrides or ())
        policy = bagpilot.load_policy(policy_file, task)
        POLICY.check(policy_file)
        samples = bagpilot.load_samples(task, *recordings)
        progress("judging", 0, 1)
        assessment = bagpilot.assess(task, policy, samples)
        warnings = list(assessment.samples.notes)
        if assessment.store(policy):
            policy.save(policy_file.resolve())
        else:
            warnings.append(
                f"{policy_file} keeps its verdict, {policy.info.provenance['verdict']}, which "
                "rests on more trials than these recordings hold: give the earlier ones too"
            )
    result = {"policy": policy_file, **assessment.summary(), "warnings": warnings}
    show_verdict(result, Judged(task_name, overrides, policy_file, recordings), as_json)
