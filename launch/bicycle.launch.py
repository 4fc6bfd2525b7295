"""The bicycle's whole loop: explore, learn, then ride to the goal."""

from bagpilot.nodes.graph import LoopArguments, learning_loop
from bagpilot.nodes.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(learning_loop, LoopArguments, task="bicycle")
