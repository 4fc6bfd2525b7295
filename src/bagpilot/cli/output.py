"""What a command shows: progress on standard error, and its result alone on standard output."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from bagpilot.parallel import Progress, silent
from bagpilot.streams import diverted

_NO_BREAK = "\N{NO-BREAK SPACE}"


@contextmanager
def working() -> Iterator[Progress]:
    """Give a progress bar on a terminal, and keep libraries from writing to standard output."""
    with ExitStack() as stack:
        stack.enter_context(diverted(1, 2))
        yield _progress_bars(stack) if sys.stderr.isatty() else silent


def _progress_bars(stack: ExitStack) -> Progress:
    from rich import console, markup, progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
    )
    stack.enter_context(bars)
    bar = bars.add_task("working", total=None)
    return lambda what, done, total: bars.update(
        bar, description=markup.escape(what), completed=done, total=total
    )


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a result: as one JSON object, or as a line a key. `warnings` go to standard error."""
    for warning in result.get("warnings", ()):
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        # JSON has no NaN or infinity.
        print(
            json.dumps(json.loads(json.dumps(result, default=str), parse_constant=lambda _: None))
        )
        return
    shown = {key: value for key, value in result.items() if key != "warnings" and value is not None}
    width = max(map(len, shown), default=0)
    for key, value in shown.items():
        lines = _lines(value)
        print(f"{key.replace('_', ' '):{width}}  " + f"\n{'':{width}}  ".join(lines))


def show_paragraphs(heading: str, texts: Sequence[str]) -> None:
    """Print a list under its heading. A `command` stays on one line, so that it can be copied."""
    print(heading)
    width = max(min(shutil.get_terminal_size().columns, 100) - 4, 40)
    for text in texts:
        joined = re.sub("`[^`]*`", lambda code: code[0].replace(" ", _NO_BREAK), text)
        lines = textwrap.wrap(joined, width, break_long_words=False, break_on_hyphens=False)
        print("  - " + "\n    ".join(lines).replace(_NO_BREAK, " "))


def show_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows in columns: words to the left, and numbers to the right."""
    columns = []
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key) for row in rows]
        cells = [
            key.replace("_", " "),
            *("-" if value is None else _text(value) for value in values),
        ]
        align = str.ljust if isinstance(values[0], str) else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def _lines(value: Any) -> list[str]:
    """One line where it is short; else a line an item."""
    line = _text(value)
    if len(line) <= 80 or not isinstance(value, Mapping | list):
        return [line]
    if isinstance(value, Mapping):
        return [f"{key}: {_text(item)}" for key, item in value.items()]
    return [_text(item) for item in value]


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_nested(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_nested, value)) or "none"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _nested(value: Any) -> str:
    return f"({_text(value)})" if isinstance(value, Mapping | list | tuple) else _text(value)
