"""Any task in its world: `policy:=` controls it, `bag:=` records it, `mode:=standin` is a robot."""

from bagpilot.nodes.launching.description import describe
from bagpilot.nodes.launching.graph import SimArguments, simulation
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(simulation, SimArguments)
