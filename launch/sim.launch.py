"""Any task in its world: `policy:=` controls it, `bag:=` records it, `mode:=standin` is a robot."""

from bagpilot.nodes.graph import SimArguments, simulation
from bagpilot.nodes.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(simulation, SimArguments)
