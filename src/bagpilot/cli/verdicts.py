"""A result with a verdict, for a reader: the verdict and the next step first, candidates last."""

import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from bagpilot.cli.output import show, show_paragraphs, show_table


class Judged(NamedTuple):
    """What was given on the command line, by which the advice names it."""

    task: str
    overrides: Sequence[str] | None
    policy: Path
    recordings: Sequence[Path]

    def filled_in(self, advice: str) -> str:
        """The advice, with commands that run as they stand."""
        settings = [word for override in self.overrides or () for word in ("--set", override)]
        folders = ((number, f"trials{number if number > 1 else ''}") for number in count(1))
        number, folder = next(pair for pair in folders if not Path(pair[1]).exists())
        words = {
            "TASK": shlex.join([self.task, *settings]),
            "POLICY": shlex.quote(str(self.policy)),
            "DATA...": shlex.join(map(str, self.recordings)),
            "trials": folder,
            "N": str(number),  # a seed, so that each folder gets other episodes
        }
        return re.sub(
            "`(bagpilot [^`]*)`",
            lambda code: f"`{' '.join(words.get(word, word) for word in code[1].split())}`",
            advice,
        )


def show_verdict(result: Mapping[str, Any], judged: Judged, as_json: bool) -> None:
    if as_json:
        show(result, as_json)
        return
    rest = dict(result)
    show_paragraphs(f"Verdict: {rest.pop('verdict')}", rest.pop("because"))
    if advice := rest.pop("record_next"):
        show_paragraphs("Next:", [*map(judged.filled_in, advice)])
    print()
    for key, form in (("estimated_success", ".0%"), ("estimated_return", ".4g")):
        if of := rest.get(key):
            rest[key] = f"{of['mean']:{form}} ({of['low']:{form}} to {of['high']:{form}})"
    candidates = rest.pop("candidates", None)
    # The reasons tell of the first two, and the table of the search.
    told = ["trials", "logged_controller", *["iterations", "stopped", "why"] * bool(candidates)]
    show({key: value for key, value in rest.items() if key not in told and value != {}}, as_json)
    if candidates:
        print("\nCandidates, in models made rougher than the robot; a tie goes to the simpler:")
        show_table(candidates)
