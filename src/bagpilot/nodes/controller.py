"""The controller node: answers each state with an action."""

import math
from io import BytesIO
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import UInt8MultiArray

from bagpilot.errors import BagpilotError
from bagpilot.nodes.rounds.messages import unpack
from bagpilot.nodes.runtime import topics
from bagpilot.nodes.runtime.answers import answer_names
from bagpilot.nodes.runtime.events import Reporter
from bagpilot.nodes.runtime.parameters import ControllerParameters, is_poor
from bagpilot.nodes.runtime.program import ERROR, OK, Program, Status
from bagpilot.nodes.runtime.telemetry import MarkerPublisher
from bagpilot.policy.agents import Agent, start_agent
from bagpilot.policy.assignment import AssignedAgents, Assignment
from bagpilot.policy.base import load_policy, read_policy
from bagpilot.samples.states import missing_fields
from bagpilot.samples.vectors import VectorReader, VectorWriter, command_fields
from bagpilot.task.settings.hierarchy import HierarchySettings


class Controller(Program[ControllerParameters]):
    """Explores until it has a policy, and changes policy only between episodes.

    Once a learner assigns it something, it does that alone.
    """

    name = "controller"
    parameter_model = ControllerParameters
    real_time = True

    def __init__(self, node: Any, reporter: Reporter) -> None:
        super().__init__(node, reporter)
        given = self.parameters
        self._policy = load_policy(given.policy, self.task) if given.policy else None
        self._policies_received = self._answered = 0
        self._reader, self._writer = VectorReader(), VectorWriter(answer_names(self.task))
        self._names: tuple[str, ...] | None = None
        self._step_columns: list[int] = []
        self._observation_columns: list[int] = []
        self._commands: dict[float, list[float]] = dict(enumerate(self.task.actions.table.tolist()))
        self._agent = Agent()
        self._exploring, self._poor, self._trial = self._policy is None, False, False
        self._episode, self._step, self._answer = (-1.0, -1.0), -1.0, b""
        self._problem = ""
        self._actions = node.create_publisher(JointState, "action", topics.LATEST)
        self._markers = MarkerPublisher(node, "subgoal")
        self._navigation = None
        settings = self.task.spec.learner
        if isinstance(settings, HierarchySettings) and not self.task.actions.discrete:
            from bagpilot.nodes.runtime.navigation import NavigationPublisher  # it needs SciPy

            self._navigation = NavigationPublisher(node, self.task, settings)
            self._navigation.show_rooms(self._policy)
        node.create_subscription(JointState, "state", self._take_state, topics.LATEST, raw=True)
        if given.follow_learner or not given.policy:
            node.create_subscription(UInt8MultiArray, "policy", self._take_policy, topics.LATCHED)
        self._assignment: Assignment | None = None
        self._assigned_agents = AssignedAgents(self.task, given.seed)
        self._done = (0, 0)  # the assignment's whole episodes so far, and their steps
        if given.assigned or not given.policy:
            node.create_subscription(
                UInt8MultiArray, "assignment", self._take_assignment, topics.LATCHED
            )

    def status(self) -> Status:
        values = {"answered": self._answered, "policies received": self._policies_received}
        problem, self._problem = self._problem, ""
        if problem:
            return Status(ERROR, problem, values)
        return Status(OK, "exploring" if self._exploring else "greedy", values)

    def _take_state(self, message: bytes) -> None:
        try:
            self._answer_state(message)
        except BagpilotError as error:
            self._complain(f"not answering a state: {error}")

    def _answer_state(self, message: bytes) -> None:
        values = self._reader.values(message)
        if self._reader.names is not self._names:
            self._find_columns(self._reader.names)
        run, episode, step, terminated, truncated, taken, *sent = [
            values[i] for i in self._step_columns
        ]
        if terminated or truncated:
            if (run, episode) == self._episode and step > self._step:
                self._done, self._step = (self._done[0] + 1, self._done[1] + int(step)), step
            return
        observation = [values[index] for index in self._observation_columns]
        if not math.isfinite(sum(observation) + run + step) or not 0 <= episode < 2**53:
            raise BagpilotError(
                f"it is not finite: {dict(zip(self._reader.names, values, strict=True))}"
            )
        if (run, episode) != self._episode:
            if self._unassigned():
                return
            self._begin_episode(run, episode)
        if step > self._step:
            if step:
                self._agent.applied(sent or self._commands.get(taken, self.task.rest))
            if self._agent.reads_signals:
                self._agent.see(dict(zip(self._reader.names, values, strict=True)))
            action = self._agent.act(observation)
            chosen = [action] if self.task.actions.discrete else action
            numbers = (
                run,
                episode,
                step,
                *chosen,
                self._exploring,
                self._agent.finished,
                self._poor,
                self._trial,
            )
            # The state's own stamp, so that tools can pair the two.
            self._answer = self._writer.pack(self._reader.stamp(message), numbers)
            self._step = step
            self._answered += 1
        if step == self._step:  # a repeated step gets the same answer
            self._actions.publish(self._answer)
            self._markers.show(self._agent.markers())
            if self._navigation is not None:
                self._navigation.show_route(self._agent)

    def _find_columns(self, names: tuple[str, ...]) -> None:
        if missing := missing_fields(self.task, names):
            raise BagpilotError(f"it lacks {', '.join(missing)}; do all nodes have the same task?")
        self._names = names
        sent = command_fields(self.task.actions.width * self.task.records_commands)
        wanted = ("run", "episode", "step", "terminated", "truncated", "action", *sent)
        self._step_columns = [*map(names.index, wanted)]
        self._observation_columns = [*map(names.index, self.task.observation_names)]

    def _unassigned(self) -> bool:
        """Whether a learner has yet to say what the next episode is for."""
        if self._assignment is None:
            return self.parameters.assigned
        return self._assignment.is_done(*self._done)

    def _begin_episode(self, run: float, episode: float) -> None:
        given = self.parameters
        epsilon = 0.0 if 0 < given.rounds <= self._policies_received else given.epsilon
        if assignment := self._assignment:
            self._agent = self._assigned_agents.start(
                assignment, self._policy, int(episode), self._done[1]
            )
            self._exploring = assignment.exploring
            self._trial = assignment.kind in ("try", "baseline")
        else:
            self._agent = start_agent(self.task, self._policy, epsilon, given.seed, int(episode))
            self._exploring = self._policy is None or epsilon > 0
        self._poor = self._policy is not None and is_poor(self._policy)
        self._episode, self._step = (run, episode), -1.0

    def _take_assignment(self, message: Any) -> None:
        try:
            assignment, policy = unpack(bytes(message.data))
            if policy is not None:
                policy.check(self.task)
        except BagpilotError as error:
            self._complain(str(error))
            return
        self._assignment, self._done, self._policy = assignment, (0, 0), policy
        if policy is not None and self._navigation is not None:
            self._navigation.show_rooms(policy)

    def _take_policy(self, message: Any) -> None:
        if self._assignment is not None or self.parameters.assigned:
            return  # each assignment brings its own
        try:
            policy = read_policy(BytesIO(bytes(message.data)), "the message on 'policy'")
            policy.check(self.task)
        except BagpilotError as error:
            self._complain(str(error))
            return
        self._policy = policy
        self._policies_received += 1
        if self._navigation is not None:
            self._navigation.show_rooms(policy)
        self.log.info(f"taking the {policy.info.algorithm} policy from the next episode on")

    def _complain(self, problem: str) -> None:
        self._problem = problem
        self.log.error(problem, throttle_duration_sec=5)
