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
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from bagpilot.errors import BagpilotError, unknown
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.exit_timer import exit_after
from bagpilot.nodes.runtime.parameters import TaskParameters
from bagpilot.nodes.runtime.priority import real_time_priority
from bagpilot.nodes.runtime.transport import dds_settings
from bagpilot.task.loading import load_task
from bagpilot.task.settings.base import parse

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_MOST_CALLBACKS = 200  # so that a flood of messages cannot keep a node from its duties
_DIAGNOSTIC_SECONDS = 1.0
_LEAVING_SECONDS = 3
_RCLPY_PARAMETERS = ("use_sim_time", "start_type_description_service")

P = TypeVar("P", bound=TaskParameters)


class Status(NamedTuple):
    """A node's line on /diagnostics."""

    level: bytes
    message: str
    values: Mapping[str, object]


class Program(Generic[P]):
    """One process, one node, one thread. All times are on the steady clock.

    For each message, rclpy's executor builds a wait set of every entity that may run. So only
    subscriptions may, and the rest get a turn now and then.
    """

    name: ClassVar[str]
    parameter_model: type[P]
    node_class: ClassVar[Any] = Node
    sends_stop: ClassVar[bool] = False
    real_time = False  # whether a robot's loop waits for it
    chore_seconds: ClassVar[float] = 0.02  # between looks at services, and for a signal
    takes_batches: ClassVar[bool] = False  # it sleeps until it is due, whatever comes

    def __init__(self, node: Any, reporter: Reporter) -> None:
        self.node, self.reporter, self.log = node, reporter, node.get_logger()
        self.parameters = self._declare()
        self.task = load_task(self.parameters.task, self.parameters.set)
        self.finished = False
        self._urgent = ReentrantCallbackGroup()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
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
        with dds_settings(shared_memory=not cls.sends_stop):
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = cls.node_class(cls.name, automatically_declare_parameters_from_overrides=True)
        status = 1
        try:
            mode = str(node.get_parameter_or("mode").value)
            program = (resolve_name(modes[mode]) if mode in modes else cls)(node, reporter)
            gc.freeze()  # a collection that visits every imported object would miss a deadline
            with real_time_priority() if program.real_time else nullcontext():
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
        chores_due = diagnostics_due = 0.0
        while not (self.finished or stopping()):
            if (now := time.monotonic()) >= chores_due:
                self._run_the_rest()
                self._take_orders()
                if now >= diagnostics_due:
                    self.publish_status()
                    diagnostics_due = now + _DIAGNOSTIC_SECONDS
                chores_due = time.monotonic() + self.chore_seconds
            pause = max(0.0, min(self.poll(time.monotonic()), chores_due) - time.monotonic())
            if self.takes_batches:
                time.sleep(pause)
            if self.takes_batches or self._run_one(pause):
                self.take_waiting()

    def take_waiting(self, most: int = _MOST_CALLBACKS) -> None:
        """Run the callbacks of what has arrived, so that no rule goes by old news."""
        ran = True
        while ran and most > 0:
            ran = False
            while self._run_one(0):  # a pass: one message for each subscription, in their order
                ran, most = True, most - 1

    def _run_one(self, seconds: float) -> bool:
        try:
            handler, _entity, _node = self._executor.wait_for_ready_callbacks(timeout_sec=seconds)
        except TimeoutException:
            return False
        handler()
        if (error := handler.exception()) is not None:
            raise error
        return True

    def _run_the_rest(self) -> None:
        """Give services and events a turn. In between, we hold their callback group."""
        rest = self.node.default_callback_group
        if rest.has_entity(self):
            rest.ending_execution(self)
        rest.add_entity(self)
        self.take_waiting()
        for subscription in self.node.subscriptions:
            if subscription.callback_group is rest:
                self._urgent.add_entity(subscription)
                subscription.callback_group = self._urgent
        rest.beginning_execution(self)

    def _take_orders(self) -> None:
        """The command that started this node calls a service by writing its name to our input."""
        if self.reporter.supervised and self._services and select.select([0], [], [], 0)[0]:
            for name in os.read(0, 4096).decode().split():
                done, message = self.attempt(self._services[name])
                if not done:
                    self.warn(message)

    def _declare(self) -> P:
        fields, given = self.parameter_model.model_fields, {}
        # The node has declared whatever it was given, which is the one way to list that.
        for name in self.node.get_parameters_by_prefix(""):
            if name in fields:
                self.node.undeclare_parameter(name)
            elif name not in _RCLPY_PARAMETERS and "." not in name:
                self.log.warning(f"ignoring {unknown('parameter', name, fields)}")
        for name, field in fields.items():
            # Dynamic typing lets 1 stand for 1.0; the model checks the types.
            descriptor = ParameterDescriptor(
                description=field.description or "", dynamic_typing=True, read_only=True
            )
            default = "" if field.default == [] else field.default
            value = self.node.declare_parameter(name, default, descriptor).value
            given[name] = default if value is None else value
        return parse(self.parameter_model, given)
