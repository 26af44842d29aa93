"""One camera's annotated video for any number of viewers, encoded once and only while watched."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from ..core.errors import explain
from ..core.geometry import Size
from ..core.scene import Scene
from ..render.canvas import shared_canvas
from ..render.style import Style
from .encoder import Picture, even
from .live_video import RATE, Chunk, LiveEncoder

# A new size takes a new encoder, so a window that is being resized goes through few of them.
_WIDTHS = 320, 480, 640, 960, 1280, 1920, 2560, 3840
_BACKLOG = 15  # frames
_REPEAT_SECONDS = 0.1  # a slow camera's picture is sent again so often, since players hold a few


class Viewer:
    """The frames that wait for one viewer. If it falls behind, it skips to the next key frame.

    `notify` is called on the encoder's thread when there is a new one.
    """

    def __init__(self, width: int, notify: Callable[[], object]) -> None:
        self.width, self._notify = width, notify  # of the picture as it is shown, in pixels
        self._chunks, self._needs_key = deque[Chunk](), True

    def offer(self, chunk: Chunk) -> None:
        if len(self._chunks) >= _BACKLOG:
            self._chunks.clear()
            self._needs_key = True
        if chunk.is_key or not self._needs_key:
            self._needs_key = False
            self._chunks.append(chunk)
            self._notify()

    def take(self) -> Chunk | None:
        try:
            return self._chunks.popleft()
        except IndexError:
            return None


class Broadcast:
    """A sink that never waits. Its thread draws the newest result, at the widest viewer's size.

    `is_on` says whether the camera is there: an offline one's last picture is not repeated.
    """

    def __init__(self, style: Style, is_on: Callable[[], bool]) -> None:
        self.viewers: tuple[Viewer, ...] = ()
        self._style, self._is_on = style, is_on
        self._scene: Scene | None = None
        self._lock, self._has_news = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._wants_key = False

    def __call__(self, scene: Scene) -> None:
        self._scene = scene
        if self.viewers:
            self._has_news.set()

    def add(self, viewer: Viewer) -> None:
        with self._lock:
            self.viewers, self._wants_key = (*self.viewers, viewer), True
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name="broadcast", daemon=True)
                self._thread.start()
        self._has_news.set()

    def remove(self, viewer: Viewer) -> None:
        with self._lock:
            self.viewers = tuple(other for other in self.viewers if other is not viewer)

    def close(self) -> None:
        with self._lock:
            self.viewers, thread = (), self._thread
        if thread:
            thread.join()

    def _work(self) -> None:
        try:
            self._encode_while_watched()
        except Exception as error:
            logging.getLogger(__name__).warning("The live video stopped. %s", explain(error))
            with self._lock:
                self._thread = None  # the next viewer tries again

    def _encode_while_watched(self) -> None:
        encoder: LiveEncoder | None = None
        drawn: tuple[Scene, Picture] | None = None
        due = time.monotonic()
        try:
            while viewers := self._next_viewers():
                if not (self._is_on() and (scene := self._scene)):
                    continue
                size = _size_for(max(viewer.width for viewer in viewers), scene.frame.shown_size)
                if not (drawn and drawn[0] is scene and drawn[1].size == size):
                    drawn = scene, self._draw(scene, size)
                picture = drawn[1]._replace(time=time.monotonic())
                if encoder and encoder.size != size:
                    encoder.close()
                    encoder = None
                encoder = encoder or LiveEncoder(picture)
                as_key, self._wants_key = self._wants_key, False
                if chunk := encoder.encode(picture, as_key):
                    for viewer in self.viewers:
                        viewer.offer(chunk)
                # A file may run at any speed. The slack spares a camera's frames that come early.
                due = max(due + 1 / RATE, picture.time - 1 / RATE)
                time.sleep(max(due - time.monotonic(), 0))
        finally:
            if encoder:
                encoder.close()

    def _next_viewers(self) -> tuple[Viewer, ...]:
        """Wait for a picture's turn. With no viewers left, the thread is to end."""
        self._has_news.wait(_REPEAT_SECONDS)
        self._has_news.clear()
        with self._lock:
            if not self.viewers:
                self._thread = None
            return self.viewers

    def _draw(self, scene: Scene, size: Size) -> Picture:
        pixels = shared_canvas().begin_nv12(scene, size, self._style)()
        return Picture(lambda: pixels, size, 0, ("", 0), is_live=True)


def _size_for(shown_width: int, frame: Size) -> Size:
    """Never larger than the frame."""
    width = min(next((step for step in _WIDTHS if step >= shown_width), _WIDTHS[-1]), frame[0])
    return even((width, max(round(frame[1] * width / frame[0]), 1)))
