from bagpilot.assess.identification import identify as identify
from bagpilot.assess.verdict import assess as assess
from bagpilot.errors import BagpilotError as BagpilotError
from bagpilot.learn.result import Result as Result
from bagpilot.learn.training import train as train
from bagpilot.policy.base import Policy as Policy
from bagpilot.policy.base import load_policy as load_policy
from bagpilot.policy.export.exporting import export as export
from bagpilot.samples.loading import load_samples as load_samples
from bagpilot.samples.transitions import Samples as Samples
from bagpilot.sweeps import sweep as sweep
from bagpilot.task.loading import load_task as load_task
from bagpilot.task.task import Task as Task
from bagpilot.tuning import autotune as autotune
from bagpilot.worlds.rollouts import collect as collect
from bagpilot.worlds.rollouts import evaluate as evaluate

__version__: str
