"""A plain rclpy node with which tests watch and drive real node processes."""

import os
import signal
import subprocess
import threading
import time
from tempfile import TemporaryFile

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from bagpilot.nodes.launching.graph import NodeSpec
from bagpilot.nodes.launching.supervisor import node_command

LIFETIME_SECONDS = 170


class Process(subprocess.Popen):
    """A process with a hard time-out, whose output is kept."""

    def __init__(self, command, folder):
        self._output = TemporaryFile()  # noqa: SIM115
        super().__init__(
            list(map(str, command)), cwd=folder, stdout=self._output, stderr=self._output
        )
        self._timer = threading.Timer(LIFETIME_SECONDS, self.kill)
        self._timer.daemon = True
        self._timer.start()

    def output(self):
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()

    def end(self, number=signal.SIGINT):
        self.send_signal(number)
        try:
            return self.wait(30)
        finally:
            self.kill()
            self._timer.cancel()


def named(message):
    """A named vector as a dictionary."""
    return dict(zip(message.name, message.position, strict=True))


class Probe:
    def __init__(self, domain, folder, namespace="robot"):
        self.folder, self.namespace, self.processes = folder, namespace, []
        self._clients = {}
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("probe", namespace=namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.end(signal.SIGTERM)
        self.let_nodes_leave()
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)

    def let_nodes_leave(self):
        """Fast DDS can hang if we destroy anything while it handles a node's leaving."""
        seen = None
        while seen != (seen := sorted(self.node.get_node_names_and_namespaces())):
            time.sleep(0.15)

    def run(self, *command):
        self.processes.append(Process(command, self.folder))
        return self.processes[-1]

    def start(self, executable, namespace=None, **parameters):
        return self.run(
            *node_command(NodeSpec(executable, parameters), namespace or self.namespace)
        )

    def listen(self, kind, topic, qos=1000):
        """A list that fills while the probe spins."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def spin(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end, seconds + 1)

    def until(self, condition, seconds=60):
        end = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < end, "timed out:\n" + "".join(
                p.output() for p in self.processes
            )
            self._executor.spin_once(timeout_sec=0.01)
        return result

    def call(self, service, kind=Trigger, request=None):
        """Keeps its clients, since a new one has to wait until the server has found it."""
        if service not in self._clients:
            self._clients[service] = client = self.node.create_client(kind, service)
            self.until(client.service_is_ready)
            self.spin(0.3)  # or the answer is lost
        answer = self._clients[service].call_async(request or kind.Request())
        self.until(answer.done)
        self.spin(0.02)  # callers ask again until they like the answer
        return answer.result()

    def forget_clients(self):
        while self._clients:
            self.node.destroy_client(self._clients.popitem()[1])
