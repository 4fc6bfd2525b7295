"""The keys of the explorer that only runs the task's `baseline`."""

from bagpilot.task.settings.families import ExplorerSettings


class BaselineSettings(ExplorerSettings):
    """Records the user's own controller without dither, for a report to compare with."""

    implementation = "bagpilot.policy.explorers.baseline:plain_baseline"
