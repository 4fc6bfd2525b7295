"""Explore, learn and try on a robot, until the verdict is good. Nothing moves until it is armed."""

from bagpilot.nodes.launching.autotune import AutotuneArguments, autotuning
from bagpilot.nodes.launching.description import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(autotuning, AutotuneArguments)
