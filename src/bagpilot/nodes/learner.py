"""The learner node: records every state, trains from its bag, and publishes the policy."""

import time
from array import array
from functools import partial
from pathlib import Path
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import UInt8MultiArray

from bagpilot.errors import BagpilotError
from bagpilot.files import POLICY
from bagpilot.nodes.rounds.link import Decision, RoundsLink
from bagpilot.nodes.rounds.messages import pack
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.parameters import LearnerNodeParameters
from bagpilot.nodes.runtime.program import ERROR, OK, WARN, Program, Status
from bagpilot.nodes.runtime.training_job import TrainingJob
from bagpilot.policy.assignment import Assignment
from bagpilot.samples.bags.writer import BagWriter, refuse_existing
from bagpilot.samples.states import missing_fields
from bagpilot.samples.vectors import VectorReader, VectorWriter
from bagpilot.task.loading import learner_settings

# States are taken in batches: waking for each would take a core from the other two nodes.
_BATCH_SECONDS = 0.01
_COUNTED = ("run", "episode", "step", "action", "duration", "terminated", "truncated")


class _Robot:
    """The topics of one namespace, and the last state that came from it."""

    def __init__(self, learner: "Learner", namespace: str) -> None:
        node, prefix = learner.node, f"/{namespace.strip('/')}/" if namespace else ""
        self.states = node.create_subscription(
            JointState, f"{prefix}state", partial(learner.record, self), topics.STATES, raw=True
        )
        self.recorded = node.create_publisher(JointState, f"{prefix}recorded", topics.LATEST)
        self.policy = node.create_publisher(UInt8MultiArray, f"{prefix}policy", topics.LATCHED)
        self.assignment = node.create_publisher(
            UInt8MultiArray, f"{prefix}assignment", topics.LATCHED
        )
        self.topic = self.states.topic_name
        self.reader = VectorReader()
        self.names: tuple[str, ...] | None = None
        self.columns: list[int] = []
        self.last = (-1.0, -1.0, -1.0)
        self.owed_confirmation = False


