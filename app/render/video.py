"""The frame itself: its planes go up as they are, and a shader makes RGB of them."""

import numpy as np

from ..frame import Frame, rgb_matrix
from ..geometry import Affine, Size
from .gl import Program, Texture, gl


class VideoLayer:
    def __init__(self) -> None:
        self._program, self._no_attributes = Program("video"), gl.glGenVertexArrays(1)
        self._textures = [Texture() for _ in range(3)]
        self._loaded: tuple[Frame, bool] | None = None

    def draw(self, frame: Frame, viewport: Size, mirrored: bool) -> None:
        # Interleaved channels share a texture.
        keys = [(channel.plane, channel.step) for channel in frame.channels]
        units = [keys.index(key) for key in keys]
        mipmaps = frame.size[0] > 2 * viewport[0]  # bilinear sampling alone would shimmer
        if self._loaded != (frame, mipmaps):
            self._loaded = frame, mipmaps
            for unit in set(units):
                self._textures[unit].load(frame.texels(frame.channels[unit]), mipmaps)
        for unit in set(units):
            self._textures[unit].bind(unit)

        spans = [
            np.multiply(c.size(frame.stored_size), (c.span_x, c.span_y)) for c in frame.channels
        ]
        components = np.eye(4, dtype=np.float32)[[channel.offset for channel in frame.channels]]
        to_upright = (Affine(-1, 0, 1) if mirrored else Affine()).then(Affine.scaling(*frame.size))
        to_stored = np.array(to_upright.then(frame.to_stored), np.float32)
        uniform = self._program.uniform
        self._program.use()
        gl.glUniform1iv(uniform("planes"), 3, np.array(units, np.int32))
        gl.glUniform4fv(uniform("components"), 3, components)
        gl.glUniform2fv(uniform("per_pixel"), 3, 1 / np.array(spans, np.float32))
        gl.glUniformMatrix4x3fv(uniform("to_rgb"), 1, True, rgb_matrix(frame.colour))
        gl.glUniformMatrix3x2fv(uniform("to_stored"), 1, True, to_stored)
        gl.glBindVertexArray(self._no_attributes)
        gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)
