"""The cart-pole's whole loop: explore, learn, then balance."""

from bagpilot.nodes.graph import LoopArguments, learning_loop
from bagpilot.nodes.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(learning_loop, LoopArguments, task="cartpole")
