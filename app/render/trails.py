"""Where tracked objects have been, as lines that thin out into the past."""

import numpy as np

from ..frame import Floats
from ..geometry import Affine, Size
from .gl import Program, Quads


class TrailLayer:
    def __init__(self) -> None:
        self._program, self._quads = Program("bone"), Quads([4, 1, 3])

    def draw(
        self, trails: Floats, tints: Floats, zoom: Affine, viewport: Size, scale: float
    ) -> None:
        points = trails * (zoom.xx, zoom.yy) + (zoom.x0, zoom.y0)
        rows = np.empty((len(points), points.shape[1] - 1, 8), np.float32)
        rows[..., 0:2], rows[..., 2:4] = points[:, :-1], points[:, 1:]
        rows[..., 4], rows[..., 5:] = np.linspace(0.4, 2, rows.shape[1]) * scale, tints[:, None]
        self._program.use(viewport=viewport, edging=0)  # or each piece would shade the last
        self._quads.draw(rows[np.any(points[:, :-1] != points[:, 1:], axis=2)])
