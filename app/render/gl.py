"""OpenGL ES through EGL, and the few objects that every drawing needs.

GL objects are not deleted one by one: they go with their context.
"""

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np

from ..core.errors import ViewfinderError
from ..core.frame import Bytes, Floats
from ..core.geometry import Size

INSTALL_GL = "On Debian or Ubuntu: sudo apt install libegl1 libgles2 libgl1-mesa-dri"

try:
    for _library in "libEGL.so.1", "libGLESv2.so.2":
        ctypes.CDLL(_library)
except OSError:
    raise ViewfinderError(f"Drawing needs {_library}, which is missing. {INSTALL_GL}") from None

os.environ["PYOPENGL_PLATFORM"] = "egl"  # PyOpenGL reads this as it is imported
os.environ.setdefault("EGL_LOG_LEVEL", "fatal")  # Mesa warns of each driver that it passes over

from OpenGL import EGL, GLES3  # noqa: E402
from OpenGL.raw.GLES2.VERSION import GLES2_2_0  # noqa: E402

egl: Any = EGL
gl: Any = GLES3
_plain: Any = GLES2_2_0  # the same calls without their wrappers, which take longer than the driver

_FORMATS = {
    1: (gl.GL_R8, gl.GL_RED),
    2: (gl.GL_RG8, gl.GL_RG),
    3: (gl.GL_RGB8, gl.GL_RGB),
    4: (gl.GL_RGBA8, gl.GL_RGBA),
}
_SETTERS = {
    gl.GL_BOOL: gl.glUniform1iv,
    gl.GL_SAMPLER_2D: gl.glUniform1iv,
    gl.GL_FLOAT: gl.glUniform1fv,
    gl.GL_FLOAT_VEC2: gl.glUniform2fv,
    gl.GL_FLOAT_VEC4: gl.glUniform4fv,
    gl.GL_FLOAT_MAT3x2: lambda at, count, rows: gl.glUniformMatrix3x2fv(at, count, True, rows),
    gl.GL_FLOAT_MAT4x3: lambda at, count, rows: gl.glUniformMatrix4x3fv(at, count, True, rows),
}


class Program:
    """A shader program, linked from NAME.vert and NAME.frag in the shaders folder."""

    def __init__(self, name: str) -> None:
        self._id = program = gl.glCreateProgram()
        for kind, suffix in (gl.GL_VERTEX_SHADER, "vert"), (gl.GL_FRAGMENT_SHADER, "frag"):
            shader = gl.glCreateShader(kind)
            source = files("viewfinder.shaders") / f"{name}.{suffix}"
            gl.glShaderSource(shader, source.read_text())
            gl.glCompileShader(shader)
            if not gl.glGetShaderiv(shader, gl.GL_COMPILE_STATUS):
                raise _refused(f"{name}.{suffix}", gl.glGetShaderInfoLog(shader))
            gl.glAttachShader(program, shader)
        gl.glLinkProgram(program)
        if not gl.glGetProgramiv(program, gl.GL_LINK_STATUS):
            raise _refused(name, gl.glGetProgramInfoLog(program))
        self._setters: dict[str, Callable[[Any], None]] = {}
        self._values: Mapping[str, object] = {}
        for index in range(gl.glGetProgramiv(program, gl.GL_ACTIVE_UNIFORMS)):
            full_name, count, kind = gl.glGetActiveUniform(program, index)
            uniform = full_name.decode().removesuffix("[0]")
            place = gl.glGetUniformLocation(program, uniform)
            self._setters[uniform] = partial(_SETTERS[kind], place, count)

    def use(self, **uniforms: float | Sequence[float]) -> None:
        """Make the program current, and set those of its uniforms that have changed.

        Matrices are given row by row.
        """
        gl.glUseProgram(self._id)
        if uniforms != self._values:
            for name, value in uniforms.items() - self._values.items():
                if name in self._setters:  # a driver may have optimised it away
                    self._setters[name](np.ravel(value).tolist())
            self._values = uniforms


def _refused(shader: str, log: bytes) -> ViewfinderError:
    problem = log.decode(errors="replace").strip()
    return ViewfinderError(f"The graphics driver refused the shader {shader}: {problem}")


