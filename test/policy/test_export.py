"""The C header and the ONNX model, against Python."""

from pathlib import Path

import numpy as np
import pytest
from exported import Compiled, Onnx, in_python, replayed

import bagpilot
from bagpilot.policy.base import PolicyInfo
from bagpilot.policy.bases import features as bases
from bagpilot.policy.bases.network import HiddenLayer
from bagpilot.policy.greedy import GreedyPolicy
from bagpilot.policy.quadratic import QuadraticForm, QuadraticPolicy
from bagpilot.task.contract import Contract
from bagpilot.task.loading import make_task

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"
each_printer = pytest.mark.parametrize("printer", [Compiled, Onnx])
OBSERVATION = {
    "a": {"wrap": True},
    "goal": {"set_point": [-1, 1]},
    "slow": {"lowpass": "b", "seconds": 0.3},
    "total": {"integral": "slow", "limit": 0.2},
    "rate": {"difference": "a"},
    "last": {"previous_action": True},
    "trig": "atan2(a, b) + asin(a / 4) * acos(tanh(b)) + tan(a / 4) + atan(b) + hypot(a, cos(b))",
    "steps": "floor(b) + round(a) + sign(b) + b % 0.7 + a // 2 + min(a, b, 1) - max(a, prev.b)",
    "logic": "(a if a > 0 and not b >= 1 else -b) + (a < b or b != 0) + (-1 <= a <= 1) + (a == b)",
    "rest": "exp(-b**2) + log(1 + abs(a)) + sqrt(abs(b)) + radians(a) + clip(degrees(b), -1, 2)",
}


def task_of(**more):
    command = {"columns": ["left", "*/ ??/\\\n#error"], "range": [[-9, 9], [-2, 7]], "slew": 40}
    content = {"name": "t", "period": 0.1, "observation": OBSERVATION, "command": command}
    return make_task({**content, "signals": {"b": {}, "unused": {}}, **more})


def info_of(task):
    ranges = dict.fromkeys(task.observation_names, (-1, 1))
    return PolicyInfo(algorithm="lspi", contract=Contract.of(task), data_range=ranges)


def readings_of(task, count=400):
    rows = np.random.default_rng(0).normal(0, 2, (count, len(task.inputs))).astype(np.float32)
    return [dict(zip(task.inputs, row, strict=True)) for row in rows.tolist()]


def every_basis(rng):
    count = len(OBSERVATION)
    layers = [rng.normal(0, 0.3, shape) for shape in ((5, count + 2), (4, 6))]
    return bases.Joined(
        [
            bases.Polynomial(range(count), 1),
            bases.Polynomial([0, 2, 3], 3, 0.2, 3.0),
            bases.Polynomial([], 0),
            bases.Radial(rng.normal(size=(4, count)), [2, 0, 1] + [0] * (count - 3)),
            bases.Cosines(rng.normal(0, 0.1, (3, count)), [0, 1, 2]),
            bases.Tabular([[-1, 1], [0]] + [[]] * (count - 2)),
            bases.Written(list(OBSERVATION), ["1", "sin(a) * rate / 9"]),
            HiddenLayer(np.zeros(count), np.full(count, 3), np.arange(count) == 0, layers),
        ]
    )


def quadratic_policy(task):
    rng = np.random.default_rng(1)
    form = QuadraticForm(every_basis(rng), task.actions, np.zeros(2), np.ones(2))
    return QuadraticPolicy(
        info_of(task), form, np.r_[rng.normal(0, 0.3, form.size - 3), -1, 0.2, -1]
    )


@each_printer
def test_a_real_valued_command_agrees_through_every_signal_and_basis(printer, tmp_path):
    task = task_of()
    policy, readings = quadratic_policy(task), readings_of(task)
    exported, expected = printer(task, policy, tmp_path), in_python(task, policy, readings)
    assert exported.facts["inputs"] == ["a", "goal", "b"]
    assert (
        np.abs(np.diff(expected, axis=0)).max() == pytest.approx(4) and expected[:, 1].min() == -2
    )
    for _ in range(2):
        assert replayed(exported, readings) == pytest.approx(expected, abs=1e-4)
    assert exported.step({**readings[0], "b": np.nan}).tolist() == [0, 0]
    assert exported.step(readings[0]) == pytest.approx(expected[0], abs=1e-4)


@each_printer
def test_listed_actions_agree(printer, tmp_path):
    task = task_of(actions={"p": [1, 0], "q": [-9, 7], "r": [5, 1]})
    rng = np.random.default_rng(2)
    basis, readings = every_basis(rng), readings_of(task)
    policy = GreedyPolicy(info_of(task), basis, 1e6 + rng.normal(size=(3, basis.size)))
    expected = in_python(task, policy, readings)
    assert len(np.unique(expected, axis=0)) > 3
    assert replayed(printer(task, policy, tmp_path), readings) == pytest.approx(expected)


def test_the_command_exports_a_stored_policy_and_replaces_only_its_own(cli):
    arguments = ("export", FORMAT_1 / "derived.yaml", FORMAT_1 / "derived.npz", "-o")
    for name in ("pilot.h", "pilot.onnx") * 2:
        assert cli.json(*arguments, name)["inputs"] == ["angle", "rate"]
    (cli.folder / "mine.h").write_text("int mine;")
    assert "mine.h exists" in cli.refusal(*arguments, "mine.h")
    assert "cannot name C functions" in cli.refusal(*arguments, "my-pilot.h")


def test_a_hierarchical_policy_is_refused_with_the_reason(tmp_path):
    task, policy = (
        bagpilot.load_task("four_rooms_grid"),
        bagpilot.load_policy(FORMAT_1 / "hierarchy.npz"),
    )
    with pytest.raises(bagpilot.BagpilotError, match="plans a route"):
        bagpilot.export(task, policy, tmp_path / "pilot.h")
