"""Runs the rounds in a process of their own, so that the learner node never stops listening.

It reads a line of JSON with the rounds' settings, and answers with the bag to record in. Each
further line says what has been done, and is answered with what to do next.
"""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from bagpilot.errors import BagpilotError
from bagpilot.learn.rounds.rounds import Rounds
from bagpilot.task.loading import load_task
from bagpilot.tuning import conclude


def _answers(requests: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    settings = next(requests)
    task, bag, reports = (
        load_task(settings.pop("task"), settings.pop("set")),
        settings.pop("bag"),
        settings.pop("report"),
    )
    rounds = Rounds(task, **settings)
    yield {"bag": rounds.new_bag(bag)}
    for done in requests:
        rounds.spend(done["seconds"], done["episodes"])
        if done["files"] is None:  # the learner is ending
            return
        known = len(rounds.journal.rounds)
        assignment = rounds.next(done["files"])
        journal = rounds.journal
        yield {
            "assignment": assignment and assignment.model_dump(),
            "newest": rounds.folder / journal.rounds[-1].policy if journal.rounds else None,
            "trained": rounds.trained if len(journal.rounds) > known else None,
            "summary": conclude(rounds)
            if reports and not assignment
            else journal.summary(rounds.folder),
        }


def main() -> None:
    with open(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # what a library prints is no answer
        try:
            for answer in _answers(map(json.loads, sys.stdin)):
                print(json.dumps(answer, default=str), file=replies, flush=True)
        except BagpilotError as error:
            print(json.dumps({"error": str(error)}), file=replies, flush=True)


if __name__ == "__main__":
    main()
