"""An episode as an animated GIF."""

from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw

from bagpilot.files import PathLike, write_atomically
from bagpilot.parallel import Progress, silent
from bagpilot.policy.base import Policy
from bagpilot.task.episode import Step
from bagpilot.task.task import Task
from bagpilot.worlds.simulation import Simulation

_SIZE = (400, 260)
_FRAMES = 100
_FRAME_SECONDS = 0.1


def animate(
    task: Task, policy: Policy, path: PathLike, seed: int = 0, progress: Progress = silent
) -> Path:
    """Film the start of the seed's first episode, sped up by the task's `animation_speed`."""
    ticks_a_frame = max(1, round(task.spec.animation_speed * _FRAME_SECONDS / task.period))
    frames: list[Image.Image] = []
    with Simulation(task) as simulation:
        agent, ticks = policy.start(), 0
        latest = simulation.reset(seed)
        step: Step | None = latest
        while len(frames) < _FRAMES:
            if ticks % ticks_a_frame == 0 or latest.last:
                progress("filming", len(frames), _FRAMES)
                frame = Image.fromarray(simulation.world.render(*_SIZE))
                caption = f"{ticks * task.period:.1f} s   step {latest.number}"
                ImageDraw.Draw(frame).text(
                    (8, 6), caption, fill="black", stroke_width=2, stroke_fill="white"
                )
                frames.append(frame)
            if latest.last:
                break
            if step is not None:
                simulation.episode.begin(agent.act(step.observation))
            step, ticks = simulation.tick(), ticks + 1
            latest = step or latest
    milliseconds = max(20, round(1000 * ticks_a_frame * task.period / task.spec.animation_speed))
    content = BytesIO()
    frames[0].save(
        content, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
    )
    return write_atomically(path, content.getvalue())
