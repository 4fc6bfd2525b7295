"""Runs one of the papers' experiments by name."""

from importlib import import_module
from importlib.util import find_spec

from bagpilot.errors import BagpilotError, unknown
from bagpilot.textbook.bench import Bench
from bagpilot.textbook.outcome import Outcome

EXPERIMENTS = ("grid", "boyan", "chain", "pendulum", "bicycle", "tetris", "four_rooms")
_COMPILED = ("tetris", "four_rooms")


def check_experiment(name: str) -> None:
    """Refuse an experiment that cannot run here."""
    if name not in EXPERIMENTS:
        raise BagpilotError(unknown("experiment", name, EXPERIMENTS))
    if name in _COMPILED and find_spec("numba") is None:
        raise BagpilotError(f"experiment {name} needs Numba: install bagpilot's 'textbook' extra")


def reproduce(name: str, bench: Bench | None = None) -> Outcome:
    """What is measured depends on the bench's seed and sizes, and not on its workers."""
    check_experiment(name)
    outcome: Outcome = import_module(f"bagpilot.textbook.experiments.{name}").run(bench or Bench())
    return outcome
