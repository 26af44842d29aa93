"""Drawing lines and polygons."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..core.geometry import Affine, Size
from ..core.shapes import MAX_SHAPES, Point, Polyline
from .gl import Program, Quads


class ShapeLayer:
    def __init__(self) -> None:
        self._fill_program, self._fills = Program("fill"), Quads([2, 4, 4])
        self._line_program, self._lines = Program("bone"), Quads([4, 1, 3])

    def draw(self, lines: Sequence[Polyline], zoom: Affine, viewport: Size, scale: float) -> None:
        fills, segments = list[tuple[float, ...]](), list[tuple[float, ...]]()
        for points, colour, width, fill in lines:
            placed = tuple(zoom(*point) for point in points)
            if width > 0:
                segments += [(*a, *b, width * scale / 2, *colour) for a, b in pairwise(placed)]
            if fill:
                tint = *(level * fill for level in colour), fill
                fills += [(*piece, *tint) for piece in trapezoids(placed)]
        if fills:
            self._fill_program.use(viewport=viewport)
            self._fills.draw(np.array(fills, np.float32))
        # All dark edges go first, or each segment's would notch the last at their corner.
        for edging in (0.35, 0) if segments else ():
            self._line_program.use(viewport=viewport, edging=edging)
            self._lines.draw(np.array(segments, np.float32))


@lru_cache(maxsize=MAX_SHAPES)
def trapezoids(ring: tuple[Point, ...]) -> list[tuple[float, ...]]:
    """A closed polygon's inside, cut at the level of each corner. fill.vert has a row's layout."""
    pieces = list[tuple[float, ...]]()
    for top, bottom in pairwise(sorted({y for _, y in ring})):
        edges = [
            [x0 + (x1 - x0) * (y - y0) / (y1 - y0) for y in (top, bottom)]
            for (x0, y0), (x1, y1) in pairwise(ring)
            if min(y0, y1) <= top and bottom <= max(y0, y1)
        ]
        edges.sort(key=sum)
        for left, right in zip(edges[::2], edges[1::2], strict=True):
            pieces.append((top, bottom, left[0], right[0], left[1], right[1]))
    return pieces
