"""What the rounds have done so far. It is kept in their folder, so that they can be resumed."""

import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from bagpilot.errors import BagpilotError
from bagpilot.files import check_folder, write_atomically
from bagpilot.task.task import Task

_FILE = "rounds.json"
_VERDICTS = ("poor", "unknown", "promising", "good")
_DEFAULT_BUDGET = (20, 4000)  # so many episodes, or so many steps if that is more


def default_budget(task: Task) -> float:
    """In seconds. An action of many periods has no known length, and so no budget."""
    steps = max(_DEFAULT_BUDGET[0] * task.max_steps, _DEFAULT_BUDGET[1])
    return math.inf if task.long_actions else steps * task.period


class Round(BaseModel):
    """One policy: what it was learned from, and how its trials went."""

    policy: str  # its file's name
    transitions: int
    robot_seconds: float  # spent before it was learned
    verdict: Literal["poor", "unknown", "promising", "good"]
    trying: bool
    attempts: int = 0  # episodes begun, of which the whole ones are trials
    trials: int = 0
    successes: int = 0
    mean_return: float | None = None

    @property
    def rank(self) -> tuple[float, ...]:
        share = self.successes / self.trials if self.trials else 0.0
        return _VERDICTS.index(self.verdict), share, self.mean_return or 0.0, self.transitions


class Journal(BaseModel):
    format: Literal[1] = 1
    data: list[str] = []  # recordings from before the rounds
    bags: list[str] = []  # from the folder
    robot_seconds: float = 0.0
    episodes: int = 0  # begun, so that a world's seeds are never used twice
    baseline_return: float | None = None
    rounds: list[Round] = []

    @classmethod
    def read(cls, folder: Path) -> "Journal":
        """A new one for a new or empty folder. Any other folder is refused."""
        file = check_folder(folder) / _FILE
        if not file.exists():
            if folder.exists() and any(folder.iterdir()):
                raise BagpilotError(
                    f"{folder} holds other files than those of autotune: name a new folder"
                )
            return cls()
        try:
            return cls.model_validate_json(file.read_bytes())
        except ValidationError:
            raise BagpilotError(
                f"{file} is damaged, or is not bagpilot's: name a new folder"
            ) from None

    def write(self, folder: Path) -> None:
        write_atomically(folder / _FILE, self.model_dump_json(indent=1).encode())

    @property
    def best(self) -> Round | None:
        return max(self.rounds, key=lambda one: one.rank, default=None)

    def beats_baseline(self, one: Round) -> bool:
        least = self.baseline_return
        return least is None or (one.mean_return is not None and one.mean_return >= least)

    def summary(self, folder: Path) -> dict[str, Any]:
        best = self.best
        return {
            "verdict": best.verdict if best else "unknown",
            "policy": folder / "policy.npz" if best else None,
            "rounds": len(self.rounds),
            "robot_seconds": round(self.robot_seconds, 3),
            **(
                {"beats_baseline": self.beats_baseline(best)}
                if best and self.baseline_return is not None
                else {}
            ),
            "history": [one.model_dump(exclude={"trying", "attempts"}) for one in self.rounds],
        }
