"""Exploration on a robot, or on several, into one bag. Nothing moves until it is armed."""

from bagpilot.nodes.graph import RecordArguments, recording
from bagpilot.nodes.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(recording, RecordArguments)
