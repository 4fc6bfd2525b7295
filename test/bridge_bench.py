"""The bridge's state machine among a made-up robot, controller and watchdog, in made-up time."""

import math
from types import SimpleNamespace

import bagpilot
from bagpilot.nodes.bridge.listeners import Listener
from bagpilot.nodes.bridge.machine import Machine, Phase
from bagpilot.nodes.runtime.answers import Answer
from bagpilot.nodes.runtime.parameters import BridgeParameters

PERIOD = 0.05
TOPIC = "/push"
ROBOT = Listener(b"robot", TOPIC, "/effort_controller", senses=True)
REAL = ["actions=null", "command.range=[-50, 50]"]


class Bench:
    """Is the machine's `Outputs`, and keeps what it was told. Readings come twice a period."""

    def __init__(self, overrides=(), task="cartpole_rail", sim_speed=None, **parameters):
        self.task = bagpilot.load_task(task, list(overrides))
        self.now = self.time = 1000.0  # the steady clock, and the robot's
        self.speed = 1.0 if sim_speed is None else sim_speed
        self.stamp = 0
        self.state = dict.fromkeys(self.task.sensed, 0.0)
        self.move = self.wobble
        self.publishes = self.stamps_advance = self.guards = self.answers = True
        self.policy = lambda step: Answer(2 if self.task.actions.discrete else (10.0,))
        self.commands, self.states, self.events = [], [], []
        self.asked, self.arming, self.repeats = None, 0, 0
        given = BridgeParameters(settle=0, **parameters)
        clock = None if sim_speed is None else lambda: self.time
        self.machine = Machine(self.task, given, self, self.now, clock)
        self.locks = self.machine.interlocks
        self.subscribers(ROBOT)
        self.run(0.2)

    def send(self, command):
        self.commands.append((self.now, tuple(command)))

    def stop(self):
        self.send(self.task.stop)

    def beat(self, arming):
        self.arming = arming

    def ask(self, episode, step):
        self.states.append((episode, step))
        self.asked = None if step.last else step

    def ask_again(self):
        self.repeats += 1

    def withdraw(self):
        self.asked = None

    def report(self, event, **facts):
        self.events.append((event, facts))

    @property
    def pushing(self):
        return bool(self.commands) and self.commands[-1][1] != self.task.stop

    def wobble(self):
        """A robot that is alive, and never leaves the start."""
        for index, name in enumerate(self.state):
            self.state[name] = 0.01 * math.sin(self.time + index)

    def subscribers(self, *found):
        self.locks.listeners.update(found, {TOPIC: f"nobody subscribes to {TOPIC}"}, self.now)

    def arm(self):
        self.machine.arm(self.now)
        return self

    def start(self):
        self.arm().run(1.0, until=lambda: self.machine.phase is Phase.RUNNING)
        assert self.machine.phase is Phase.RUNNING, self.machine.reason
        return self

    def stops_within(self, seconds):
        """Give the reason."""
        self.run(seconds, until=lambda: not self.machine.armed)
        assert not self.machine.armed and not self.pushing
        return self.machine.reason

    def run(self, seconds, until=lambda: False):
        for _ in range(round(seconds / (self.task.period / 2))):
            if until():
                break
            self.now += self.task.period / 2
            self.time += self.speed * self.task.period / 2
            self.move()
            self.read()
            if self.guards:
                self.locks.watchdog.heard((1, self.arming, 0, 9, 99, 0), self.now)
            self.machine.poll(self.now)
            if self.answers and self.repeats:
                self.repeats = 0
                self.machine.answered_again(self.now)
            if self.answers and (step := self.asked):
                self.asked = None
                self.machine.answer(self.policy(step), self.now)
        return self

    def read(self, **changed):
        if self.stamps_advance:
            self.stamp = round(self.time * 1e9)
        if self.publishes:
            self.machine.reading("joint_states", self.joints(self.state | changed), self.now)

    def joints(self, values):
        by_joint = {(s.joint, s.field): values[name] for name, s in self.task.sensed.items()}
        names = sorted({joint for joint, _ in by_joint})
        seconds, rest = divmod(self.stamp, 10**9)
        return SimpleNamespace(
            header=SimpleNamespace(stamp=SimpleNamespace(sec=seconds, nanosec=rest)),
            name=names,
            **{
                field: [by_joint.get((joint, field), 0.0) for joint in names]
                for field in ("position", "velocity", "effort")
            },
        )
