"""Random office plans as Nav2 maps, with their true rooms.

    python benchmarks/floor_plans.py OUT --seed 7 --area 250 --furniture

A plan has corridors that branch, offices, rooms behind rooms, and often a hall. Walls, doors and
corridors vary in width; most plans are turned, and some have a wing at an angle. The corridors
together are one region, since no door divides them.
"""

import argparse
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

RESOLUTION = 0.05
CORRIDOR = 1  # its label; 0 is outside, or wall

Box = np.ndarray  # [[x low, x high], [y low, y high]], in metres


@dataclass
class Plan:
    free: np.ndarray  # (rows, columns), from the bottom row up
    rooms: np.ndarray  # each cell's room; 0 in walls and doors
    doors: list[list[float]]  # each as the line [x1, y1, x2, y2]

    def save(self, folder: Path, name: str = "plan") -> Path:
        Image.fromarray(np.uint8(254) * self.free[::-1]).save(folder / f"{name}.png", optimize=True)
        (path := folder / f"{name}.yaml").write_text(
            f"image: {name}.png\nresolution: {RESOLUTION}\norigin: [0.0, 0.0, 0.0]\n"
            "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
        )
        return path


def make_plan(seed: int, area: float = 250, furniture: bool = False) -> Plan:
    """The same seed and area give the same building, furnished or not."""
    rng = np.random.default_rng(seed)
    aspect = rng.uniform(1.1, 2.4)
    size = np.sqrt([area * aspect, area / aspect])
    wall = rng.choice([0.05, 0.1, 0.15, 0.2, 0.3, 0.45])
    rooms, corridors = [], []
    _divide(np.column_stack([[0.5, 0.5], size + 0.5]), 0, wall, rng, rooms, corridors)

    labels = np.zeros(np.ceil((size[::-1] + 1) / RESOLUTION).astype(int), int)
    boxes = [(CORRIDOR, box) for box in corridors] + list(enumerate(rooms, CORRIDOR + 1))
    for label, box in boxes:
        labels[_cells(box)] = label
    span = round(wall / RESOLUTION) + 1
    labels[ndimage.maximum_filter(labels, span) != ndimage.minimum_filter(labels, span)] = 0
    free = labels > 0
    doors = _doors(boxes, wall, rng)
    for door in doors:
        free[_cells(door)] = True
    turn = rng.choice([0, rng.uniform(-0.8, 0.8)], p=[0.35, 0.65])
    bend = rng.choice([0, rng.uniform(-0.5, 0.5)])
    if furniture:
        free &= ~_furniture(free, rooms, corridors, doors, wall, rng)
    return _warped(free, labels, doors, turn, bend, size[0] / 2)


def _cells(box: Box) -> tuple[slice, slice]:
    (left, right), (bottom, top) = np.maximum(np.round(box / RESOLUTION).astype(int), 0)
    return slice(bottom, top), slice(left, right)


def _part(box: Box, axis: int, low: float, high: float) -> Box:
    part = box.copy()
    part[axis] = low, high
    return part


def _divide(
    box: Box, axis: int, wall: float, rng: np.random.Generator, rooms: list, corridors: list
) -> None:
    """Run a corridor along `axis`, or cut the box into rooms."""
    sides, (low, high), first = np.ptp(box, axis=1), box[1 - axis], not corridors
    if first and sides[0] > 16 and rng.random() < 0.5:  # the corridor ends in a hall
        end = box[0, 1] - rng.uniform(5.5, min(sides[0] / 3 + 1, 14))
        rooms.append(_part(box, 0, end, box[0, 1]))
        box = _part(box, 0, box[0, 0], end)
    if first or (sides[1 - axis] > 9 and sides[axis] > rng.uniform(5.5, 9)):
        width = wall + rng.uniform(1.2, 2.5)
        spare = max((high - low - width) / 2 - 3, 0)
        at = (low + high - width) / 2 + rng.uniform(-0.7, 0.7) * spare
        corridors.append(_part(box, 1 - axis, at, at + width))
        for side in ((low, at), (at + width, high)):
            _divide(_part(box, 1 - axis, *side), 1 - axis, wall, rng, rooms, corridors)
        return
    along = int(sides.argmax())
    cuts = [box[along, 0]]
    while box[along, 1] - cuts[-1] > (width := rng.choice([3, 4, 5, 8]) + rng.normal(0, 0.2)) + 2.5:
        cuts.append(cuts[-1] + width)
    for ends in pairwise([*cuts, box[along, 1]]):
        room, (near, far) = _part(box, along, *ends), box[1 - along]
        if far - near > 6 and rng.random() < 0.6:
            middle = rng.uniform(near + 2.8, far - 2.8)
            rooms += [_part(room, 1 - along, near, middle), _part(room, 1 - along, middle, far)]
        else:
            rooms.append(room)


