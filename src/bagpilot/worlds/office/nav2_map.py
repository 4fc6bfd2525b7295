"""Occupancy maps, read by the rules of Nav2's `map_server`."""

import cmath
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bagpilot.errors import BagpilotError
from bagpilot.task.settings.base import parse
from bagpilot.task.yaml_text import MAX_BYTES, parse_yaml

MAX_PIXELS = 64_000_000
FREE, OCCUPIED, UNKNOWN = 0, 100, -1


class _Description(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)  # other keys are ignored

    image: str
    resolution: Annotated[float, Field(ge=0.005, le=1)]
    origin: tuple[float, float, float]
    negate: bool = False
    occupied_thresh: float
    free_thresh: float
    mode: Annotated[
        Literal["trinary", "scale", "raw"], BeforeValidator(lambda mode: str(mode).lower())
    ] = "trinary"


@dataclass(frozen=True)
class Nav2Map:
    """The content of a nav_msgs/OccupancyGrid. Points are complex numbers, x + iy."""

    cells: NDArray[np.int8]  # (rows, columns), from the bottom row up: 0 to 100, or -1
    resolution: float  # metres a cell
    origin: complex  # of the bottom left corner
    yaw: float

    def to_map(self, pixels: Any) -> Any:
        """From column + i row, counted from the corner, to metres in the map's frame."""
        return self.origin + pixels * cmath.rect(self.resolution, self.yaw)

    def to_pixels(self, points: Any) -> Any:
        return (points - self.origin) / cmath.rect(self.resolution, self.yaw)


def read_map(path: Path) -> Nav2Map:
    """Read the YAML file and the image that it names."""
    try:
        with path.open("rb") as file:
            content = parse_yaml(file.read(MAX_BYTES + 1))
        if not isinstance(content, dict):
            raise BagpilotError("give the map's YAML file, which names its image")
        described = parse(_Description, content)
        with Image.open(path.parent / Path(described.image).expanduser()) as image:
            if image.width * image.height > MAX_PIXELS:
                raise BagpilotError(f"its image has over {MAX_PIXELS:,} pixels")
            cells = _occupancy(image, described)
    except (BagpilotError, OSError, ValueError, Image.DecompressionBombError) as error:
        raise BagpilotError(f"map {path}: {error}") from None
    x, y, yaw = described.origin
    return Nav2Map(cells[::-1], described.resolution, complex(x, y), yaw)


def _occupancy(image: Image.Image, described: _Description) -> NDArray[np.int8]:
    has_alpha = "A" in image.getbands() or "transparency" in image.info
    opaque: Any = True
    if image.mode.startswith("I"):  # 16 bits of grey
        shade = np.asarray(image, np.float32) / 65535
    else:
        channels = np.asarray(image.convert("RGBA"))
        opaque = channels[..., 3] == 255
        averaged = 4 if has_alpha and described.mode == "trinary" else 3
        shade = channels[..., :averaged].mean(axis=2, dtype=np.float32) / 255
    if described.mode == "raw":
        percent = np.round(shade * 255)
        return np.where(percent <= OCCUPIED, percent, UNKNOWN).astype(np.int8)
    occupancy = shade if described.negate else 1 - shade
    low, high = described.free_thresh, described.occupied_thresh
    cells = np.full(shade.shape, UNKNOWN, np.int8)
    if described.mode == "scale" and high > low:
        cells[:] = np.rint(np.clip((occupancy - low) / (high - low), 0, 1) * OCCUPIED)
    cells[occupancy < low] = FREE
    cells[occupancy > high] = OCCUPIED
    if described.mode == "scale":
        cells = np.where(opaque, cells, np.int8(UNKNOWN))
    return cells
