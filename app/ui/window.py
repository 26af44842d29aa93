"""A GLFW window with an OpenGL ES 3.0 context."""

import ctypes
import os
import threading
import time
from typing import Any

from ..core.errors import ViewfinderError
from ..core.geometry import Rect, Size

_NO_WINDOW = "Pass --headless, with --record FILE.mp4 or --results FILE to keep what is found."

if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
    raise ViewfinderError(f"There is no display to open a window on. {_NO_WINDOW}")
# pyGLFW has a library for each. It picks by the session's type, even if that display is absent.
if not os.environ.get("DISPLAY"):
    os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", "wayland")
elif not os.environ.get("WAYLAND_DISPLAY"):
    os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", "x11")

import glfw  # noqa: E402

SIZE = 1280, 720
MIN_SIZE = 640, 480
_USUAL_REFRESH_RATE = 60
_INPUT_POLL_SECONDS = 1 / 60
# Wayland does not tell a window where it is, but the compositor picks the window's own monitor if
# a request for full screen names no output. GLFW demands a monitor, and reads nothing of it but
# that output. So it gets this one, all zeros, and far larger than its structure.
_MONITOR_WITH_NO_OUTPUT = ctypes.create_string_buffer(1 << 14)


def _contains(monitor: Any, x: float, y: float) -> bool:
    left, top, width, height = glfw.get_monitor_workarea(monitor)
    return bool(left <= x < left + width and top <= y < top + height)


def _is_wayland() -> bool:
    if hasattr(glfw, "get_platform"):
        return bool(glfw.get_platform() == glfw.PLATFORM_WAYLAND)
    return "Wayland" in str(glfw.get_version_string())  # before GLFW 3.4 a library has one platform


def _fastest_refresh_rate() -> int:
    modes = map(glfw.get_video_mode, glfw.get_monitors())
    return max([_USUAL_REFRESH_RATE, *(mode.refresh_rate for mode in modes)])


class Window:
    """The application's window, hidden until `show`.

    Only the main thread may use it, except for `wake`.
    """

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
        self._is_wayland = _is_wayland()
        # A Wayland compositor gives a hidden window no refresh, so a swap would wait for ever.
        # It never tears, so there `wait` keeps the pace instead.
        glfw.swap_interval(0 if self._is_wayland else 1)
        self._woken, self._last_frame = threading.Event(), 0.0
        for register in glfw.set_window_refresh_callback, glfw.set_framebuffer_size_callback:
            register(self.handle, lambda *details: self._woken.set())
        glfw.set_window_size_limits(self.handle, *MIN_SIZE, glfw.DONT_CARE, glfw.DONT_CARE)
        self._title = ""
        self._windowed: Rect | None = None  # where it was, while it fills a screen

    @property
    def size(self) -> Size:
        """The window's size in screen coordinates, which the mouse uses too."""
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
        elif self._is_wayland:
            self._windowed = Rect(0, 0, *self.size)
            own: Any = ctypes.cast(_MONITOR_WITH_NO_OUTPUT, type(glfw.get_primary_monitor()))
            glfw.set_window_monitor(self.handle, own, *self._windowed, glfw.DONT_CARE)
        elif monitors := glfw.get_monitors():
            self._windowed = Rect(*glfw.get_window_pos(self.handle), *self.size)
            left, top, width, height = self._windowed
            monitor = next(
                (m for m in monitors if _contains(m, left + width / 2, top + height / 2)),
                monitors[0],
            )
            mode = glfw.get_video_mode(monitor)
            glfw.set_window_monitor(self.handle, monitor, 0, 0, *mode.size, mode.refresh_rate)

    def clipboard(self) -> str:
        content: Any = glfw.get_clipboard_string(self.handle) or b""
        return str(content, errors="replace")

    def copy(self, text: str) -> None:
        glfw.set_clipboard_string(self.handle, text)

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
        if self._is_wayland:
            self._wait_on_wayland(seconds)
        else:
            glfw.wait_events_timeout(seconds)

    def _wait_on_wayland(self, seconds: float) -> None:
        """Wait by polling, since GLFW's own wait ends at any Wayland message.

        The compositor's answer to the last swap is one.
        """
        deadline = time.monotonic() + seconds
        while not (self._woken.wait(_INPUT_POLL_SECONDS) or self.closing):
            glfw.poll_events()
            if time.monotonic() >= deadline:
                break
        time.sleep(max(self._last_frame + 1 / _fastest_refresh_rate() - time.monotonic(), 0))
        self._last_frame = time.monotonic()
        glfw.poll_events()
        self._woken.clear()

    def wake(self) -> None:
        """End the present or the next `wait`. Whoever handles input must call this too."""
        if self._is_wayland:
            self._woken.set()
        else:
            glfw.post_empty_event()

    def present(self) -> None:
        glfw.swap_buffers(self.handle)

    def close(self) -> None:
        glfw.terminate()
