"""A GLFW window with an OpenGL ES 3.0 context."""

import os
from typing import Any

from ..errors import ViewfinderError
from ..geometry import Rect, Size

_NO_WINDOW = "Pass --headless, with --record FILE.mp4 or --results FILE to keep what is found."

if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
    raise ViewfinderError(f"There is no display to open a window on. {_NO_WINDOW}")
if not os.environ.get("DISPLAY"):
    os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", "wayland")

import glfw  # noqa: E402

SIZE = 1280, 720
MIN_SIZE = 640, 480


def _holds(monitor: Any, x: float, y: float) -> bool:
    left, top, width, height = glfw.get_monitor_workarea(monitor)
    return bool(left <= x < left + width and top <= y < top + height)


class Window:
    """Hidden until shown. Only the main thread may use it, except for `wake`."""

    def __init__(self) -> None:
        try:
            glfw.ERROR_REPORTING = "raise"
            glfw.init()
            glfw.window_hint(glfw.CLIENT_API, glfw.OPENGL_ES_API)
            glfw.window_hint(glfw.CONTEXT_CREATION_API, glfw.EGL_CONTEXT_API)
            glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
            glfw.window_hint(glfw.ALPHA_BITS, 0)
            glfw.window_hint(glfw.SCALE_TO_MONITOR, True)
            glfw.window_hint(glfw.AUTO_ICONIFY, False)  # full screen outlasts a loss of focus
            glfw.window_hint(glfw.VISIBLE, False)
            self.handle = glfw.create_window(*SIZE, "Viewfinder", None, None)
            glfw.make_context_current(self.handle)
        except glfw.GLFWError as error:
            cause = str(error).partition(" ")[2].removeprefix("b").strip("'\"")
            raise ViewfinderError(f"Cannot open a window ({cause}). {_NO_WINDOW}") from None
        finally:
            glfw.ERROR_REPORTING = "ignore"  # later errors name what a desktop does not offer
        glfw.swap_interval(1)
        glfw.set_window_size_limits(self.handle, *MIN_SIZE, glfw.DONT_CARE, glfw.DONT_CARE)
        self._title = ""
        self._windowed: Rect | None = None  # where it was, while it fills a screen

    @property
    def size(self) -> Size:
        """In the units of the mouse."""
        width, height = glfw.get_window_size(self.handle)
        return max(width, 1), max(height, 1)

    @property
    def pixels(self) -> Size:
        width, height = glfw.get_framebuffer_size(self.handle)
        return width, height

    @property
    def scale(self) -> float:
        """How much the desktop wants everything enlarged, in pixels: 2 on a HiDPI screen."""
        return float(glfw.get_window_content_scale(self.handle)[0]) or 1.0

    @property
    def closing(self) -> bool:
        return bool(glfw.window_should_close(self.handle))

    @property
    def is_full_screen(self) -> bool:
        return self._windowed is not None

    def toggle_full_screen(self) -> None:
        if self._windowed:
            no_monitor: Any = None
            glfw.set_window_monitor(self.handle, no_monitor, *self._windowed, glfw.DONT_CARE)
            self._windowed = None
        elif monitors := glfw.get_monitors():
            self._windowed = Rect(*glfw.get_window_pos(self.handle), *self.size)
            left, top, width, height = self._windowed
            monitor = next(
                (m for m in monitors if _holds(m, left + width / 2, top + height / 2)), monitors[0]
            )
            mode = glfw.get_video_mode(monitor)
            glfw.set_window_monitor(self.handle, monitor, 0, 0, *mode.size, mode.refresh_rate)

    def clipboard(self) -> str:
        content: Any = glfw.get_clipboard_string(self.handle) or b""
        return str(content, errors="replace")

    def ask_to_close(self) -> None:
        glfw.set_window_should_close(self.handle, True)

    def show(self) -> None:
        glfw.show_window(self.handle)

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            glfw.set_window_title(self.handle, title)

    def wait(self, seconds: float) -> None:
        """Handle input, after sleeping until there is some, `wake` is called or time is up."""
        glfw.wait_events_timeout(seconds)

    def wake(self) -> None:
        glfw.post_empty_event()

    def present(self) -> None:
        glfw.swap_buffers(self.handle)

    def close(self) -> None:
        glfw.terminate()
