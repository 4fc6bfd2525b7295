"""The one exception that stands for a user's mistake."""

import os
from collections.abc import Iterable
from difflib import get_close_matches


class BagpilotError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


def missing_library(error: ModuleNotFoundError) -> str:
    """Say how to get a library, in the way that fits this installation."""
    name, distribution = str(error.name).partition(".")[0], os.environ.get("ROS_DISTRO")
    of_ros = name in ("rclpy", "launch", "launch_ros") or name.endswith(
        ("_msgs", "_srvs", "_interfaces")
    )
    if of_ros and distribution:
        remedy = (
            f"install ros-{distribution}-{name.replace('_', '-')}, and use a Python that sees the "
            "distribution, as that of `make setup` does"
        )
    elif of_ros:
        remedy = "source a ROS 2 distribution, or install bagpilot's 'ros' extra"
    elif distribution:
        remedy = (
            "run `make setup` in bagpilot's folder, activate its .venv, and build again with "
            "`python -m colcon build`"
        )
    else:
        remedy = "run `pip install .` in bagpilot's folder"
    only_deploys = (
        "" if of_ros else " An installation for a robot alone can only deploy and export."
    )
    return f"this needs {name}, which is not installed: {remedy}.{only_deploys}"


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, with the nearest name and the choices."""
    choices = list(known)
    shown = str(name)[:80]
    nearest = get_close_matches(shown.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {what} '{shown}'.{hint} Known: {', '.join(choices[:40]) or 'none'}"
