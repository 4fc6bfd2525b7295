"""Policy gradient inside the model, for tasks that no linear controller solves.

This is proximal policy optimisation (Schulman et al., 2017) of a small network. The network's last
hidden layer becomes the basis, and its output layer the greedy weights.
"""

from functools import partial

import numpy as np

from bagpilot.learn.auto.selection import Candidate, Run, Selection
from bagpilot.model.arrays import Array
from bagpilot.model.environment import ModelEnvironment, Stress
from bagpilot.model.fitted import FittedModel
from bagpilot.model.network import Network
from bagpilot.policy.bases.network import HiddenLayer

ROBOTS = 1024
MODELS = 16
DECISIONS = 24
"""Of each robot, between updates."""
BATCH = 512
WARM_UP = 2
"""Updates of the critic alone, which must know something before the actor can learn from it."""
STEP_SIZE = 0.006
TRACE_DECAY = 0.9
ENTROPY_BONUS = 0.03
TRUST = 1.25
"""An update stops pulling on an action whose chance has changed by this factor."""
UPDATE_COST = 0.018
"""Seconds, on the scale of `FittedModel.step_cost`."""


def softmax(scores: Array) -> Array:
    """Down the columns."""
    powers: Array = np.exp(np.maximum(scores - scores.max(axis=0), -30))
    powers /= powers.sum(axis=0)
    return powers


def policy_gradient(selection: Selection, teacher: Candidate | None, seconds: float) -> None:
    """Enter the best that about `seconds` of trainer give, beginning as `teacher` does."""
    trainer = ActorCritic(selection.model, selection.visited, selection.stress, selection.rng)
    if teacher:
        trainer.imitate(teacher)
    cost = UPDATE_COST + DECISIONS * trainer.hold * selection.model.step_cost(ROBOTS)
    rounds = 3 * int(np.clip(seconds / cost / 3, 8, 12 * seconds))
    name = f"policy gradient, from {'the best before it' if teacher else 'scratch'}"
    runs, changes = [], []
    for done in range(rounds):
        selection.progress("policy gradient", done, rounds)
        before = trainer.actor.parameters.copy()
        trainer.update(trainer.play(), 1 - done / rounds, actor_too=done >= WARM_UP)
        changes.append(
            float(np.linalg.norm(trainer.actor.parameters - before) / np.linalg.norm(before))
        )
        if (done + 1) % (rounds // 3) == 0:
            basis, weights = trainer.greedy_form()
            runs.append(Run(name, basis, [weights], changes=changes[WARM_UP:]))
            if selection.model.objective.only_to_last:
                selection.enter([runs.pop()])
                if selection.settled:
                    return
    selection.enter(runs[-1:])
    if selection.candidates[-1].success < 0.99:  # Else the last is as good as any before it.
        selection.enter(runs[:-1])


class ActorCritic:
    """An actor, a critic, and a environment that they drive."""

    def __init__(
        self, model: FittedModel, visited: Array, stress: Stress, rng: np.random.Generator
    ) -> None:
        self.model, self.rng = model, rng
        self.hold = model.steps_to_move(0.15)
        self.gamma = 1 - 1 / float(np.clip(model.horizon / self.hold / 2, 2, 100))
        self.starts = model.training_states(visited, 6000, rng)
        self.environment = ModelEnvironment(model, self._draw_starts(ROBOTS), MODELS, stress, rng)
        self.lifetime = min(model.horizon // self.hold, 300)
        self.ages = rng.integers(self.lifetime, size=ROBOTS)
        inputs = len(model.arena.unrolled(self.starts))
        self.actor, self.critic = Network(inputs, model.actions, rng), Network(inputs, 1, rng)

    def _draw_starts(self, count: int) -> Array:
        return self.starts[:, self.rng.integers(self.starts.shape[1], size=count)]

    def imitate(self, teacher: Candidate) -> None:
        """Mostly do as `teacher` does."""
        chosen = (teacher.weights @ teacher.run.basis(self.starts.T.astype(float)).T).argmax(axis=0)
        chances = 0.7 * np.eye(self.model.actions)[:, chosen] + 0.3 / self.model.actions
        self.actor.fit(self.model.arena.unrolled(self.starts), chances, 300, self.rng, softmax)

    def greedy_form(self) -> tuple[HiddenLayer, Array]:
        """The basis and weights that take the actor's likeliest action."""
        space, actor = self.model.arena, self.actor
        layers = [
            np.hstack(pair).astype(float) for pair in zip(actor.weights, actor.biases, strict=True)
        ]
        return HiddenLayer(
            space.centre[:, 0], space.scale[:, 0], space.circular, layers[:-1]
        ), layers[-1]

    def _act(self, actions: Array) -> tuple[Array, Array]:
        """Hold the actions; give rewards on the scale of `Rollouts.fitness`, and the endings."""
        model, objective, environment = self.model, self.model.objective, self.environment
        steps = self.hold / (1 - self.gamma)
        scale = objective.scale(steps)
        earned, over = np.zeros(ROBOTS), np.zeros(ROBOTS, bool)
        for _ in range(self.hold):
            rewards, ended = environment.step(actions)
            earned += ~over * rewards / scale
            if ended.any():
                ending = np.where(
                    environment.succeeded(rewards, ended),
                    0.5,
                    objective.worst_reward * steps / scale - 0.5,
                )
                earned += ending * (ended & ~over)
                over |= ended
        if (
            objective.sparse
        ):  # Below zero where arriving ends the episode, or it would pay to linger.
            earned += (
                0.3
                * (1 - self.gamma)
                * (objective.hint(model.space, environment.states) - objective.goal_ends)
            )
        return earned, over

    def play(self) -> Array:
        """A column for each decision: inputs, then action, its chance, advantage and value."""
        environment, unrolled = self.environment, self.model.arena.unrolled
        environment.draw_models(MODELS)
        inputs = unrolled(environment.seen)
        values, decisions, td_errors, cuts = self.critic(inputs)[0], [], [], []
        for _ in range(DECISIONS):
            chances = softmax(self.actor(inputs))
            actions = (chances[:-1].cumsum(axis=0) < self.rng.random(ROBOTS)).sum(axis=0)
            rewards, ended = self._act(actions)
            decisions.append(
                [*inputs, actions, chances[actions, np.arange(ROBOTS)], values, values]
            )
            inputs = unrolled(environment.seen)
            ahead = self.critic(inputs)[0]
            td_errors.append(rewards + self.gamma * ahead * ~ended - values)
            values, self.ages = ahead, self.ages + 1
            cuts.append(cut := ended | (self.ages >= self.lifetime))
            starts = self._draw_starts(int(cut.sum()))
            environment.restart(cut, starts)
            inputs[:, cut], self.ages[cut] = unrolled(starts), 0
            values[cut] = self.critic(inputs[:, cut])[0]
        table, advantage = np.array(decisions, np.float32), 0.0
        for step in reversed(range(DECISIONS)):
            advantage = td_errors[step] + self.gamma * TRACE_DECAY * advantage * ~cuts[step]
            table[step, -2] = advantage
        table[:, -1] += table[:, -2]
        table[:, -2] = (table[:, -2] - table[:, -2].mean()) / (table[:, -2].std() + 1e-9)
        return np.hstack(list(table))

    def update(self, decisions: Array, left: float, *, actor_too: bool) -> None:
        """One pass over the decisions. Step size and exploration fall with the share `left`."""
        decisions = decisions.take(self.rng.permutation(decisions.shape[1]), axis=1)
        rate = STEP_SIZE * (0.1 + 0.9 * left)
        for batch in np.split(decisions, decisions.shape[1] // BATCH, axis=1):
            inputs = np.ascontiguousarray(batch[:-4])
            self.critic.descend(inputs, partial(np.add, -batch[-1]), rate)
            if actor_too:
                self.actor.descend(
                    inputs, partial(_slope, batch[-4:-1], ENTROPY_BONUS * left), rate
                )


def _slope(decisions: Array, entropy_bonus: float, scores: Array) -> Array:
    """The derivative, by the actions' scores, of the clipped loss."""
    actions, old_chances, advantages = decisions
    chances, taken = softmax(scores), actions == np.arange(len(scores), dtype=np.float32)[:, None]
    ratio = (chances * taken).sum(axis=0) / old_chances
    pull = advantages * ratio * np.where(advantages > 0, ratio < TRUST, ratio > 1 / TRUST)
    logs = np.log(chances)
    slope: Array = pull * (chances - taken) + entropy_bonus * chances * (
        logs - (chances * logs).sum(axis=0)
    )
    return slope
