"""Gathers the commands, and turns a user's mistake into a message and exit status 2."""

import pkgutil
import signal
import sys
from importlib import import_module

import typer

from bagpilot import __version__
from bagpilot.cli import commands
from bagpilot.errors import BagpilotError


def build() -> typer.Typer:
    """Each module in `commands` gives the function `command`, which takes the module's name."""
    app = typer.Typer(
        help=f"bagpilot {__version__}: record a robot, learn a controller offline, run it on the "
        "same topics. Start with: bagpilot demo",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # importing Rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(import_module(f"{commands.__name__}.{module.name}").command)
    return app


def main() -> None:
    # One handler's worth of clean-up serves both signals.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        build()(prog_name="bagpilot")
    except KeyboardInterrupt:
        sys.exit(130)
    except (BagpilotError, OSError) as error:
        print(f"bagpilot: {error}", file=sys.stderr)
        sys.exit(2)
