"""Small Nav2 maps for tests, and a recording of one."""

from functools import cache

import numpy as np
from PIL import Image

import bagpilot

# Two rooms side by side, 4 m by 4 m each, with a door at each end of the wall between them.
SOUTH_DOOR, NORTH_DOOR = [4.05, 0.3, 4.05, 1.2], [4.05, 2.8, 4.05, 3.7]
TWO_ROOMS = {"size": (8.1, 4), "boxes": [(4, 0, 4.1, 0.3), (4, 1.2, 4.1, 2.8), (4, 3.7, 4.1, 4)]}


def free_cells(size, boxes=()):
    """Cells of 5 cm from the bottom row up. Each box, (x1, y1, x2, y2) in metres, is wall."""
    free = np.ones((round(20 * size[1]), round(20 * size[0])), bool)
    for left, bottom, right, top in np.round(20 * np.reshape(boxes, (-1, 4))).astype(int):
        free[bottom:top, left:right] = False
    return free


def write_map(folder, size, boxes=(), origin=(0, 0, 0)):
    Image.fromarray(np.uint8(254) * free_cells(size, boxes)[::-1]).save(folder / "map.pgm")
    (path := folder / "map.yaml").write_text(
        f"image: map.pgm\nresolution: 0.05\norigin: {list(origin)}\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return path


def office(path, name="office", **settings):
    """Settings are keys with __ for a dot."""
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    return bagpilot.load_task(name, {"world.map": str(path), "max_steps": 800, **settings})


@cache
def two_rooms(folder):
    """The map's path, a recording by the explorer, and the policy learned from it."""
    (folder := folder / "two_rooms").mkdir()
    task = office(path := write_map(folder, **TWO_ROOMS))
    samples = bagpilot.collect(task)
    return path, samples, bagpilot.train(task, samples).policy
