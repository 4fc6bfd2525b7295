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
from rosgraph_msgs.msg import Clock

from bagpilot.errors import BagpilotError
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.endpoints import TransformPublisher, subscribe
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.program import OK, Program, Status
from bagpilot.nodes.runtime.telemetry import stamp
from bagpilot.nodes.runtime.wiring import resolved
from bagpilot.nodes.stand_in.messages import SensorMessages, Transforms
from bagpilot.nodes.stand_in.parameters import StandInParameters
from bagpilot.task.messages.commands import Commands, Output
from bagpilot.task.messages.readers import Readers
from bagpilot.task.safety import check_for_robot, command_timeout
from bagpilot.worlds.plant import Plant

_READINGS_A_PERIOD = 4
_SHORTEST_STEP = 5e-4  # seconds
_LONGEST_STEP = 1.0  # after a longer stall, the rest of it never happened
_FAULTS = ("silence", "nan", "freeze", "freeze_stamps", "freeze_values", "leave")


class StandIn(Program[StandInParameters]):
    """Keeps the last command for ever, as ros2_control's forward controller does.

    With `put_back` it also plays the person: once `stop` has come and the commands have ceased,
    the robot is put at a new start, and is held there until the next command. Times within are
    its own, which run at `speed`.
    """

    name = "simulator"
    parameter_model = StandInParameters

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        task, given = self.task, self.parameters
        check_for_robot(task)
        self.real_time = not given.gui  # hardware waits for no other program
        self._plant, self._outputs = Plant(task, given.gui), Commands(task).outputs
        self._rng = np.random.default_rng([given.seed, 3])
        self._interval = 1 / given.rate if given.rate else task.period / _READINGS_A_PERIOD
        self._patience = command_timeout(task) + task.period + given.delay + given.jitter
        self._clock = (
            None if given.speed == 1 else node.create_publisher(Clock, "/clock", topics.LATEST)
        )
        self._scanning = any(signal.sector for signal in task.sensed.values())
        if self._scanning and not hasattr(self._plant.world, "scan"):
            raise BagpilotError(f"the world of task {task.name} has no lidar, to give a 'sector'")
        self._sensors = self._advertise()
        self._subscriptions: list[Any] = []
        self._listen()
        # What is on its way, in either direction.
        self._in_flight: list[tuple[float, int, Callable[[], None]]] = []
        self._order, self._arrivals = count(), {"commands": 0.0, "readings": 0.0}
        self._starts = self._commands = 0
        self._command = list(task.stop)
        self._fault = ""
        self._values: dict[str, float] = {}
        self._scan: Any = None
        self._stamp = stamp(0)
        self._began = time.monotonic()
        self._reading_due = self._time = 0.0
        self._put_back()
        for fault in (*_FAULTS, "repair"):
            self.serve(f"stand_in/{fault}", partial(self._break, fault))

    def poll(self, now: float) -> float:
        now = self._own(now)
        if now >= self._reading_due:
            # A robot samples on its own clock, however late this process is woken.
            sampled = now - (now - self._reading_due) % self._interval
            self._reading_due = sampled + self._interval
            self._deliver(sampled)
            self._advance(sampled)
            if now >= self._put_back_at:
                self._put_back()
            self._read(sampled)
        self._deliver(now)
        due = min(self._reading_due, self._in_flight[0][0] if self._in_flight else math.inf)
        return self._began + due / self.parameters.speed

    def status(self) -> Status:
        values = {"commands": self._commands, "starts": self._starts, "fault": self._fault}
        return Status(OK, f"stand-in, {'held at a start' if self._held else 'free'}", values)

    def close(self) -> None:
        self._plant.world.close()

    def _own(self, steady: float) -> float:
        return (steady - self._began) * self.parameters.speed

    def _advertise(self) -> list[tuple[Callable[[], Any], Any]]:
        """For each sensed topic, what makes its message and what publishes it. No set points."""
        readers = Readers(self.task)
        found: list[tuple[Callable[[], Any], Any]] = []
        # The first signal's topic goes last, since the bridge decides when it comes.
        for topic in reversed([t for t in readers.topics if t not in readers.optional]):
            resolved(self.node, topic)
            if readers.tf_signals and topic == readers.tf_topic:
                # Reliable, as tf's own listeners ask.
                publisher = TransformPublisher(self.node, topic, topics.LATEST)
                make = partial(self._transforms, Transforms(self.task))
            else:
                messages = SensorMessages(self.task, topic, readers.topics[topic])
                publisher = self.node.create_publisher(
                    messages.kind, topic, qos_profile_sensor_data
                )
                make = partial(self._message, messages)
            found.append((make, publisher))
        return found

    def _transforms(self, transforms: Transforms) -> Any:
        return transforms.make(self._values, self._stamp)

    def _message(self, messages: SensorMessages) -> Any:
        return messages.make(self._values, self._stamp, self._scan)

    def _listen(self) -> None:
        for output in self._outputs:
            resolved(self.node, output.topic)
            take = partial(self._take_command, output)
            self._subscriptions.append(
                subscribe(self.node, output.type, output.topic, take, topics.LATEST)
            )

    def _take_command(self, output: Output, message: Any) -> None:
        try:
            values = output.read(message)
        except BagpilotError as error:
            self.log.error(f"ignoring a command: {error}", throttle_duration_sec=5)
            return
        if all(map(math.isfinite, values)) and not self._lost():
            self._commands += 1
            for place, value in zip(output.places, values, strict=True):
                self._command[place] = value
            now, command = self._own(time.monotonic()), tuple(self._command)
            # To single precision, which is all that some messages have.
            pairs = zip(command, self.task.stop, strict=True)
            stopped = all(math.isclose(*pair, rel_tol=1e-6) for pair in pairs)
            due = stopped and self.parameters.put_back
            self._put_back_at = now + self._patience if due else math.inf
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
        self._held, self._put_back_at = self.parameters.put_back, math.inf

    def _read(self, sampled: float) -> None:
        if self._fault not in ("freeze", "freeze_values"):
            self._sense()
        if self._clock is None:
            late = self._own(time.monotonic()) - sampled
            taken = stamp(max(0, self.node.get_clock().now().nanoseconds - round(late * 1e9)))
        else:
            taken = stamp(round((1 + sampled) * 1e9))  # zero would mean no time at all
            self._clock.publish(Clock(clock=taken))
        if self._fault not in ("freeze", "freeze_stamps"):
            self._stamp = taken
        arrival = self._arrival("readings", sampled)
        for make, publisher in self._sensors:
            if self._fault != "silence" and not self._lost():
                self._send(arrival, partial(publisher.publish, make()))

    def _sense(self) -> None:
        given, sensed, broken = self.parameters, self._plant.sense(), self._fault == "nan"
        noise = (given.noise * self._rng.standard_normal(len(self.task.sensed))).tolist()
        self._values = {
            name: math.nan if broken else sensed[name] + offset
            for name, offset in zip(self.task.sensed, noise, strict=True)
        }
        if self._scanning:
            scan = self._plant.world.scan()  # type: ignore[attr-defined]
            ranges = scan.ranges + given.noise * self._rng.standard_normal(len(scan.ranges))
            ranges[self._rng.random(len(ranges)) < (1 if broken else given.invalid_beams)] = (
                math.nan
            )
            self._scan = scan._replace(ranges=ranges)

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
        while fault == "leave" and self._subscriptions:
            self.node.destroy_subscription(self._subscriptions.pop())
        if fault != "leave" and not self._subscriptions:
            self._listen()
        return f"fault: {self._fault or 'none'}"
