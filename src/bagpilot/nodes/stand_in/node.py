"""The simulator as a stand-in for hardware: real time, and nothing but a robot's own topics."""

import heapq
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from rclpy.qos import qos_profile_sensor_data

from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.parameters import StandInParameters
from bagpilot.nodes.runtime.program import OK, Program, Status
from bagpilot.nodes.runtime.telemetry import stamp
from bagpilot.nodes.runtime.wiring import message_class, resolved
from bagpilot.nodes.stand_in.messages import SensorMessages
from bagpilot.task.messages.fields import CommandFields
from bagpilot.task.messages.sensing import Sensors
from bagpilot.task.safety import check_for_robot, command_timeout
from bagpilot.worlds.plant import Plant

_READINGS_A_PERIOD = 4
_SHORTEST_STEP = 5e-4  # seconds
_LONGEST_STEP = 1.0  # after a longer stall, the rest of it never happened


class StandIn(Program[StandInParameters]):
    """Keeps the last command for ever, as ros2_control's forward controller does.

    It also plays the person: once `stop` has come and the commands have ceased, the robot is put
    at a new start, and is held there until the next command.
    """

    name = "simulator"
    parameter_model = StandInParameters

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        check_for_robot(self.task)
        given, command = self.parameters, self.task.spec.command
        self._plant, self._fields = Plant(self.task, given.gui), CommandFields(self.task)
        self._rng = np.random.default_rng([given.seed, 3])
        self._interval = 1 / given.rate if given.rate else self.task.period / _READINGS_A_PERIOD
        self._patience = command_timeout(self.task) + self.task.period + given.delay + given.jitter
        self._sensors = []
        # The first signal's topic goes last, since the bridge decides when it comes.
        for topic, kind in reversed(Sensors(self.task).topics.items()):
            resolved(node, topic)
            messages = SensorMessages(self.task, topic, kind)
            publisher = node.create_publisher(messages.kind, topic, qos_profile_sensor_data)
            self._sensors.append((messages, publisher))
        resolved(node, str(command.topic))
        self.urgent.append(
            node.create_subscription(
                message_class(command.type), command.topic, self._take_command, topics.LATEST
            )
        )
        # What is on its way, in either direction.
        self._in_flight: list[tuple[float, int, Callable[[], None]]] = []
        self._order, self._arrivals = count(), {"commands": 0.0, "readings": 0.0}
        self._starts = self._commands = 0
        self._fault = ""
        self._values: dict[str, float] = {}
        self._stamp = stamp(0)
        self._reading_due = self._time = time.monotonic()
        self._put_back()
        for fault in ("silence", "nan", "freeze_stamps", "freeze_values", "repair"):
            self.serve(f"stand_in/{fault}", partial(self._break, fault))

    def poll(self, now: float) -> float:
        if now >= self._reading_due:
            # A robot samples on its own clock, however late this process is woken.
            sampled = now - (now - self._reading_due) % self._interval
            self._reading_due = sampled + self._interval
            self._deliver(sampled)
            self._advance(sampled)
            if now >= self._put_back_at:
                self._put_back()
            self._read(sampled, late=now - sampled)
        self._deliver(now)
        return min(self._reading_due, self._in_flight[0][0] if self._in_flight else math.inf)

    def status(self) -> Status:
        values = {"commands": self._commands, "starts": self._starts, "fault": self._fault}
        return Status(OK, f"stand-in, {'held at a start' if self._held else 'free'}", values)

    def close(self) -> None:
        self._plant.world.close()

    def _take_command(self, message: Any) -> None:
        try:
            command = self._fields.read(message)
        except ValueError as error:
            self.log.error(f"ignoring a command: {error}", throttle_duration_sec=5)
            return
        if all(map(math.isfinite, command)) and not self._lost():
            self._commands += 1
            now = time.monotonic()
            self._put_back_at = (
                now + self._patience if tuple(command) == self.task.stop else math.inf
            )
            arrival = self._arrival("commands", now + self.parameters.delay)
            self._send(arrival, partial(self._apply, arrival, command))

    def _apply(self, arrival: float, command: Sequence[float]) -> None:
        self._advance(arrival)
        self._held = False
        self._plant.send(command)

    def _advance(self, until: float) -> None:
        if (seconds := until - self._time) >= _SHORTEST_STEP:
            if not self._held:
                self._plant.advance(min(seconds, _LONGEST_STEP))
            self._time = until

    def _put_back(self) -> None:
        self._plant.reset(self.parameters.seed, self._starts, exploring=False)
        self._starts += 1
        self._held, self._put_back_at = True, math.inf

    def _read(self, sampled: float, late: float) -> None:
        if self._fault != "freeze_values":
            self._values = {
                name: math.nan if self._fault == "nan" else value + self._noise()
                for name, value in self._plant.sense().items()
            }
        if self._fault != "freeze_stamps":
            self._stamp = stamp(max(0, self.node.get_clock().now().nanoseconds - round(late * 1e9)))
        arrival = self._arrival("readings", sampled)
        for messages, publisher in self._sensors:
            if self._fault != "silence" and not self._lost():
                message = messages.make(self._values, self._stamp)
                self._send(arrival, partial(publisher.publish, message))

    def _noise(self) -> float:
        return self.parameters.noise * self._rng.standard_normal()

    def _lost(self) -> bool:
        return self._rng.random() < self.parameters.drop

    def _arrival(self, direction: str, earliest: float) -> float:
        """Jitter makes a message late, but DDS lets none overtake another."""
        late = earliest + self.parameters.jitter * self._rng.random()
        self._arrivals[direction] = max(self._arrivals[direction], late)
        return self._arrivals[direction]

    def _send(self, arrival: float, deliver: Callable[[], None]) -> None:
        heapq.heappush(self._in_flight, (arrival, next(self._order), deliver))

    def _deliver(self, now: float) -> None:
        while self._in_flight and self._in_flight[0][0] <= now:
            heapq.heappop(self._in_flight)[2]()

    def _break(self, fault: str) -> str:
        self._fault = "" if fault == "repair" else fault
        return f"fault: {self._fault or 'none'}"
