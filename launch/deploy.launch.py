"""A policy on a robot: bridge, watchdog and controller. Nothing moves until it is armed."""

from bagpilot.nodes.graph import deployment
from bagpilot.nodes.launching import describe
from bagpilot.nodes.parameters import DeployParameters
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(deployment, DeployParameters)
