"""Turns a graph of nodes into a description for `ros2 launch`."""

from collections.abc import Callable
from typing import Any, TypeVar

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.main import ENDS_WITH_PARENT
from bagpilot.nodes.runtime.parameters import TaskParameters
from bagpilot.task.loading import load_task
from bagpilot.task.settings.base import parse
from launch import LaunchDescription

A = TypeVar("A", bound=TaskParameters)


def describe(graph: Callable[[A], list[NodeSpec]], model: type[A], **defaults: Any) -> Any:
    """The model's fields become launch arguments. When one node exits, all do.

    Only a node that finishes, as a bridge does with its budget, waits for the others that do.
    """

    def nodes(context: Any) -> list[Any]:
        given = context.launch_configurations
        arguments = parse(model, {name: given[name] for name in model.model_fields})
        task = load_task(arguments.task, arguments.set)
        specs = graph(arguments)
        unfinished = [spec for spec in specs if spec.finishes]

        def finish(event: Any, _: Any) -> Any:
            unfinished.pop()
            return None if unfinished and event.returncode == 0 else Shutdown()

        return [
            Node(
                package="bagpilot",
                executable=spec.executable,
                namespace=spec.namespace or given["namespace"] or task.name,
                parameters=[dict(spec.parameters)],
                output="screen",
                additional_env={ENDS_WITH_PARENT: "1"},
                on_exit=finish if spec.finishes else Shutdown(),
            )
            for spec in specs
        ]

    declared = [
        DeclareLaunchArgument(
            name,
            default_value="" if field.default == [] else str(defaults.get(name, field.default)),
            description=field.description,
        )
        for name, field in model.model_fields.items()
    ]
    namespace = DeclareLaunchArgument(
        "namespace", default_value="", description="By default, the task's name."
    )
    return LaunchDescription([*declared, namespace, OpaqueFunction(function=nodes)])
