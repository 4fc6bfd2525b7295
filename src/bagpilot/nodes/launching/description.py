"""Turns a graph of nodes into a description for `ros2 launch`."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from pydantic import Field

from bagpilot.errors import BagpilotError, unknown
from bagpilot.files import share_folder
from bagpilot.nodes.launching.arguments import file_arguments
from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.launching.supervisor import parameter_arguments
from bagpilot.nodes.main import ENDS_WITH_PARENT
from bagpilot.nodes.runtime.parameters import TaskParameters
from bagpilot.task.loading import load_task
from bagpilot.task.settings.base import Model, parse
from launch import LaunchDescription

A = TypeVar("A", bound=TaskParameters)


class _LaunchArguments(Model):
    """What every launch file takes, beside its nodes' parameters."""

    namespace: str = Field(default="", description="By default, the task's name.")
    params_file: str = Field(
        default="", description="A ROS parameter file. Arguments given here outweigh it."
    )
    rviz: bool = Field(default=False, description="Open RViz, with the robot and its markers.")


def describe(graph: Callable[[A], list[NodeSpec]], model: type[A], **defaults: Any) -> Any:
    """The model's fields become launch arguments. When one node exits, all do.

    Only a node that finishes, as a bridge does with its budget, waits for the others that do.
    """
    fields = {**model.model_fields, **_LaunchArguments.model_fields}
    usual = {
        name: "" if field.default == [] else str(defaults.get(name, field.default))
        for name, field in fields.items()
    }

    def nodes(context: Any) -> list[Any]:
        values, typed = context.launch_configurations, _typed(context, usual)
        own = parse(
            _LaunchArguments, {name: values[name] for name in _LaunchArguments.model_fields}
        )
        given = {name: values[name] for name in model.model_fields}
        changed = {
            name: text for name, text in given.items() if text != usual[name] or name in typed
        }
        namespace = own.namespace
        for _ in range(2):  # the file may name the task, and so the namespace of its other sections
            filed = file_arguments(own.params_file, given, namespace) if own.params_file else {}
            arguments = parse(model, given | filed | changed)
            namespace = own.namespace or load_task(arguments.task, arguments.set).name
        specs = graph(arguments)
        return _actions(specs, namespace) + ([_rviz(specs, namespace)] if own.rviz else [])

    declared = [
        DeclareLaunchArgument(name, default_value=usual[name], description=field.description)
        for name, field in fields.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])


def _typed(context: Any, known: Mapping[str, str]) -> set[str]:
    """The names on the command line. `ros2 launch` takes any, so a wrong one is refused here."""
    names = {word.partition(":=")[0] for word in context.argv if ":=" in word}
    file = Path(context.locals.current_launch_file_path)
    by_package = "bagpilot" in sys.argv and file.name in sys.argv
    # Within another launch file, they may be meant for that.
    if by_package or any(Path(word).resolve() == file.resolve() for word in sys.argv):
        for name in sorted(names - known.keys()):
            raise BagpilotError(f"{file.name}: {unknown('argument', name, known)}")
    return names


def _actions(specs: list[NodeSpec], namespace: str) -> list[Any]:
    unfinished = [spec for spec in specs if spec.finishes]

    def finish(event: Any, _: Any) -> Any:
        unfinished.pop()
        return None if unfinished and event.returncode == 0 else Shutdown()

    return [
        Node(
            package="bagpilot",
            executable=spec.executable,
            namespace=spec.namespace or namespace,
            ros_arguments=parameter_arguments(spec),
            output="screen",
            additional_env={ENDS_WITH_PARENT: "1"},
            on_exit=finish if spec.finishes else Shutdown(),
        )
        for spec in specs
    ]


def _rviz(specs: list[NodeSpec], namespace: str) -> Any:
    """In the namespace, since the configuration's topics are relative. Closing it ends nothing."""
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=specs[0].namespace or namespace,
        arguments=["-d", str(share_folder() / "config" / "bagpilot.rviz")],
        parameters=[{"use_sim_time": any(s.parameters.get("use_sim_time") for s in specs)}],
    )
