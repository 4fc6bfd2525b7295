"""What to do next. Nothing is recommended that is already set."""

from bagpilot.assess.trials import FEWEST_TRIALS, Trials
from bagpilot.policy.base import Policy
from bagpilot.samples.transitions import Samples
from bagpilot.task.task import Task


def get_trials(task: Task, trials: Trials) -> str:
    """How to come by the trials that are still needed."""
    stopped = trials.counted - trials.whole
    count = max(FEWEST_TRIALS - trials.whole, 10 * stopped - trials.counted, 1)
    run = f"TASK {{}} --episodes {count} -o trials"
    ways = []
    if task.spec.command.topic:
        ways.append(f"on the robot, `bagpilot record {run.format('--policy POLICY --epsilon 0')}`")
    if task.spec.world:
        # The same seed would only repeat the episodes that are already there.
        fresh = " --seed N" * bool(trials.each)
        ways.append(f"in the task's world, `bagpilot eval {run.format('POLICY' + fresh)}`")
    return (
        f"Try it for {count}{' more' * bool(trials.whole)} whole episode{'s' * (count > 1)} of "
        f"up to {task.max_steps} steps: {'; or '.join(ways) or 'log as you logged the rest'}. "
        "Then run `bagpilot assess TASK POLICY DATA... trials`."
    )


def improve(task: Task, policy: Policy, samples: Samples, tried: bool) -> list[str]:
    """For a policy that fails, or may."""
    advice = []
    if _ending_pays(task, samples):
        advice.append(
            "If an episode ends by reaching its goal, say so with `success: terminated`: without "
            "`success`, only an episode that lasts counts as one."
        )
    if tried:
        advice.append("Train again with these trials among the recordings: they show what fails.")
    if policy.info.algorithm != "auto" and not task.long_actions:
        advice.append("Train with --algorithm auto, which also tries controllers with memory.")
    if not tried:
        suspects = ["the period too long", "the commands too weak"]
        suspects += ["the list of actions too coarse"] * task.actions.discrete
        suspects += ["a tolerance of `track` too tight"] * bool(task.outcome.errors)
        advice.append(
            f"Record twice as much, from varied starts, and train on all of it. If nothing "
            f"changes, you may find {', '.join(suspects[:-1])} or {suspects[-1]}."
        )
    return advice


def _ending_pays(task: Task, samples: Samples) -> bool:
    """Only a hint for the user: success is never inferred from rewards."""
    ended, rewards = samples.terminated, samples.rewards
    if task.outcome.success or task.outcome.errors or ended.all() or not ended.any():
        return False
    going_on = rewards[~ended]
    return bool(rewards[ended].max() > going_on.max() or rewards[ended].min() >= going_on.max() < 0)
