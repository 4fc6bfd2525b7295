"""Exploration on a robot, or on several, into one bag. Nothing moves until it is armed."""

from bagpilot.nodes.launching.description import describe
from bagpilot.nodes.launching.graph import RecordArguments, recording
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(recording, RecordArguments)
