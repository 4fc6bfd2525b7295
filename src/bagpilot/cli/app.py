"""Gathers the commands."""

import pkgutil
from importlib import import_module

import typer

from bagpilot import __version__
from bagpilot.cli import commands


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
