"""Exported controllers against Python, their speed, and their size:
export_parity.py [TASK[=POLICY]...].

A task without a policy file is trained first. The size needs arm-none-eabi-gcc.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bagpilot
from bagpilot.task.episode import Episode
from bagpilot.task.loading import built_in_tasks
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from exported import STRICT, Compiled, Onnx, in_python, replayed

STEPS, SEED = 10_000, 7000
# No built-in task learns a quadratic policy by itself.
VARIANTS = {
    "rail_real_lspi": (
        "cartpole_rail",
        ["actions=null", "command.range=[-50, 50]", "learner={algorithm: lspi}"],
    )
}
CORTEX_M4 = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -specs=nano.specs"
LOOP = """#include "pilot.h"
volatile float sensed[PILOT_INPUTS], sent[PILOT_OUTPUTS];
static pilot_state state;
int main(void) {
    float inputs[PILOT_INPUTS], outputs[PILOT_OUTPUTS];
    for (long step = 0; step < 200000; step++) {
        if (step % 100 == 0) pilot_reset(&state);
        for (int i = 0; i < PILOT_INPUTS; i++) inputs[i] = sensed[i] + 0.001f * (float)(step % 97);
        pilot_step(&state, inputs, outputs);
        for (int i = 0; i < PILOT_OUTPUTS; i++) sent[i] = outputs[i];
    }
    return 0;
}
"""


def recorded(task: bagpilot.Task, policy: bagpilot.Policy) -> list[list[dict[str, float]]]:
    """The readings of the policy's own episodes, in single precision."""
    episodes: list[list[dict[str, float]]] = []
    with Simulation(task) as simulation:
        while (left := STEPS - sum(map(len, episodes))) > 0:
            steps = zip(
                range(left), play(simulation, policy.start(), SEED + 1, len(episodes)), strict=False
            )
            episodes.append(
                [{n: float(np.float32(s.values[n])) for n in task.inputs} for _, s in steps]
            )
    return episodes


def closed_loop(task: bagpilot.Task, exported: Compiled, episodes: int = 10) -> int:
    """How many episodes the compiled header succeeds in."""
    successes, judge = 0, Episode(task)
    with Simulation(task) as simulation:
        for number in range(episodes):
            simulation.plant.reset(SEED + 1, number, exploring=False)
            exported.reset()
            step = judge.reset(signals := simulation.plant.sense())
            while not step.last:
                command = exported.step(signals).astype(float)
                judge.begin(task.actions.nearest(command[None])[0].tolist())
                simulation.plant.send(command.tolist())
                simulation.plant.advance(task.period)
                step = judge.tick(signals := simulation.plant.sense(), task.period)
            successes += judge.succeeded()
    return successes


def microseconds_in_c(folder: Path) -> float:
    (folder / "loop.c").write_text(LOOP)
    subprocess.run(["cc", *STRICT, "-O2", "loop.c", "-o", "loop", "-lm"], cwd=folder, check=True)
    _, _, usage = os.wait4(subprocess.Popen([folder / "loop"]).pid, 0)
    return (usage.ru_utime + usage.ru_stime) / 0.2


def microseconds_in_python(task: bagpilot.Task, policy: bagpilot.Policy) -> float:
    agent, observation = policy.start(), [0.01] * len(task.observation_names)
    began = time.process_time()
    for _ in range(2000):
        agent.act(observation)
    return (time.process_time() - began) / 2e-3


def cortex_size(folder: Path) -> str:
    """Flash, and RAM with the stack, of the whole program with its mathematics."""
    if not shutil.which("arm-none-eabi-gcc"):
        return "no compiler"
    options = [
        *STRICT,
        *CORTEX_M4.split(),
        "-specs=nosys.specs",
        "-fstack-usage",
        "-Wl,--gc-sections",
    ]
    subprocess.run(
        ["arm-none-eabi-gcc", *options, "loop.c", "-o", "m4", "-lm"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    sizes = subprocess.check_output(["arm-none-eabi-size", "m4"], cwd=folder, text=True)
    text, data, zeroed = map(int, sizes.splitlines()[1].split()[:3])
    frames = next(folder.glob("*.su")).read_text().splitlines()
    stack = sum(int(line.split("\t")[1]) for line in frames)
    return f"{(text + data) / 1e3:.1f} kB flash, {(data + zeroed + stack) / 1e3:.2f} kB RAM"


def measure(name: str, file: str, folder: Path) -> None:
    task = bagpilot.load_task(*VARIANTS.get(name, [name]))
    if task.spec.behaviour or (task.spec.learner and "hrl" in task.spec.learner.algorithm):
        return
    policy = (
        bagpilot.load_policy(file)
        if file
        else bagpilot.train(task, bagpilot.collect(task, seed=SEED)).policy
    )
    episodes, facts = recorded(task, policy), []
    expected = np.vstack([in_python(task, policy, readings) for readings in episodes])
    for exported in (Onnx(task, policy, folder), compiled := Compiled(task, policy, folder)):
        commands = np.vstack([replayed(exported, readings) for readings in episodes])
        off = (np.abs(commands - expected) / (task.actions.high - task.actions.low)).max(axis=1)
        agreement = (
            f"{(off < 1e-4).mean():.2%} equal"
            if task.actions.discrete
            else f"off by {off.max():.1e}"
        )
        facts.append(f"{type(exported).__name__} {agreement}")
    facts += [
        f"C {microseconds_in_c(folder):.2f} us",
        f"Python {microseconds_in_python(task, policy):.0f} us",
        cortex_size(folder),
    ]
    if task.max_steps <= 1000:
        facts.append(f"closed loop {closed_loop(task, compiled)}/10")
    print(f"{name} ({policy.kind}): {'; '.join(facts)}", flush=True)


if __name__ == "__main__":
    for given in sys.argv[1:] or [*built_in_tasks(), *VARIANTS]:
        with TemporaryDirectory() as place:
            measure(*given.partition("=")[::2], Path(place))
