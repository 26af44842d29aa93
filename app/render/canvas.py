"""Drawing with no window and no display."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..core.daemon_executor import DaemonExecutor
from ..core.frame import Bytes
from ..core.geometry import Rect, Size, centred
from ..core.scene import Scene
from .gl import Framebuffer, gl
from .nv12 import Nv12Reader, Readback
from .offscreen import OffscreenContext
from .renderer import Renderer
from .style import Style, overlay_scale


class Canvas:
    """Draws scenes off screen. Any thread may call it.

    It has a thread to itself, because a GL context belongs to one.
    """

    def __init__(self, style: Style | None = None) -> None:
        self._thread, self._style = DaemonExecutor("canvas"), style or Style()
        try:
            self._thread.submit(self._open).result()
        except BaseException:
            self._thread.shutdown(wait=False)
            raise

    def draw(self, scene: Scene) -> None:
        """Draw at the frame's own size and wait for it, as a window's swap would."""
        self._thread.submit(self._draw_and_wait, scene, scene.frame.shown_size).result()

    def paint(self, scene: Scene, size: Size | None = None, style: Style | None = None) -> Bytes:
        """The picture as [height, width, 3] RGB, fitted into `size` if one is given."""
        size = size or scene.frame.shown_size
        return self._thread.submit(self._paint, scene, size, style).result()

    def begin_nv12(
        self, scene: Scene, size: Size, style: Style | None = None
    ) -> Callable[[], Bytes]:
        """Begin to draw the picture for an encoder, and return a function that waits for it.

        Begin the next before waiting, and the GPU's work on one hides behind that on the other.
        """
        begun = self._thread.submit(self._begin_nv12, scene, size, style)
        return lambda: self._thread.submit(self._nv12.finish, begun.result()).result()

    def close(self) -> None:
        self._thread.submit(self._renderer.close)
        self._thread.submit(self._context.close)
        self._thread.shutdown()

    def _open(self) -> None:
        self._context = OffscreenContext()
        self._renderer, self._nv12 = Renderer(self._style), Nv12Reader()
        self._picture = Framebuffer()
        self.description = gl.glGetString(gl.GL_RENDERER).decode()

    def _draw(self, scene: Scene, size: Size, style: Style | None = None) -> Framebuffer:
        shown = scene.frame.shown_size
        if all(0 <= side - own <= 1 for side, own in zip(size, shown, strict=True)):
            # A side made even for a codec is padded: scaling by one pixel would blur everything.
            place, scale = Rect(0, 0, *shown), max(overlay_scale(size), 1)
        else:
            place, scale = centred(shown, size), overlay_scale(size)
        self._picture.bind(size)
        gl.glClearColor(0, 0, 0, 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        self._renderer.style = style or self._style
        self._renderer.draw(scene, place, size, scale)
        return self._picture

    def _begin_nv12(self, scene: Scene, size: Size, style: Style | None) -> Readback:
        return self._nv12.begin(self._draw(scene, size, style).texture, size)

    def _draw_and_wait(self, scene: Scene, size: Size) -> None:
        self._draw(scene, size)
        gl.glFinish()

    def _paint(self, scene: Scene, size: Size, style: Style | None) -> Bytes:
        import cv2  # slow to load, and a GPU needs it for nothing else

        self._draw(scene, size, style)
        pixels = np.empty((size[1], size[0], 4), np.uint8)
        gl.glReadPixels(0, 0, *size, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
        return np.asarray(cv2.flip(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), 0))


@cache
def shared_canvas() -> Canvas:
    """The one that results draw themselves on. It lasts as long as the process."""
    return Canvas()
