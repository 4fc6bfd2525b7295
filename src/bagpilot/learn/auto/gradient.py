"""Proposes a small network, trained in the model, for tasks that no linear controller solves.

This is proximal policy optimisation (Schulman et al., 2017). The network's last hidden layer
becomes the basis, and its output layer the greedy weights.
"""

from functools import partial

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.learn.auto import constants
from bagpilot.learn.auto.constants import DECISIONS, ROBOTS
from bagpilot.learn.auto.decisions import Decisions
from bagpilot.learn.auto.selection import Proposal, Selection
from bagpilot.model import ModelEnvironment
from bagpilot.model.network import Network
from bagpilot.policy.bases.network import HiddenLayer
from bagpilot.policy.batch import BatchPolicy


def policy_gradient(selection: Selection, steps: int) -> None:
    """Begin as the best policy so far does, if that mostly succeeds; else it may be a dead end."""
    trainer, best = ActorCritic(selection), selection.best
    taught = best is not None and best.success >= 0.5
    if best and taught:
        trainer.imitate(best.policy)
    each = ROBOTS * DECISIONS * trainer.decisions.hold
    rounds = int(np.clip(steps // each, *constants.UPDATES))
    name = f"policy gradient, from {'the best before it' if taught else 'scratch'}"
    proposals, changes = [], []
    for done in range(1, rounds + 1):
        selection.progress("policy gradient", done - 1, rounds)
        before = trainer.actor.parameters.copy()
        trainer.update(trainer.play(), 1 - done / rounds, actor_too=done > constants.WARM_UP)
        change = np.linalg.norm(trainer.actor.parameters - before) / np.linalg.norm(before)
        changes.append(float(change))
        if done in (rounds // 2, 3 * rounds // 4, rounds):
            so_far = changes[constants.WARM_UP :]
            proposals += [Proposal(name, policy, changes=so_far) for policy in trainer.policies()]
    selection.enter(proposals[::-1])


class ActorCritic:
    """An actor, a critic, and the simulated robots that they drive."""

    def __init__(self, selection: Selection) -> None:
        self.selection, self.rng, self.decisions = selection, selection.rng, Decisions(selection)
        self.starts = self.decisions.states(6 * ROBOTS)
        self.centre, self.scale = self.starts.mean(axis=0), self.starts.std(axis=0) + 1e-12
        self.angles = selection.goal.space.angles
        perturbation = selection.objective.perturbation
        self.environment = ModelEnvironment(selection.model, self.rng, perturbation)
        self.observations = self.environment.reset(ROBOTS, starts=self.starts[:ROBOTS])
        self.lifetime = min(selection.model.horizon // self.decisions.hold, 300)
        self.ages = self.rng.integers(self.lifetime, size=ROBOTS)
        inputs = self._inputs(self.starts[:1]).shape[1]
        self.actor = Network(inputs, self.decisions.count, self.rng)
        self.critic = Network(inputs, 1, self.rng)

    def _inputs(self, observations: Floats) -> Floats:
        """As `HiddenLayer` makes them."""
        plain = ((observations - self.centre) / self.scale)[:, ~self.angles]
        angles = observations[:, self.angles].astype(np.float32)
        return np.hstack([plain.astype(np.float32), np.sin(angles), np.cos(angles)])

    def imitate(self, teacher: BatchPolicy) -> None:
        """Mostly do as `teacher` does."""
        task, choices, count = self.selection.task, self.decisions.choices, len(self.starts)
        rest = np.tile(task.rest, (count, 1))
        actions, _ = teacher.step(teacher.initial_memory(count), self.starts, rest)
        chosen = choices.nearest(task.actions.commands(actions))
        chances = 0.7 * np.eye(len(choices.table))[chosen] + 0.3 / len(choices.table)
        self.actor.fit(self._inputs(self.starts), chances, 300, self.rng, _softmax)

    def policies(self) -> list[BatchPolicy]:
        """Those that follow the actor's likeliest action."""
        pairs = zip(self.actor.weights, self.actor.biases, strict=True)
        *hidden, last = (np.hstack([weights, bias.T]).astype(float) for weights, bias in pairs)
        basis = HiddenLayer(self.centre, self.scale, self.angles, hidden)
        return self.decisions.policies(basis, last, self.starts)

    def play(self) -> Floats:
        """A row for each decision: inputs, then action, its chance, advantage and value."""
        gamma, inputs = self.decisions.gamma, self._inputs(self.observations)
        values, decisions, td_errors, cuts = self.critic(inputs)[:, 0], [], [], []
        for _ in range(DECISIONS):
            chances = _softmax(self.actor(inputs))
            actions = (chances[:, :-1].cumsum(axis=1) < self.rng.random((ROBOTS, 1))).sum(axis=1)
            commands = self.decisions.choices.table[actions]
            self.observations, rewards, ended = self.decisions.take(
                self.environment, commands, constants.SHAPING, gamma
            )
            taken = chances[np.arange(ROBOTS), actions]
            decisions.append(np.column_stack([inputs, actions, taken, values, values]))
            inputs = self._inputs(self.observations)
            ahead = self.critic(inputs)[:, 0]
            # Values count from that of failing, which is about where a new actor is.
            worth = (1 - gamma) * rewards / (self.selection.objective.failure + constants.SHAPING)
            td_errors.append(worth + gamma * np.where(ended, 0, ahead - 1) - (values - 1))
            values, self.ages = ahead, self.ages + 1
            cuts.append(cut := ended | (self.ages >= self.lifetime))
            if cut.any():
                starts = self.rng.choice(self.starts, int(cut.sum()))
                self.observations = self.environment.restart(cut, starts)
                inputs[cut], self.ages[cut] = self._inputs(self.observations[cut]), 0
                values[cut] = self.critic(inputs[cut])[:, 0]
        table, advantage = np.array(decisions, np.float32), 0.0
        for step in reversed(range(DECISIONS)):
            advantage = td_errors[step] + gamma * constants.TRACE_DECAY * advantage * ~cuts[step]
            table[step, :, -2] = advantage
        table = table.reshape(DECISIONS * ROBOTS, -1)
        table[:, -1] += table[:, -2]
        table[:, -2] = (table[:, -2] - table[:, -2].mean()) / (table[:, -2].std() + 1e-9)
        return np.asarray(table)

    def update(self, decisions: Floats, left: float, *, actor_too: bool) -> None:
        """One pass over the decisions. Step size and exploration fall with the share `left`."""
        decisions = decisions.take(self.rng.permutation(len(decisions)), axis=0)
        rate = constants.STEP_SIZE * (0.1 + 0.9 * left)
        for batch in np.split(decisions, len(decisions) // constants.BATCH):
            inputs = np.ascontiguousarray(batch[:, :-4])
            self.critic.descend(inputs, partial(np.add, -batch[:, -1:]), rate)
            if actor_too:
                self.actor.descend(
                    inputs, partial(_slope, batch[:, -4:-1], constants.ENTROPY_BONUS * left), rate
                )


def _slope(decisions: Floats, entropy_bonus: float, scores: Floats) -> Floats:
    """The derivative, by the actions' scores, of the clipped loss."""
    actions, old_chances, advantages = np.hsplit(decisions, 3)
    chances, taken = _softmax(scores), actions == np.arange(scores.shape[1], dtype=np.float32)
    ratio = (chances * taken).sum(axis=1, keepdims=True) / old_chances
    pull = (
        advantages
        * ratio
        * np.where(advantages > 0, ratio < constants.TRUST, ratio > 1 / constants.TRUST)
    )
    logs = np.log(chances)
    slope: Floats = pull * (chances - taken) + entropy_bonus * chances * (
        logs - (chances * logs).sum(axis=1, keepdims=True)
    )
    return slope


def _softmax(scores: Floats) -> Floats:
    scores = np.asfortranarray(scores)  # NumPy reduces short rows slowly in the other order
    powers: Floats = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers
