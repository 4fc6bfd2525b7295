"""Replays recorded observations to a policy, to see where the recorded commands are its own.

A recording is rounded and has gaps, so copies of the policy see observations that are shaken by
as much as is unknown. A command agrees if it lies among what the copies give.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bagpilot.arrays import Bools, Floats, Ints
from bagpilot.assess.precision import observation_rounding, rounding
from bagpilot.policy.base import Policy
from bagpilot.policy.batch import BatchPolicy
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task

_COPIES = 16
_LONGEST_GAP = 50  # steps that are made up
_SINGLE_PRECISION = 1e-6  # of an observation, for a controller that was exported
_COMMAND_SLACK = 1e-4  # of the range, for the same reason
# To learn how often another driver agrees by chance, some episodes go on after they disagree.
_FOLLOWED_EPISODES, _FOLLOWED_STEPS = 60, 60
_BLOCK = 20_000  # states at a time, for a policy without memory


class Replay(NamedTuple):
    """For each transition. One that was not replayed has none of the three marks."""

    agrees: Bools
    held: Bools  # it disagrees, but is `stop`, which a bridge or a supervisor may send at any time
    refutes: Bools  # it disagrees otherwise
    miss: Floats  # (rows, width): the distance to the policy's command, less the rounding


class _States(NamedTuple):
    """Every step of each episode, the missing ones too."""

    rows: Ints  # in the samples; -1 for a missing step
    observations: Floats
    doubt: Floats  # of each observation
    firsts: Ints
    lengths: Ints


def replay(task: Task, policy: Policy, samples: Samples, joined: bool) -> Replay:
    """`joined` says that the controller may have seen a reading just before or after each one."""
    spans = np.ptp([*np.transpose([*policy.info.data_range.values()]), *samples.bounds()], axis=0)
    states = _states(task, samples, spans, joined)
    batch = isinstance(policy, BatchPolicy)
    copies = 1 + _COPIES * bool(batch or states.doubt.any())
    initial, step = _stepper(task, policy)
    space, rng = task.actions, np.random.default_rng(0)
    span = space.high - space.low
    columns = zip(samples.commands.T, span, strict=True)
    slack = np.column_stack([rounding(*pair) for pair in columns]) + _COMMAND_SLACK * span
    slack += task.spec.command.tolerance or 0
    stopped = np.asarray((np.abs(samples.commands - task.rest) <= slack).all(axis=1))
    agrees, held, refutes = np.zeros((3, len(samples)), bool)
    miss = np.zeros(samples.commands.shape)

    count, width = len(states.firsts), len(spans)
    memory = initial(count * copies).reshape(count, copies, -1)
    applied = np.full((count, copies, space.width), task.rest)
    ends, idle = states.lengths.copy(), np.ones(count, bool)
    # Rounding errs the same way while a signal stands still, so some copies keep their signs.
    # By the bits of their columns, any two signals also err in opposite ways in some copy.
    steady = 1.0 - 2 * (np.arange(width) >> np.arange(_COPIES // 4)[:, None] & 1)
    time = 0
    while len(active := np.flatnonzero(ends > time)):
        ahead = 1 if memory.size else max(1, min(time, _BLOCK // len(active)))
        which, offsets = np.nonzero(time + np.arange(ahead) < ends[active, None])
        episodes, times = active[which], time + offsets
        at = states.firsts[episodes] + times
        rows, observations = states.rows[at], states.observations[at][:, None]
        signs = np.empty((len(at), _COPIES // 2, width))
        signs[:, ::2], signs[:, 1::2] = steady, rng.uniform(-2, 2, signs[:, 1::2].shape)
        shakes = np.hstack([signs[:, :1] * 0, signs, -signs])[:, :copies]
        doubt = states.doubt[at][:, None] + _SINGLE_PRECISION * np.abs(observations)
        before = applied[episodes]
        told = (times > 0) & (states.rows[at - 1] >= 0)
        before[told] = samples.commands[states.rows[at - 1][told], None]
        with np.errstate(all="ignore"):
            commands, later = step(memory[episodes], observations + shakes * doubt, before)
            if not task.long_actions:
                commands = task.command_limits.apply_rows(commands, before)
        # In a missing step the controller acted, or its answer was too late, or it never woke.
        missing = rows < 0
        commands[missing, 1::3] = commands[missing, 2::3] = task.rest
        if batch:
            later[missing, 2::3] = memory[episodes[missing], 2::3]
        memory[episodes], applied[episodes] = later, commands

        episodes, times, rows, commands = (a[~missing] for a in (episodes, times, rows, commands))
        distance = np.abs(commands - samples.commands[rows, None]) - slack[rows, None]
        miss[rows] = np.maximum(distance[:, 0], 0)
        if space.discrete:
            agrees[rows] = (distance <= 0).all(axis=2).any(axis=1)
        else:
            reach = np.abs(commands - commands[:, :1]).max(axis=1)
            agrees[rows] = (distance[:, 0] <= 1.5 * reach).all(axis=1)
        held[rows], refutes[rows] = ~agrees[rows] & stopped[rows], ~agrees[rows] & ~stopped[rows]
        idle[episodes[~stopped[rows]]] = False
        # A log may begin before its controller does.
        if len(waiting := episodes[idle[episodes] & held[rows]]) and memory.size:
            memory[waiting] = initial(len(waiting) * copies).reshape(len(waiting), copies, -1)
        followed = (episodes < _FOLLOWED_EPISODES) & batch
        last = times + np.where(followed, _FOLLOWED_STEPS, 0)
        np.minimum.at(ends, episodes[refutes[rows]], last[refutes[rows]])
        time += ahead
    return Replay(agrees, held, refutes, miss)


def _states(task: Task, samples: Samples, spans: Floats, joined: bool) -> _States:
    begins = np.diff(samples.episodes, prepend=-1) != 0
    advance = np.where(begins, samples.steps + 1, np.diff(samples.steps, prepend=0))
    # A recorder that came late saw an episode that begins there.
    advance = np.where(begins & (advance > 3), 1, advance.clip(1, _LONGEST_GAP))
    places = np.cumsum(advance) - 1
    rows = np.full(places[-1] + 1, -1)
    rows[places] = np.arange(len(samples))
    firsts = (places - advance + 1)[begins]

    observations, change = samples.observations, samples.next_observations - samples.observations
    doubt = 2 * observation_rounding(task, samples, spans)
    if joined:
        usual = np.add.reduceat(np.abs(change), np.flatnonzero(begins))
        usual /= np.diff(np.flatnonzero(np.r_[begins, True]))[:, None]
        doubt += np.maximum(np.abs(change), np.abs(np.roll(change, 1, axis=0)) * ~begins[:, None])
        doubt += usual[np.cumsum(begins) - 1]
    # A missing state lies on the way from the last one reached to the next one left.
    following = np.repeat(np.arange(len(samples)), advance)
    filled, doubt = observations[following], doubt[following]
    gaps = np.flatnonzero(rows < 0)
    after = following[gaps]
    reached = np.where(begins[after, None], filled[gaps], samples.next_observations[after - 1])
    share = ((places[after] - gaps) / (advance[after] - 1))[:, None]
    unseen = (share < 1) | begins[after, None]
    moves = np.abs(reached - filled[gaps]) + np.abs(change[after]) + np.abs(change[after - 1])
    doubt[gaps] += moves * unseen
    filled[gaps] += (reached - filled[gaps]) * share
    return _States(rows, filled, doubt, firsts, np.diff(firsts, append=len(rows)))


_Step = Callable[[Any, Floats, Floats], tuple[Floats, Any]]


def _stepper(task: Task, policy: Policy) -> tuple[Callable[[int], Any], _Step]:
    """A policy's first memory, and its step to commands, for arrays of (states, copies, ...).

    Where a policy cannot step many robots at once, its agents are the memory.
    """
    space = task.actions

    def flat(array: Any) -> Any:
        return array.reshape(array.shape[0] * array.shape[1], array.shape[2])

    def step_batch(memory: Any, observations: Floats, applied: Floats) -> tuple[Floats, Any]:
        assert isinstance(policy, BatchPolicy)
        actions, later = policy.step(flat(memory), flat(observations), flat(applied))
        commands = np.array(space.commands(actions)).reshape(applied.shape)
        return commands, np.array(later).reshape(memory.shape)

    def new_agents(count: int) -> Any:
        return np.full((count, 1), None)

    def step_agents(agents: Any, observations: Floats, applied: Floats) -> tuple[Floats, Any]:
        commands = []
        for slot, seen, sent in zip(flat(agents), flat(observations), flat(applied), strict=True):
            if slot[0] is None:
                slot[0] = policy.start()
            else:
                slot[0].applied(sent.tolist())
            commands.append(space.checked(slot[0].act(seen.tolist()))[1])
        return np.reshape(commands, applied.shape), agents

    if isinstance(policy, BatchPolicy):
        return policy.initial_memory, step_batch
    return new_agents, step_agents
