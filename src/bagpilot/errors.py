"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class BagpilotError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, with the nearest name and the choices."""
    choices = list(known)
    shown = str(name)[:80]
    nearest = get_close_matches(shown.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {what} '{shown}'.{hint} Known: {', '.join(choices[:40]) or 'none'}"
