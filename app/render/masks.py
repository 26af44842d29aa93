"""Masks, straight from their small grids: all of one model in one texture and one draw call."""

import math
from collections.abc import Sequence

import numpy as np

from ..frame import Floats
from ..geometry import Affine, Size
from ..mask import Mask
from .gl import Program, Quads, Texture, gl
from .style import Look


class MaskLayer:
    def __init__(self, look: Look) -> None:
        self._look = look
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
        gl.glUniform1f(self._program.uniform("opacity"), self._look.mask_opacity)
        gl.glUniform1i(self._program.uniform("outlined"), self._look.mask_outline)
        self._quads.draw(np.hstack([rows, tints])[::-1])  # the best go on top
