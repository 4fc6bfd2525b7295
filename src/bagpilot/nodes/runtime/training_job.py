"""Training in a process of its own, so that the learner node never stops listening."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime.parameters import LearnerParameters


class TrainingJob:
    """One run of `bagpilot train`."""

    def __init__(self, given: LearnerParameters, recordings: Sequence[Path], policy: Path) -> None:
        command = [sys.executable, "-m", "bagpilot", "train", "--json", f"--output={policy}"]
        command += [f"--seed={given.seed}", *(f"--set={override}" for override in given.set)]
        command += [f"--algorithm={given.algorithm}"] if given.algorithm else []
        self._output, self._errors = TemporaryFile("w+"), TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*command, "--", given.task, *map(str, recordings)],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._errors,
            start_new_session=True,
        )

    def result(self) -> dict[str, Any] | None:
        """What `train` printed, or None while it runs."""
        if self._process.poll() is None:
            return None
        with self._output, self._errors:
            self._output.seek(0)
            self._errors.seek(0)
            if self._process.returncode:
                cause = self._errors.read().strip().removeprefix("bagpilot: ")
                raise BagpilotError(f"training failed: {cause or 'it was killed'}")
            return dict(json.load(self._output))

    def cancel(self) -> None:
        self._process.kill()
        self._process.wait()