def _doors(boxes: list[tuple[int, Box]], wall: float, rng: np.random.Generator) -> list[Box]:
    """Join every room to the corridors, directly where possible, and add some ways round."""
    shared = []
    for (one, first), (other, second) in combinations(boxes, 2):
        overlap = np.column_stack(
            [np.maximum(first[:, 0], second[:, 0]), np.minimum(first[:, 1], second[:, 1])]
        )
        lengths = overlap[:, 1] - overlap[:, 0]
        if one != other and abs(lengths.min()) < 1e-6 and lengths.max() > 1.05 + wall:
            shared.append(((one != CORRIDOR) + rng.random(), one, other, overlap))
    group, doors = {label: label for label, _ in boxes}, []
    for _, one, other, overlap in sorted(shared, key=lambda entry: entry[0]):
        if group[one] == group[other] and rng.random() > 0.25:
            continue
        group = {label: group[one] if g == group[other] else g for label, g in group.items()}
        along = int(np.ptp(overlap, axis=1).argmax())
        low, high = overlap[along] + [wall / 2 + 0.1, -wall / 2 - 0.1]
        width = min(
            1.5 if high - low > 6 and rng.random() < 0.4 else rng.uniform(0.8, 1.1), high - low
        )
        at = low + (high - low - width) * rng.choice([0, 1, rng.random(), rng.random()])
        if one == CORRIDOR and high - low < 2.3 and rng.random() < 0.4:  # an open end
            at, width = low - 0.1, high - low + 0.2
        middle = overlap[1 - along, 0]
        door = _part(overlap, along, at, at + width)
        doors.append(_part(door, 1 - along, middle - wall / 2 - 0.06, middle + wall / 2 + 0.06))
    return doors


def _furniture(
    free: np.ndarray,
    rooms: list[Box],
    corridors: list[Box],
    doors: list[Box],
    wall: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Desks and cabinets along the walls; tables and chairs, solid or on legs, anywhere."""
    keep_clear = np.zeros_like(free)
    for door in doors:
        keep_clear[_cells(door + np.array([-0.7, 0.7]))] = True
    taken = np.zeros_like(free)
    for index, box in enumerate([*corridors, *rooms]):
        is_room, inner = index >= len(corridors), box + np.array([wall, -wall]) / 2
        for _ in range(round(np.ptp(box, axis=1).prod() * (0.45 if is_room else 0.1))):
            kind = rng.choice(["cabinet", "desk", "table", "chair"]) if is_room else "cabinet"
            half = {"cabinet": (0.5, 0.2), "desk": (0.8, 0.4), "table": (0.7, 0.45)}.get(
                kind, (0.22, 0.22)
            ) * rng.uniform(0.85, 1.2, 2)
            centre, angle = rng.uniform(*inner.T), rng.choice([0, rng.uniform(0, np.pi)])
            if kind in ("cabinet", "desk"):
                axis = rng.integers(2) if is_room else np.ptp(box, axis=1).argmin()
                side = rng.integers(2)
                centre[axis] = inner[axis, side] + (1 - 2 * side) * half[1]
                angle = np.pi / 2 * (axis == 0)
            corners = complex(*centre) + np.exp(1j * angle) * (
                half[0] * np.array([-1, 1, 1, -1]) + 1j * half[1] * np.array([-1, -1, 1, 1])
            )
            window = _cells(box)
            pixels = corners / RESOLUTION - complex(window[1].start, window[0].start)
            image = Image.new("1", taken[window].shape[::-1])
            ImageDraw.Draw(image).polygon([(p.real, p.imag) for p in pixels], fill=1)
            outline = np.asarray(image)
            if (outline & (keep_clear | taken)[window]).any():
                continue
            if kind in ("table", "chair") and rng.random() < 0.6:
                image = Image.new("1", image.size)
                for p in pixels:
                    ImageDraw.Draw(image).rectangle([p.real, p.imag, p.real + 1, p.imag + 1], 1)
            if not is_room and not _leaves_a_way(free[window] & ~(taken[window] | outline)):
                continue
            taken[window] |= np.asarray(image)
    return taken


def _leaves_a_way(free: np.ndarray) -> bool:
    wide = ndimage.distance_transform_edt(np.pad(free, 1)) * RESOLUTION > 0.45
    return ndimage.label(wide)[1] == 1


def _warped(
    free: np.ndarray, labels: np.ndarray, doors: list[Box], turn: float, bend: float, knee: float
) -> Plan:
    """Shear what lies beyond x = `knee` by `bend`, and turn the whole."""

    def moved(points: np.ndarray) -> np.ndarray:
        return (points + 1j * bend * np.maximum(points.real - knee, 0)) * np.exp(1j * turn)

    height, width = np.array(free.shape) * RESOLUTION
    outline = moved(np.add.outer([0, knee, width], [0, 1j * height]))
    origin = complex(outline.real.min(), outline.imag.min())
    x, y = (np.arange(0, np.ptp(a), RESOLUTION) for a in (outline.real, outline.imag))
    points = (origin + np.add.outer(1j * y, x) + RESOLUTION * (0.5 + 0.5j)) * np.exp(-1j * turn)
    points -= 1j * bend * np.maximum(points.real - knee, 0)
    rows = np.clip(points.imag / RESOLUTION, 0, free.shape[0] - 1).astype(int)
    columns = np.clip(points.real / RESOLUTION, 0, free.shape[1] - 1).astype(int)
    lines = []
    for door in doors:
        along = int(np.ptp(door, axis=1).argmax())
        ends = _part(door, 1 - along, *[door[1 - along].mean()] * 2)
        first, second = moved(ends[0] + 1j * ends[1]) - origin
        lines.append([float(value) for end in (first, second) for value in (end.real, end.imag)])
    return Plan(free[rows, columns], labels[rows, columns], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--area", type=float, default=250, help="square metres")
    parser.add_argument("--furniture", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print(make_plan(options.seed, options.area, options.furniture).save(options.folder))


if __name__ == "__main__":
    main()
