"""The balancer's whole loop: explore, learn, then follow `cmd_vel`."""

from bagpilot.nodes.launching.description import describe
from bagpilot.nodes.launching.graph import LoopArguments, learning_loop
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(learning_loop, LoopArguments, task="balancer")
