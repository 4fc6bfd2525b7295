"""Plants as hardware is, on which learners are measured. Each has a task file in tasks/.

    plant = DEVELOPMENT["crane"]
    policy = bagpilot.train(plant.task, plant.record(seed=1)).policy
    ours, tuned = plant.run(policy), plant.run(plant.reference())

With benchmarks/ on PYTHONPATH, every command of bagpilot takes those task files too.
"""

from plants.catalogue import BUILT_IN, DEVELOPMENT, KEPT_ASIDE, PLANTS, Benchmark
from plants.trials import Trials

__all__ = ["BUILT_IN", "DEVELOPMENT", "KEPT_ASIDE", "PLANTS", "Benchmark", "Trials"]
