"""Shapes that worlds and agents offer for display, free of ROS types."""

from typing import Literal, NamedTuple


class Marker(NamedTuple):
    """Copies of one shape, at `points` in the `odom` frame. Sizes in metres, colours in 0..1."""

    name: str
    shape: Literal["cube", "sphere"]
    points: tuple[tuple[float, float, float], ...]
    size: tuple[float, float, float]
    colour: tuple[float, float, float, float]
