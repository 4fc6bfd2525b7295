"""Record a robot, learn a controller offline, run it on the same topics."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use: a robot that only runs a policy loads neither a learner nor PyBullet.
_HOMES = {
    "BagpilotError": "errors",
    "Policy": "policy.base",
    "Result": "learn.result",
    "Samples": "samples.transitions",
    "Task": "task.task",
    "assess": "assess.verdict",
    "autotune": "tuning",
    "collect": "worlds.rollouts",
    "evaluate": "worlds.rollouts",
    "export": "policy.export.exporting",
    "identify": "assess.identification",
    "load_policy": "policy.base",
    "load_samples": "samples.loading",
    "load_task": "task.loading",
    "sweep": "sweeps",
    "train": "learn.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bagpilot' has no attribute {name!r}")
    return getattr(import_module(f"bagpilot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