class Learner(Program[LearnerNodeParameters]):
    """Holds no samples in memory: the bag is the one copy, and training reads that."""

    name = "learner"
    parameter_model = LearnerNodeParameters
    takes_batches = True

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        given = self.parameters
        folder = Path(
            given.bag or f"{self.task.name}_{time.strftime('%Y_%m_%d-%H_%M_%S')}"
        ).expanduser()
        self._policy_file = Path(given.policy_out or f"{folder}.npz").expanduser()
        self._round_length = (
            self.task.spec.explore.episodes if given.episodes < 0 else given.episodes
        )
        # Whatever would fail after the robot has done its work fails now.
        if self._round_length or given.algorithm:
            learner_settings(self.task, given.algorithm or None)
        if not given.out:
            POLICY.check(self._policy_file)
        for recording in given.data:
            if not Path(recording).exists():
                raise BagpilotError(f"data: {recording} does not exist")
        self._confirmation = VectorWriter(topics.RECORDED_FIELDS)
        self._job: TrainingJob | None = None
        self._episodes = self._transitions = self._gaps = self._policies = self._trained_at = 0
        self._problem = ""
        self._rounds = self._link(folder) if given.out or given.most_rounds(self.task) > 1 else None
        self._bag = BagWriter(self._rounds.bag if self._rounds else folder, self.task)
        # Last, since a bridge takes these topics to mean that the learner listens.
        self._robots = [_Robot(self, namespace) for namespace in given.robots or [""]]
        self._busy = self._rounds is not None  # no episode should begin
        if self._rounds:
            self._rounds.ask([])
        self.serve("train", self._train)
        self.log.info(f"recording in {self._bag.path}")

    def record(self, robot: _Robot, message: bytes) -> None:
        try:
            values = robot.reader.values(message)
            if robot.reader.names is not robot.names:
                if missing := missing_fields(self.task, robot.reader.names):
                    raise BagpilotError(f"it lacks {', '.join(missing)}")
                robot.names = robot.reader.names
                robot.columns = [*map(robot.names.index, _COUNTED)]
        except BagpilotError as error:
            self._problem = f"not recording a state on {robot.topic}: {error}"
            self.log.error(self._problem, throttle_duration_sec=5)
            return
        run, episode, step, action, duration, terminated, truncated = [
            values[i] for i in robot.columns
        ]
        robot.owed_confirmation = True
        if (run, episode, step) == robot.last:
            return  # sent again
        self._bag.write(robot.topic, time.time_ns(), message)
        if (run, episode, step - 1) == robot.last:
            self._transitions += action >= 0
        elif step:
            self._gaps += 1
        robot.last = run, episode, step
        ended = bool(terminated or truncated)
        self._episodes += ended
        if self._rounds:
            if self._rounds.count(duration, int(step) if ended else None) and self._round_length:
                self._busy = True
                self._rounds.ask(self._bag.split())
        elif ended:
            self._train_if_due()

    def poll(self, now: float) -> float:
        for robot in self._robots:
            if robot.owed_confirmation:
                numbers = (*robot.last, self._busy)
                robot.recorded.publish(self._confirmation.pack(time.time_ns(), numbers))
                robot.owed_confirmation = False
        self._bag.flush_if_due()
        if self._job is not None:
            self._collect_result(self._job)
        elif self._rounds and (decision := self._rounds.decision()):
            self._follow(decision)
        return now + _BATCH_SECONDS

    def status(self) -> Status:
        values = {**self._counts(), "policies": self._policies}
        if self._problem:
            return Status(ERROR, self._problem, values)
        if self._gaps:
            return Status(WARN, f"{self._gaps} gaps in the states", values)
        return Status(OK, "training" if self._busy else "recording", values)

    def close(self) -> None:
        self._round_length = 0
        if self._job is not None:
            self._job.cancel()
        try:
            self.take_waiting(topics.STATES.depth)
        finally:
            self._bag.close()
            if self._rounds:
                self._rounds.close()
        self.reporter.send("recorded", **self._counts())

    def _counts(self) -> dict[str, int]:
        return {"episodes": self._episodes, "transitions": self._transitions, "gaps": self._gaps}

    def _train_if_due(self) -> None:
        due = 0 < self._round_length <= self._episodes - self._trained_at
        if due and self._job is None and not self._policies:
            self._train()

    def _train(self) -> str:
        if self._rounds:
            raise BagpilotError("this learner trains by itself, in rounds")
        if self._job is not None:
            raise BagpilotError("training is already under way")
        if not self._transitions and not self.parameters.data:
            raise BagpilotError("nothing is recorded yet")
        recordings = [*map(Path, self.parameters.data), *self._bag.split()]
        self._job = TrainingJob(self.parameters, recordings, self._policy_file)
        self._trained_at, self._busy = self._episodes, True
        self.reporter.send("training", **self._counts())
        message = f"training on {self._transitions} transitions; the policy will come on 'policy'"
        self.log.info(message)
        return message

    def _collect_result(self, job: TrainingJob) -> None:
        try:
            if (result := job.result()) is None:
                return
        except BagpilotError as error:
            # The recording goes on, and the next round tries again with more.
            self._problem = str(error)
            self.reporter.send("error", message=self._problem)
            if not self.reporter.supervised:
                self.log.error(self._problem)
        else:
            self._announce(self._policy_file.read_bytes(), result)
        self._job = None
        self._go_on()

    def _link(self, bag: Path) -> RoundsLink:
        given = self.parameters
        settings: dict[str, Any] = {
            "task": given.task,
            "set": given.set,
            "seed": given.seed,
            "data": given.data,
        }
        settings["algorithm"] = given.algorithm or None
        if given.out:
            report = not self.reporter.supervised  # the command writes it, with the time of homing
            own = {
                "folder": given.out,
                "budget": given.budget or None,
                "bag": None,
                "report": report,
            }
            return RoundsLink(settings | own)
        refuse_existing(bag)
        rounds = {"most_rounds": given.most_rounds(self.task), "first_episodes": self._round_length}
        return RoundsLink(
            settings | rounds | {"folder": f"{bag}_rounds", "bag": bag, "report": False}
        )

    def _follow(self, decision: Decision) -> None:
        """At the end, autotune ends the node; otherwise the best policy is run from then on."""
        assignment, file = decision.assignment, decision.newest
        if decision.trained and file:
            self._announce(Path(file).read_bytes(), decision.trained)
        if assignment is None:
            self.reporter.send("concluded", summary=decision.summary)
            self.log.info(
                f"the verdict is {decision.summary['verdict']}: {decision.summary['policy']}"
            )
            if self.parameters.out:
                self.finished = not self.reporter.supervised
                return
            if not (file := decision.summary["policy"]):
                raise BagpilotError("the rounds ended without a policy")
            assignment = Assignment(kind="run")
            POLICY.write(self._policy_file, Path(file).read_bytes())
        content = pack(assignment, Path(file).read_bytes() if file else b"")
        for robot in self._robots:
            robot.assignment.publish(UInt8MultiArray(data=array("B", content)))
        self._go_on()

    def _announce(self, policy: bytes, result: dict[str, Any]) -> None:
        for robot in self._robots:
            robot.policy.publish(UInt8MultiArray(data=array("B", policy)))
        self._policies += 1
        self._problem = ""
        self.reporter.send("trained", result=result)
        self.log.info(f"learned from {result['transitions']} transitions: {result['verdict']}")

    def _go_on(self) -> None:
        self._busy = False
        for robot in self._robots:
            robot.owed_confirmation = True
