"""Drawing masks straight from their low-resolution grids, packed side by side in a texture."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from ..core.frame import Bytes, Floats
from ..core.geometry import Affine, Size
from ..core.mask import Mask
from .gl import Program, Quads, Texture, gl
from .style import Style

_NO_WINDOW = -1e5, -1e5, 1e5, 1e5
_STRIP_CELLS = 1 << 20  # beyond these, copying and padding cost more than another draw call


class MaskLayer:
    def __init__(self) -> None:
        self._strip = Texture()
        self._program, self._quads = Program("mask"), Quads([3, 3, 4, 3, 3])
        self._widest = int(gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE))

    def draw(
        self,
        masks: Sequence[Mask],
        tints: Floats,
        zoom: Affine,
        viewport: Size,
        thickness: float,
        style: Style,
    ) -> None:
        masks = masks[::-1]  # the best go on top
        grids = [mask.grid for mask in masks]
        rows = np.empty((len(masks), 16), np.float32)
        rows[:, :6] = _table([mask.to_frame for mask in masks])
        rows[:, 6:10] = _NO_WINDOW
        if any(mask.window for mask in masks):
            rows[:, 6:10] = _table([mask.window or _NO_WINDOW for mask in masks])
        shapes = [grid.shape for grid in grids]
        is_uniform = shapes.count(shapes[0]) == len(shapes)
        rows[:, 10:12], rows[:, 13:] = shapes[0] if is_uniform else _table(shapes), tints[::-1]
        for part in self._parts(shapes):
            strip, widths = _side_by_side(grids[part], is_uniform), rows[part, 11]
            rows[part, 12] = widths.cumsum() - widths
            self._program.use(
                viewport=viewport,
                zoom=zoom,
                size=strip.shape[::-1],
                thickness=thickness,
                opacity=style.mask_opacity,
                outlined=style.mask_outline,
            )
            self._strip.load(strip[..., None])
            self._quads.draw(rows[part])

    def _parts(self, shapes: Sequence[tuple[int, ...]]) -> Iterator[slice]:
        """The runs of grids that each share a strip. A large grid has one to itself."""
        room = min(self._widest, _STRIP_CELLS // max(shapes)[0])
        first = used = 0
        for index, (_, width) in enumerate(shapes):
            if used and used + width > room:
                yield slice(first, index)
                first, used = index, 0
            used += width
        yield slice(first, None)


def _table(rows: Sequence[Sequence[float]]) -> Floats:
    """The rows as an array, several times sooner than from `np.array`."""
    return np.fromiter(chain.from_iterable(rows), np.float32).reshape(len(rows), -1)


def _side_by_side(grids: Sequence[Bytes], is_uniform: bool) -> Bytes:
    if len(grids) == 1:
        return grids[0]
    if is_uniform:
        return np.concatenate(grids, axis=1)
    heights, widths = zip(*(grid.shape for grid in grids), strict=True)
    strip, left = np.zeros((max(heights), sum(widths)), np.uint8), 0
    for grid, height, width in zip(grids, heights, widths, strict=True):
        strip[:height, left : left + width] = grid
        left += width
    return strip