class Texture:
    def __init__(self) -> None:
        self.id = int(gl.glGenTextures(1))
        self._shape: tuple[int, ...] = ()
        self._has_mipmaps: bool | None = None
        self._max_side = int(gl.glGetIntegerv(gl.GL_MAX_TEXTURE_SIZE))
        self.bind()
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)  # for the whole context
        for axis in gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T:
            gl.glTexParameteri(gl.GL_TEXTURE_2D, axis, gl.GL_CLAMP_TO_EDGE)
        self._filter(mipmaps=False)

    def bind(self, unit: int = 0) -> None:
        gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
        gl.glBindTexture(gl.GL_TEXTURE_2D, self.id)

    def load(self, texels: Bytes, mipmaps: bool = False) -> None:
        """Replace the whole texture with a [height, width, components] array."""
        if (step := -(-max(texels.shape) // self._max_side)) > 1:  # a panorama, on a small GPU
            texels = texels[::step, ::step]
        self.resize(texels.shape)
        _send_array(texels, 0, 0)
        self._filter(mipmaps)

    def load_buffer(self, buffer: int, start: int, shape: tuple[int, ...], mipmaps: bool) -> None:
        """Replace the whole texture from tightly packed rows in a GL buffer."""
        self.resize(shape)
        gl.glBindBuffer(gl.GL_PIXEL_UNPACK_BUFFER, buffer)
        _send(start, shape, row_length=0, left=0, top=0)
        gl.glBindBuffer(gl.GL_PIXEL_UNPACK_BUFFER, 0)
        self._filter(mipmaps)

    def paste(self, texels: Bytes, left: int, top: int) -> None:
        self.bind()
        _send_array(texels, left, top)

    def resize(self, shape: tuple[int, ...]) -> None:
        """Bind it, with room for [height, width, components]."""
        self.bind()
        if shape != self._shape:
            self._shape = height, width, components = shape
            stored, given = _FORMATS[components]
            gl.glTexImage2D(
                gl.GL_TEXTURE_2D, 0, stored, width, height, 0, given, gl.GL_UNSIGNED_BYTE, None
            )

    def _filter(self, mipmaps: bool) -> None:
        if mipmaps:
            gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
        if mipmaps != self._has_mipmaps:
            self._has_mipmaps = mipmaps
            shrink = gl.GL_LINEAR_MIPMAP_LINEAR if mipmaps else gl.GL_LINEAR
            gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, shrink)


def _send_array(texels: Bytes, left: int, top: int) -> None:
    """Upload an array to the bound texture.

    Rows may be padded, as a decoder's are. They are read in place where GL can.
    """
    row_length, rest = divmod(texels.strides[0], texels.shape[2])
    if rest or row_length < texels.shape[1] or not texels[0].flags.c_contiguous:
        texels, row_length = np.ascontiguousarray(texels), 0
    _send(texels.ctypes.data, texels.shape, row_length, left, top)


def _send(address: int, shape: tuple[int, ...], row_length: int, left: int, top: int) -> None:
    height, width, components = shape
    pixels = _FORMATS[components][1], gl.GL_UNSIGNED_BYTE, ctypes.c_void_p(address)
    gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, row_length)
    _plain.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, left, top, width, height, *pixels)


class Framebuffer:
    """A texture to draw into."""

    def __init__(self) -> None:
        self.texture, self._id = Texture(), gl.glGenFramebuffers(1)

    def bind(self, size: Size) -> None:
        self.texture.resize((size[1], size[0], 4))
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._id)
        attachment = gl.GL_COLOR_ATTACHMENT0, gl.GL_TEXTURE_2D, self.texture.id, 0
        gl.glFramebufferTexture2D(gl.GL_FRAMEBUFFER, *attachment)


def read_into_buffer(size: Size) -> None:
    """Begin to copy the framebuffer, as RGBA, into the bound pixel pack buffer."""
    _plain.glReadPixels(0, 0, *size, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, ctypes.c_void_p(0))


class Quads:
    """Any number of quads in one draw call. Each has a row of floats, split into attributes."""

    def __init__(self, widths: Sequence[int]) -> None:
        self._array, self._buffer = gl.glGenVertexArrays(1), gl.glGenBuffers(1)
        gl.glBindVertexArray(self._array)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._buffer)
        for location, width in enumerate(widths):
            start = ctypes.c_void_p(4 * sum(widths[:location]))
            gl.glEnableVertexAttribArray(location)
            gl.glVertexAttribPointer(location, width, gl.GL_FLOAT, False, 4 * sum(widths), start)
            gl.glVertexAttribDivisor(location, 1)

    def draw(self, rows: Floats, corners: int = 4) -> None:
        """Draw a quad for each row, or with more `corners` a longer triangle strip."""
        rows = np.ascontiguousarray(rows, np.float32)
        gl.glBindVertexArray(self._array)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._buffer)
        _plain.glBufferData(gl.GL_ARRAY_BUFFER, rows.nbytes, rows, gl.GL_STREAM_DRAW)
        gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, corners, len(rows))
