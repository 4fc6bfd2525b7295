"""Any task in its world: with `policy:=` it is controlled, and with `bag:=` recorded."""

from bagpilot.nodes.graph import SimArguments, simulation
from bagpilot.nodes.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(simulation, SimArguments)
