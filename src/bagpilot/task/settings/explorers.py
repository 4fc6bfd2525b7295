"""The keys of the gentle explorer."""

from bagpilot.task.settings.families import ExplorerSettings


class GentleSettings(ExplorerSettings):
    """Begins small, and turns back before a limit. The default where the task has a `baseline`."""

    implementation = "bagpilot.policy.explorers.gentle:GentleExplorer"
