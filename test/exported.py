"""Runs an exported controller, for tests and benchmarks."""

import ctypes
import subprocess

import numpy as np

import bagpilot
from bagpilot.task.episode import Episode

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
_WRAPPER = """#include "pilot.h"
static pilot_state state;
void reset(void) { pilot_reset(&state); }
void step(const float *inputs, float *outputs) { pilot_step(&state, inputs, outputs); }
"""


class Compiled:
    def __init__(self, task, policy, folder):
        self.facts = bagpilot.export(task, policy, folder / "pilot.h")
        (folder / "wrapper.c").write_text(_WRAPPER)
        command = ["cc", *STRICT, "-O2", "-shared", "-fPIC", "wrapper.c", "-o", "pilot.so", "-lm"]
        subprocess.run(command, cwd=folder, check=True, timeout=100)
        self._library = ctypes.CDLL(str(folder / "pilot.so"))
        self.reset = self._library.reset

    def step(self, signals):
        inputs = np.array([signals[name] for name in self.facts["inputs"]], np.float32)
        outputs = np.zeros(len(self.facts["outputs"]), np.float32)
        self._library.step(*(a.ctypes.data_as(ctypes.c_void_p) for a in (inputs, outputs)))
        return outputs


class Onnx:
    def __init__(self, task, policy, folder):
        import onnx
        import onnxruntime

        self.facts = bagpilot.export(task, policy, folder / "pilot.onnx")
        onnx.checker.check_model(str(folder / "pilot.onnx"), full_check=True)
        self._session = onnxruntime.InferenceSession(folder / "pilot.onnx")

    def reset(self):
        self._memory = np.zeros(self.facts["memory"], np.float32)

    def step(self, signals):
        inputs = np.array([signals[name] for name in self.facts["inputs"]], np.float32)
        outputs, self._memory = self._session.run(None, {"inputs": inputs, "memory": self._memory})
        return outputs


def in_python(task, policy, readings):
    """The commands that the bridge would send for one episode's readings."""
    episode, agent, sent = Episode(task), policy.start(), []
    for signals in readings:
        step = episode.tick(signals, task.period) if sent else episode.reset(signals)
        agent.applied(step.command)
        episode.begin(agent.act(step.observation))
        sent.append(episode.command)
    return np.array(sent)


def replayed(exported, readings):
    exported.reset()
    return np.array([exported.step(signals) for signals in readings])
