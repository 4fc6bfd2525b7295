"""The four rooms' whole loop: explore, learn, then fetch the key and open the lock."""

from bagpilot.nodes.graph import LoopArguments, learning_loop
from bagpilot.nodes.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(learning_loop, LoopArguments, task="four_rooms")
