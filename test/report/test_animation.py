import numpy as np
import pytest
from PIL import Image

import bagpilot
from bagpilot.report.animation import animate
from bagpilot.worlds.pendulum import PendulumWorld
from bagpilot.worlds.rollouts import play
from bagpilot.worlds.simulation import Simulation


@pytest.fixture(scope="module")
def policy():
    task = bagpilot.load_task("pendulum_textbook")
    return bagpilot.train(task, bagpilot.collect(task, 500), "lspi").policy


@pytest.mark.parametrize(
    ("steps", "speed", "shown"),
    [
        (20, 1, [*range(21)]),
        (20, 6, [0, 3, 6, 9, 12, 15, 18, 20]),
        (300, 1, [*range(65), *range(266, 301)]),
    ],
)
def test_the_frames_show_the_start_and_the_end(policy, tmp_path, monkeypatch, steps, speed, shown):
    task = bagpilot.load_task("pendulum_textbook", {"max_steps": steps, "animation_speed": speed})
    with Simulation(task) as simulation:
        angles = [step.observation[0] for step in play(simulation, policy, seed=4)]
    drawn, render = [], PendulumWorld.render

    def watched(world, *size):
        drawn.append(world.signals()["angle"])
        return render(world, *size)

    monkeypatch.setattr(PendulumWorld, "render", watched)
    with Image.open(animate(task, policy, tmp_path / "ride.gif", seed=4)) as film:
        assert (film.n_frames, film.info["duration"]) == (len(shown), 100 if speed == 1 else 50)
        cart = np.asarray(film.convert("RGB"))[218, 180]
    assert drawn == pytest.approx([angles[step] for step in shown])
    assert cart == pytest.approx([0x2A, 0x6F, 0xB0], abs=8)
