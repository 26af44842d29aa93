"""A source's capture thread, and the queue through which its frames reach the scheduler."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from ..capture.source import Source
from ..core.frame import Frame

READ_AHEAD = 4  # frames of a file: enough to smooth over key frames
_MOST_BYTES_AHEAD = 48 << 20  # where more are asked for: sixteen of 1080p
_PATIENCE = 0.5  # seconds that closing waits for a read, which on a dead network takes long


class FrameQueue:
    """A source's waiting frames: the newest of a live source, or all of a file's, in order.

    It takes over the source, and closes it. `notify` is called, on the capture thread, when an
    empty queue gets a frame and when the source ends. With `loop`, a file starts over at its end.
    It keeps one frame in `stride`.
    """

    def __init__(
        self,
        source: Source,
        pin: Callable[[Frame], Frame],
        notify: Callable[[], None],
        loop: bool = False,
        read_ahead: int = READ_AHEAD,
        stride: int = 1,
    ) -> None:
        self.source = source
        self.dropped = 0  # of a live source's frames, by us or before they reached us
        self.error: Exception | None = None  # that has ended the source
        self._pin, self._notify, self._loop = pin, notify, loop
        self._most_ahead, self._ahead = read_ahead, READ_AHEAD
        self._stride, self._skipped = stride, range(0)  # the numbers of the frames to pass over
        self._changed = threading.Condition(threading.Lock())
        self._frames: deque[Frame] = deque()
        self._seek: float | None = None
        self._next_number: int | None = 0
        self._has_ended = self._is_closed = False
        self._deadline = math.inf
        self._thread = threading.Thread(target=self._capture, name="capture", daemon=True)
        self._thread.start()

    @property
    def is_exhausted(self) -> bool:
        """Whether the source has ended, and all its frames have been taken."""
        return self._has_ended and not self._frames

    def take(self) -> Frame | None:
        """The next frame, if one is there."""
        if not self._frames:
            return None
        with self._changed:
            if not self._frames:
                return None
            frame = self._frames.popleft()
            self._changed.notify()
        if self.source.live and self._next_number is not None:
            self.dropped += (frame.number - self._next_number) // self._stride
        self._next_number = frame.number + self._stride
        return frame

    def excuse_gap(self) -> None:
        """Do not count the frames before the next as dropped: nobody wanted them."""
        self._next_number = None

    def seek(self, seconds: float) -> None:
        with self._changed:
            self._seek, self._has_ended = seconds, self.error is not None
            self._frames.clear()
            self._changed.notify()

    def stop(self) -> None:
        """Begin to close, without waiting."""
        with self._changed:
            self._is_closed = True
            self._deadline = min(self._deadline, time.monotonic() + _PATIENCE)
            self._frames.clear()
            self._changed.notify()
        self.source.interrupt()

    def close(self) -> None:
        self.stop()
        self._thread.join(max(self._deadline - time.monotonic(), 0))

    def give_back(self) -> None:
        """Close, and wait out a read however long it takes, so that the source may be used anew."""
        self.stop()
        self._thread.join()

    def _capture(self) -> None:
        try:
            while self._wait_for_room():
                self._hand_over(self._read())
        except Exception as error:
            with self._changed:
                self.error, self._has_ended = error, True
            self._notify()
        finally:
            self.source.close()

    def _wait_for_room(self) -> bool:
        with self._changed:
            while not (self._is_closed or self._has_room()):
                self._changed.wait()
            seconds, self._seek = self._seek, None
        if seconds is not None:
            self.source.seek(seconds)
            self._skipped = range(0)
        return not self._is_closed

    def _has_room(self) -> bool:
        return not self._has_ended and (self.source.live or len(self._frames) < self._ahead)

    def _read(self) -> Frame | None:
        source, start = self.source, time.perf_counter()
        frame = source.read()
        while frame and frame.number in self._skipped and not self._is_closed:
            frame = source.read()
        if frame is None and self._loop and not (source.live or source.is_piped):
            source.seek(0)
            frame = source.read()
        if frame is None:
            return None
        self._skipped = range(frame.number + 1, frame.number + self._stride)
        if source.live:  # whose read is mostly waiting, so it times its own decoding
            start = time.perf_counter() - frame.read_seconds
        else:
            self._ahead = max(min(_MOST_BYTES_AHEAD // frame.nbytes, self._most_ahead), READ_AHEAD)
        frame = self._pin(frame)
        now = time.perf_counter()
        frame.arrival = (frame.arrival or start) if source.live else None
        frame.clock = frame.arrival and time.time() - (now - frame.arrival)
        frame.read_seconds = now - start
        return frame

    def _hand_over(self, frame: Frame | None) -> None:
        with self._changed:
            if self._seek is not None or self._is_closed:
                return  # it was read before the seek was asked for
            is_news = frame is None or not self._frames
            if frame is None:
                self._has_ended = True
            elif self.source.live and self._frames:
                self._frames[0] = frame
            else:
                self._frames.append(frame)
        if is_news:
            self._notify()
