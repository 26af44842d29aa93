"""Masks, straight from their small grids: all of one model in one texture and one draw call."""

import math
from collections.abc import Sequence

import numpy as np

from ..frame import Floats
from ..geometry import Affine, Size
from ..mask import Mask
from .gl import Program, Quads, Texture, gl


class MaskLayer:
    def __init__(self) -> None:
        self._program, self._quads, self._atlas = Program("mask"), Quads([3, 3, 2, 3]), Texture()

    def draw(
        self, masks: Sequence[Mask], tints: Floats, zoom: Affine, viewport: Size, thickness: float
    ) -> None:
        (height, width), across = masks[0].grid.shape, math.isqrt(len(masks) - 1) + 1
        atlas, rows = np.zeros((across * height, across * width, 1), np.uint8), []
        for index, mask in enumerate(masks):
            top, left = index // across * height, index % across * width
            atlas[top : top + height, left : left + width, 0] = mask.grid
            rows.append((*mask.to_frame.then(zoom), left, top))
        self._atlas.load(atlas)
        self._program.use()
        gl.glUniform2f(self._program.uniform("viewport"), *viewport)
        gl.glUniform2f(self._program.uniform("grid"), width, height)
        gl.glUniform1f(self._program.uniform("thickness"), thickness)
        self._quads.draw(np.hstack([rows, tints]))
