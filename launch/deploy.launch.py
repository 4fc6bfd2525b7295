"""A policy on a robot: bridge, watchdog and controller. Nothing moves until it is armed."""

from bagpilot.nodes.launching.description import describe
from bagpilot.nodes.launching.graph import DeployArguments, deployment
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(deployment, DeployArguments)
