"""A video file."""

import logging
from collections.abc import Iterator
from pathlib import Path

import av

from ..frame import Frame
from .decoding import open_file, to_frame, unreadable
from .source import Source


class Video(Source):
    def __init__(self, path: Path) -> None:
        self.name, self._path, self.files = str(path), path, [path]
        self._open()
        self.rate = float(self._stream.average_rate or self._stream.guessed_rate or 25)
        if self._container.duration:
            self.duration = self._container.duration / av.time_base
        self.count = self._stream.frames or None
        self._first_time: float | None = None
        self._shot = 0
        self._warned = False

    def _open(self) -> None:
        self._container, self._stream = open_file(self._path)
        self._stream.thread_type = "AUTO"
        self._decoded = self._decode()
        self._number: int | None = 0  # None after a seek, until a timestamp tells
        self._skip_until = 0.0

    def _decode(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                except av.InvalidDataError:
                    if not self._warned:
                        self._warned = True
                        message = "%s is damaged in places; frames that do not decode are left out."
                        logging.getLogger(__name__).warning(message, self.name)
        except av.FFmpegError as error:
            raise unreadable(self._path, str(error.strerror)) from None

    def read(self) -> Frame | None:
        assert self.rate
        for decoded in self._decoded:
            stamp = (self._number or 0) / self.rate if decoded.time is None else decoded.time
            self._first_time = stamp if self._first_time is None else self._first_time
            time = stamp - self._first_time
            if self._number is None:
                if time + 1 / self.rate <= self._skip_until + 1e-6:
                    continue
                self._number = round(time * self.rate)
            self._number += 1
            return to_frame(decoded, self.name, self._number - 1, time, self._shot)
        if self._first_time is None:
            raise unreadable(self._path, "no frame of it decodes")
        return None

    def seek(self, seconds: float) -> None:
        self._shot += 1
        if seconds <= 0 or not self.duration or not self._stream.time_base:
            self.close()  # opening anew rewinds even a raw stream, which has no index
            self._open()
            return
        target = (seconds + (self._first_time or 0)) / self._stream.time_base
        try:
            self._container.seek(int(target), stream=self._stream)  # to the key frame before
        except av.FFmpegError:
            self.close()
            self._open()
        self._decoded, self._number, self._skip_until = self._decode(), None, seconds

    def close(self) -> None:
        self._container.close()
