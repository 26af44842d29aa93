"""Lines, polygons and text for the overlay, in pixels of the upright frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .errors import ViewfinderError
from .files import printable

Point = tuple[float, float]
Rgb = tuple[float, float, float]
"""From 0 to 1."""

MAX_POINTS, MAX_SHAPES = 256, 2000
_YELLOW = 255, 220, 0


class Polyline(NamedTuple):
    points: tuple[Point, ...]  # a polygon's end with its first
    colour: Rgb
    width: float = 2  # grows with the picture, as a box's outline does
    fill: float = 0  # the opacity of a polygon's inside


class Text(NamedTuple):
    text: str
    corner: Point  # the bottom left one of its plate
    colour: Rgb


Shape = Polyline | Text


class Overlay:
    """What a plugin draws on. Points are (x, y) in the frame's pixels, and colours RGB in 0..255.

    >>> def draw(overlay, result):
    ...     overlay.text(f"{len(result)} objects", (10, 40))
    >>> app.add_overlay(draw)
    """

    __slots__ = ("_shapes",)

    def __init__(self, shapes: list[Shape]) -> None:
        self._shapes = shapes

    def line(
        self, points: Sequence[Point], colour: Sequence[float] = _YELLOW, width: float = 2
    ) -> None:
        """Draw a line through two or more points.

        >>> overlay.line([(0, 500), (900, 520)], colour=(255, 0, 0))
        """
        self._add(Polyline(_points(points, 2), _rgb(colour), float(width)))

    def polygon(
        self,
        points: Sequence[Point],
        colour: Sequence[float] = _YELLOW,
        width: float = 2,
        fill: float = 0.15,
    ) -> None:
        """Draw a polygon's outline, and its inside at the opacity `fill`.

        >>> overlay.polygon([(100, 100), (400, 100), (250, 300)], fill=0.4)
        """
        corners, opacity = _points(points, 3), min(max(float(fill), 0), 1)
        self._add(Polyline((*corners, corners[0]), _rgb(colour), float(width), opacity))

    def text(self, text: str, corner: Point, colour: Sequence[float] = _YELLOW) -> None:
        """Draw up to 40 letters on a plate, whose bottom left is at `corner`.

        >>> overlay.text("Door", (100, 100))
        """
        self._add(Text(printable(str(text)), _points([corner], 1)[0], _rgb(colour)))

    def _add(self, shape: Shape) -> None:
        if len(self._shapes) == MAX_SHAPES:
            raise ViewfinderError(f"an overlay holds {MAX_SHAPES:,} shapes at most")
        self._shapes.append(shape)


def _points(points: Sequence[Point], least: int) -> tuple[Point, ...]:
    array = np.array(points, float)
    if not (array.shape[1:] == (2,) and least <= len(array) <= MAX_POINTS):
        raise ViewfinderError(f"this shape takes {least} to {MAX_POINTS} points, each (x, y)")
    if not np.isfinite(array).all():
        raise ViewfinderError("a shape's points must be finite")
    return tuple(map(tuple, array.tolist()))


def _rgb(colour: Sequence[float]) -> Rgb:
    if len(colour) != 3 or not all(0 <= level <= 255 for level in colour):
        raise ViewfinderError("a colour is red, green and blue, each from 0 to 255")
    return colour[0] / 255, colour[1] / 255, colour[2] / 255
