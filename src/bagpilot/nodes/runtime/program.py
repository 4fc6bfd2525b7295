"""What every node shares: parameters, its task, diagnostics, and a quick loop."""

import gc
import math
import os
import select
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from bagpilot.errors import BagpilotError, unknown
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.exit_timer import exit_after
from bagpilot.nodes.runtime.parameters import TaskParameters
from bagpilot.nodes.runtime.transport import without_shared_memory
from bagpilot.task.loading import load_task
from bagpilot.task.settings.base import parse

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_CHORE_SECONDS = 0.02  # between looks at services and ordinary subscriptions
_DIAGNOSTIC_SECONDS = 1.0
_LEAVING_SECONDS = 3

P = TypeVar("P", bound=TaskParameters)


class Status(NamedTuple):
    """A node's line on /diagnostics."""

    level: bytes
    message: str
    values: Mapping[str, object]


def take_all(subscription: Any) -> None:
    """Give each waiting message, up to a queue's length, to the subscription's callback."""
    take, kind, raw = subscription.handle.take_message, subscription.msg_type, subscription.raw
    for _ in range(max(subscription.qos_profile.depth, 1)):
        if (taken := take(kind, raw)) is None:
            return
        subscription.callback(taken[0])


class Program(Generic[P]):
    """One process, one node, one thread. All times are on the steady clock.

    rclpy's executor rebuilds its wait set, of every entity of the node, for each message. So the
    loop waits on the subscriptions in `urgent` alone, and gives the executor a turn in between.
    """

    name: ClassVar[str]
    parameter_model: type[P]
    node_class: ClassVar[Any] = Node
    sends_stop: ClassVar[bool] = False

    def __init__(self, node: Any, reporter: Reporter) -> None:
        self.node, self.reporter, self.log = node, reporter, node.get_logger()
        self.parameters = self._declare()
        self.task = load_task(self.parameters.task, self.parameters.set)
        self.urgent: list[Any] = []
        self.finished = False
        self._services: dict[str, Callable[[], str]] = {}
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def poll(self, now: float) -> float:
        """Do what is due, and say when next to be called; it is called after messages too."""
        return math.inf

    def status(self) -> Status:
        raise NotImplementedError

    def close(self) -> None:
        """The last words and writes, while messages can still leave."""

    def serve(self, name: str, action: Callable[[], str]) -> None:
        """Offer a Trigger service. `action` gives the answer, or raises BagpilotError to refuse."""

        def respond(_: Any, response: Any) -> Any:
            response.success, response.message = self.attempt(action)
            return response

        self._services[name] = action
        self.node.create_service(Trigger, name, respond)

    @staticmethod
    def attempt(action: Callable[[], str]) -> tuple[bool, str]:
        try:
            return True, action()
        except BagpilotError as error:
            return False, str(error)

    def warn(self, message: str) -> None:
        """Tell the user: through the command that started this node, or else the log."""
        self.reporter.send("warning", message=message)
        if not self.reporter.supervised:
            self.log.warning(message)

    def publish_status(self) -> None:
        level, message, values = self.status()
        status = DiagnosticStatus(
            level=level,
            name=self.node.get_fully_qualified_name(),
            message=message,
            hardware_id=self.task.name,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.node.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    @classmethod
    def run(cls, signalled: Callable[[], bool], modes: Mapping[str, str]) -> int:
        """The node's whole life; gives the exit status. `modes` names classes to run instead."""
        reporter = Reporter(cls.name)
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        with without_shared_memory() if cls.sends_stop else nullcontext():
            node = cls.node_class(cls.name)
        status = 1
        try:
            mode = str(getattr(node._parameter_overrides.get("mode"), "value", ""))
            program = (resolve_name(modes[mode]) if mode in modes else cls)(node, reporter)
            gc.freeze()  # a collection that visits every imported object would miss a deadline
            try:
                program.spin(lambda: signalled() or reporter.orphaned())
            finally:
                program.close()
            status = 0
        except (BagpilotError, OSError) as error:
            reporter.send("error", message=str(error))
            if not reporter.supervised:
                print(f"{cls.name}: {error}", file=sys.stderr)
            status = 2
        finally:
            # Fast DDS may never return from this, if another node leaves at the same moment.
            exit_after(_LEAVING_SECONDS, status)
            node.destroy_node()
            rclpy.try_shutdown()
        return status

    def spin(self, stopping: Callable[[], bool]) -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(self.node)
        capacity, waiting = -1, None
        chores_due = diagnostics_due = 0.0
        while not (self.finished or stopping()):
            now = time.monotonic()
            if now >= chores_due:
                _run_ready(executor)
                self._take_orders()
                if now >= diagnostics_due:
                    self.publish_status()
                    diagnostics_due = now + _DIAGNOSTIC_SECONDS
                now = time.monotonic()
                chores_due = now + _CHORE_SECONDS
            pause = max(0.0, min(self.poll(now), chores_due) - time.monotonic())
            if not self.urgent:
                time.sleep(pause)
                continue
            if waiting is None or capacity != len(self.urgent):
                capacity = len(self.urgent)
                context = self.node.context.handle
                waiting = rclpy_implementation.WaitSet(capacity, 0, 0, 0, 0, 0, context)
            waiting.clear_entities()
            for subscription in self.urgent:
                waiting.add_subscription(subscription.handle)
            waiting.wait(int(pause * 1e9))
            ready = waiting.get_ready_entities("subscription")
            for subscription in self.urgent:
                if subscription.handle.pointer in ready:
                    take_all(subscription)

    def _take_orders(self) -> None:
        """The command that started this node calls a service by writing its name to our input."""
        if self.reporter.supervised and self._services and select.select([0], [], [], 0)[0]:
            for name in os.read(0, 4096).decode().split():
                done, message = self.attempt(self._services[name])
                if not done:
                    self.warn(message)

    def _declare(self) -> P:
        fields, given = self.parameter_model.model_fields, {}
        for name, field in fields.items():
            # Dynamic typing lets 1 stand for 1.0; the model checks the types.
            descriptor = ParameterDescriptor(
                description=field.description or "", dynamic_typing=True, read_only=True
            )
            default = "" if field.default == [] else field.default
            value = self.node.declare_parameter(name, default, descriptor).value
            given[name] = default if value is None else value
        for name in self.node._parameter_overrides:
            if not self.node.has_parameter(name) and "." not in name:
                self.log.warning(f"ignoring {unknown('parameter', name, fields)}")
        return parse(self.parameter_model, given)


def _run_ready(executor: Any) -> None:
    """Run the callbacks that are ready, without waiting, and not for ever if more keep coming."""
    for _ in range(32):
        try:
            handler, _entity, _node = executor.wait_for_ready_callbacks(timeout_sec=0)
        except TimeoutException:
            return
        handler()
        if (error := handler.exception()) is not None:
            raise error
