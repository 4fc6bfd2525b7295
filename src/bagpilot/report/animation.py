"""An episode as an animated GIF."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw

from bagpilot.files import ANIMATION, MARK, PathLike
from bagpilot.parallel import Progress, silent
from bagpilot.policy.base import Policy
from bagpilot.task.episode import Step
from bagpilot.task.task import Task
from bagpilot.worlds.simulation import Simulation

_SIZE = (400, 260)
_FIRST_FRAMES, _LAST_FRAMES = 65, 35
_FRAME_SECONDS = 0.1
_BRIEF_SECONDS = 6
_COLOURS = 64


def animate(
    task: Task, policy: Policy, path: PathLike, seed: int = 0, progress: Progress = silent
) -> Path:
    """Film the seed's first episode, sped up by the task's `animation_speed`.

    Of a long episode, the middle is left out.
    """
    ANIMATION.check(path)
    frames: list[Image.Image] = []
    with Simulation(task) as simulation:
        # A rehearsal finds the end. Drawing is far slower than simulating, and replays are exact.
        progress("filming", 0, 1)
        length = sum(1 for _ in _ticks(simulation, policy, seed))
        ticks_a_second = task.spec.animation_speed / task.period
        # A brief episode, such as a swing-up, can afford frames that show its quick motion.
        brief = length <= ticks_a_second * _BRIEF_SECONDS
        ticks_a_frame = max(
            1, round(ticks_a_second * (_FRAME_SECONDS / 2 if brief else _FRAME_SECONDS))
        )
        moments = [*range(0, length - 1, ticks_a_frame), length - 1]
        chosen = set(moments if brief else moments[:_FIRST_FRAMES] + moments[-_LAST_FRAMES:])
        for tick, latest in enumerate(_ticks(simulation, policy, seed)):
            if tick in chosen:
                progress("filming", len(frames), len(chosen))
                frame = Image.fromarray(simulation.world.render(*_SIZE))
                caption = f"{tick * task.period:.1f} s   step {latest.number}"
                ImageDraw.Draw(frame).text(
                    (8, 6), caption, fill="black", stroke_width=2, stroke_fill="white"
                )
                frames.append(frame)
    milliseconds = max(20, round(1000 * ticks_a_frame / ticks_a_second))
    return ANIMATION.write(path, _gif(frames, milliseconds))


def _ticks(simulation: Simulation, policy: Policy, seed: int) -> Iterator[Step]:
    """The latest step, at the start and after each period: an action may take many."""
    agent, latest = policy.start(), simulation.reset(seed)
    yield latest
    while not latest.last:
        if agent.reads_signals:
            agent.see(latest.values)
        simulation.episode.begin(agent.act(latest.observation))
        while (step := simulation.tick()) is None:
            yield latest
        agent.applied(step.command)
        yield (latest := step)


def _gif(frames: list[Image.Image], milliseconds: int) -> bytes:
    """One small palette, undithered, keeps the file small and the colours from flickering."""
    width, height = frames[0].size
    strip = Image.new("RGB", (width, height * len(frames)))
    for index, frame in enumerate(frames):
        strip.paste(frame, (0, height * index))
    strip = strip.quantize(_COLOURS, method=2)  # the fast octree, which keeps rare colours
    first, *rest = (
        strip.crop((0, top, width, top + height)) for top in range(0, strip.height, height)
    )
    content = BytesIO()
    first.save(
        content,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=milliseconds,
        loop=0,
        comment=MARK,
    )
    return content.getvalue()
