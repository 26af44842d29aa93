"""Converting a drawn picture to NV12 on the GPU, and reading it back without stalling."""

import ctypes
from typing import NamedTuple

import numpy as np

from ..core.frame import Bytes
from ..core.geometry import Size
from .gl import Framebuffer, Program, Texture, gl, read_into_buffer


class Readback(NamedTuple):
    """A picture on its way into a pixel pack buffer."""

    buffer: int
    size: Size


def _shape(size: Size) -> tuple[int, int]:
    """The rows of both planes, and the bytes of a row, in whole RGBA texels."""
    return size[1] * 3 // 2, -(-size[0] // 4) * 4


class Nv12Reader:
    def __init__(self) -> None:
        self._program, self._target = Program("nv12"), Framebuffer()
        self._no_attributes = gl.glGenVertexArrays(1)
        self._idle: list[Readback] = []

    def begin(self, picture: Texture, size: Size) -> Readback:
        """Queue the conversion and the copy, of a picture whose sides are even."""
        rows, pitch = _shape(size)
        self._target.bind(texels := (pitch // 4, rows))
        gl.glViewport(0, 0, *texels)
        gl.glDisable(gl.GL_BLEND)
        picture.bind()
        self._program.use()
        gl.glBindVertexArray(self._no_attributes)
        gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)

        buffer, last_size = self._idle.pop() if self._idle else (gl.glGenBuffers(1), None)
        gl.glBindBuffer(gl.GL_PIXEL_PACK_BUFFER, buffer)
        if size != last_size:
            gl.glBufferData(gl.GL_PIXEL_PACK_BUFFER, rows * pitch, None, gl.GL_STREAM_READ)
        read_into_buffer(texels)
        gl.glBindBuffer(gl.GL_PIXEL_PACK_BUFFER, 0)
        gl.glFlush()
        return Readback(buffer, size)

    def finish(self, readback: Readback) -> Bytes:
        """Wait for the copy. Gives the luma's rows and then the chroma's, as [rows, width]."""
        pixels, target = np.empty(_shape(readback.size), np.uint8), gl.GL_PIXEL_PACK_BUFFER
        gl.glBindBuffer(target, readback.buffer)
        mapped = gl.glMapBufferRange(target, 0, pixels.nbytes, gl.GL_MAP_READ_BIT)
        ctypes.memmove(pixels.ctypes.data, mapped, pixels.nbytes)
        gl.glUnmapBuffer(target)
        gl.glBindBuffer(target, 0)
        self._idle.append(readback)
        return pixels[:, : readback.size[0]]
