"""Runs a command. A user's mistake or Ctrl-C ends it with a message or none, never a traceback."""

import gc
import signal
import sys
from typing import Any

from bagpilot.errors import BagpilotError, missing_library

_ENDING = (signal.SIGINT, signal.SIGTERM)
# Imports make many objects and no garbage. Searching them, as they come and again at the exit,
# took a quarter of a short command's time.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def unraisable(details: Any) -> None:
        if isinstance(details.exc_value, KeyboardInterrupt):
            # It struck a finaliser, which cannot pass it on: strike again in a moment.
            signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        else:
            sys.__unraisablehook__(details)

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    sys.unraisablehook = unraisable
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from bagpilot.cli.app import build

        build()(prog_name="bagpilot")
    except (BagpilotError, OSError) as error:
        print(f"bagpilot: {error}", file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:
        print(f"bagpilot: {missing_library(error)}", file=sys.stderr)
        sys.exit(2)
    except (Exception, KeyboardInterrupt):
        if interrupted:  # extension modules turn it into errors of their own
            sys.exit(130)
        raise
    finally:
        for number in _ENDING:
            signal.signal(number, signal.SIG_IGN)
        gc.freeze()
