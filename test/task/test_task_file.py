import contextlib
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagpilot import BagpilotError, load_task
from bagpilot.task.contract import Contract
from bagpilot.task.episode import Episode
from bagpilot.task.loading import built_in_tasks, learner_settings, make_task

SMALL = """
period: 1e-1
observation: [angle, rate]
actions: {on: [1], off: [0]}
reward: -abs(angle)
"""


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "my robot.yaml").write_text(text)
        return load_task(tmp_path / "my robot.yaml", overrides)

    return load


@pytest.mark.parametrize("name", built_in_tasks())
def test_built_in_tasks_load_and_survive_being_stored(name):
    task = load_task(name)
    assert task.name == name
    assert make_task(task.spec.model_dump(mode="json", exclude_unset=True)).spec == task.spec


def test_yaml_means_what_people_mean(load):
    task = load(SMALL)
    assert (task.name, task.period, task.action_names) == ("my_robot", 0.1, ("on", "off"))


def test_extends_merges_null_removes_and_set_wins(load):
    task = load(
        "extends: cartpole\nactions: {none: null, left: -20}\nmirror: null\nlearner: {gamma: 0.5}",
        "learner.ridge=1e-2",
        "world.start.angle=[0, 0.1]",
    )
    assert task.spec.actions == {"left": [-20], "right": [50]}
    assert (task.spec.learner.gamma, task.spec.learner.ridge, task.mirror) == ([0.5], 0.01, None)
    assert task.spec.world.start == {"angle": (0, 0.1), "rate": (-0.2, 0.2)}


def test_another_plug_in_inherits_only_the_keys_that_it_knows(cartpole):
    task = load_task("cartpole", ["learner.basis={kind: fourier, order: 2}"])
    assert (task.spec.learner.basis.kind, task.spec.learner.gamma) == ("fourier", [0.95])
    assert learner_settings(cartpole, "auto").algorithm == "auto"
    assert learner_settings(load_task("cartpole", ["learner=null"])).algorithm == "auto"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL + "max_step: 5", "unknown key 'max_step'. Did you mean 'max_steps'?"),
        (SMALL + "period: 2", "key 'period' is given twice"),
        (
            SMALL + "terminated: angel > 1",
            "terminated: unknown name 'angel'. Did you mean 'angle'?",
        ),
        (SMALL + "learner: {algorithm: lspi, gama: 1}", "learner: unknown key 'gama'"),
        (SMALL + "learner: {algorithm: lspi, gamma: 2}", "learner.gamma"),
        (SMALL + "learner: {algorithm: lsip}", "Did you mean 'lspi'?"),
        (SMALL + "mirror: {swap: [[on, of]]}", "unknown action 'of'"),
        (SMALL + "signals: {a: b, b: a}", "in a circle"),
        (SMALL + "signals: {step: 1}", "reserved"),
        (SMALL + "command: {stop: [0, 0]}", "command.stop: has 2 values"),
        (SMALL + "limits: {angle: [1, -1]}", "[low, high]"),
        (SMALL.replace("1e-1", "0"), "period"),
        (SMALL.replace("[0]", "[0, 1]"), "the same number of values"),
        ("observation: [x]", "period: is missing"),
        ("extends: my robot.yaml", "no such task"),
        ("a: [", "not valid YAML"),
        ("", "a mapping"),
        ("a: " + "[" * 5000, "too large"),
        ("a: &a [*a]", "too large"),
        (
            "a0: &a0 [0]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "too large",
        ),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(BagpilotError, match=re.escape(message)):
        load(text)


def paths(content, prefix=""):
    for key, value in content.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from paths(value, f"{prefix}{key}.")


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "angle", "x +", "\0", "left"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["kind", "angle", "expr", "a"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.sampled_from(list(paths(load_task("cartpole").spec.model_dump()))), values)
def test_any_value_for_any_key_gives_a_sound_task_or_a_message(key, value):
    with contextlib.suppress(BagpilotError):
        task = load_task("cartpole", {key: value})
        assert task.period > 0 and np.isfinite(task.actions.table).all()


DERIVED = """
period: 0.5
signals: {heading: {wrap: true}, x: {}, goal: 10}
observation:
  distance: goal - x
  turning: {difference: heading}
  pushed: {previous_action: true}
command: {columns: [force]}
actions: {back: -2, forth: 2}
terminated: distance < 1
reward: prev.distance - distance - 0.1 * abs(force) + 5 * terminated
success: terminated
max_steps: 2
mirror: {negate: [turning], swap: [[back, forth]]}
"""


def test_an_episode_derives_its_observations_and_the_end_outranks_the_time_limit(load):
    task = load(DERIVED)
    episode = Episode(task)
    assert episode.reset({"heading": 3.0, "x": 0.0}).observation == [10, 0, 0]
    episode.begin(1)
    assert list(episode.command) == [2]
    step = episode.tick({"heading": -3.0, "x": 4.0}, 0.5)
    assert step.observation == pytest.approx([6, (2 * math.pi - 6) / 0.5, 2])
    assert (step.reward, step.last) == (pytest.approx(3.8), False)
    episode.begin(0)
    step = episode.tick({"heading": -3.0, "x": 9.5}, 0.5)
    assert (step.reward, step.terminated, step.truncated) == (pytest.approx(10.3), True, False)
    assert episode.succeeded()
    assert task.mirror[0].tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("override", "difference"),
    [
        ("signals.goal=20", None),
        ("signals.x={topic: other, field: data}", None),
        ("reward=0", None),
        ("observation.distance=(goal)-x", None),
        (
            "observation.distance=x - goal",
            "'distance' is 'goal - x' here and 'x - goal' in the task",
        ),
        ("period=0.25", "period"),
        ("signals.heading.wrap=false", "heading"),
        ("observation.extra=x", "observations"),
        ("actions={back: -3, forth: 3}", "actions"),
    ],
)
def test_only_a_change_of_meaning_is_a_difference(load, override, difference):
    found = " ".join(Contract.of(load(DERIVED)).differences(load(DERIVED, override)))
    assert difference in found if difference else not found
