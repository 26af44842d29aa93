"""A service's camera, which is never given up on."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from ..core.errors import ViewfinderError, explain
from ..core.frame import Frame
from .live import pauses
from .source import Source

_STILL_SECONDS = 1.0  # for which a picture is shown


class PersistentSource(Source):
    """Any source as a live one of its own `name`. Whenever that fails or ends, it is opened anew.

    A file plays at its own pace, over and over. Numbers and times run on throughout.
    """

    live = True

    def __init__(self, name: str, open_source: Callable[[], Source]) -> None:
        self.name, self._open = name, open_source
        self._stopping, self._began = threading.Event(), time.monotonic()
        self._source: Source | None = None
        self._failure: str | None = None
        self._last: Frame | None = None  # as it came
        self._number, self._shot, self._offset = -1, 0, 0.0

    @property
    def offline(self) -> str | None:  # type: ignore[override]
        source = self._source
        return self._failure or (source.offline if source else None)

    def read(self) -> Frame | None:
        for pause in pauses():
            try:
                if frame := self._read():
                    return self._in_sequence(frame)
                cause = "It has ended."
            except (ViewfinderError, OSError) as error:
                cause = explain(error)
            if not (self._failure or self._stopping.is_set()):
                message = "%s is offline, and is tried again. %s"
                logging.getLogger(__name__).warning(message, self.name, cause)
            self._failure = cause
            self.close()
            if self._stopping.wait(pause):
                break
        return None

    def interrupt(self) -> None:
        self._stopping.set()
        if source := self._source:
            source.interrupt()

    def close(self) -> None:
        source, self._source, self._last = self._source, None, None
        if source:
            source.close()

    def _read(self) -> Frame | None:
        source = self._source = self._source or self._open()
        self.rate = source.rate
        frame = None if self._stopping.is_set() else source.read()
        if frame is None and self._last and not (source.live or source.is_piped):
            self._stopping.wait(1 / source.rate if source.rate else _STILL_SECONDS)
            source.seek(0)
            frame, self._last = source.read(), None
        return frame

    def _in_sequence(self, frame: Frame) -> Frame:
        if self._failure:
            logging.getLogger(__name__).info("%s is back.", self.name)
        last, now = self._last, time.monotonic() - self._began
        if last is None:
            self._offset = now - frame.time
        self._shot += last is None or last.shot != frame.shot
        self._number += max(frame.number - last.number, 1) if last else 1
        self._last, self._failure = frame.without_pixels(), None
        if self._source and not self._source.live:
            self._offset = max(self._offset, now - frame.time - 1)  # it does not rush to catch up
            self._stopping.wait(max(self._offset + frame.time - now, 0))
            frame.arrival, frame.is_replayed = time.perf_counter(), True
        seconds = self._offset + frame.time
        return replace(frame, source=self.name, number=self._number, time=seconds, shot=self._shot)
