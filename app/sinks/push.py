"""Pushing a camera's annotated video to an RTSP server, such as MediaMTX or a recorder."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain

import av

from ..capture.live import pauses
from ..core.frame import MAX_SIDE
from ..core.passwords import redacted
from .broadcast import Broadcast, Viewer
from .live_video import RATE, Chunk

_TICK = Fraction(1, 90_000)  # RTP's clock for video
_OPTIONS = {"rtsp_transport": "tcp", "timeout": "5000000"}  # in microseconds
_SILENCE = 5.0  # seconds without a picture, after which the stream is ended


class RtspPush:
    """A viewer at the camera's own size. It connects again for as long as it runs."""

    def __init__(self, broadcast: Broadcast, address: str) -> None:
        self._broadcast, self._address = broadcast, address
        self._has_news, self._closing = threading.Event(), threading.Event()
        self._is_failing = False
        self._thread = threading.Thread(target=self._work, name="push", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._has_news.set()
        self._thread.join(1)  # it may be stuck on a silent server

    def _work(self) -> None:
        waits = pauses()
        while not self._closing.is_set():
            self._broadcast.add(viewer := Viewer(MAX_SIDE, self._has_news.set))
            try:
                self._push(self._chunks(viewer))
                continue
            except (av.FFmpegError, OSError) as error:
                if not self._is_failing:
                    waits, self._is_failing = pauses(), True
                    # FFmpeg's own message would quote the password.
                    message = "Cannot push to %s: %s. Trying again."
                    logging.getLogger(__name__).warning(message, self._name, error.strerror)
            finally:
                self._broadcast.remove(viewer)
            self._closing.wait(next(waits))

    @property
    def _name(self) -> str:
        return redacted(self._address)

    def _chunks(self, viewer: Viewer) -> Iterator[Chunk]:
        while self._has_news.wait(_SILENCE) and not self._closing.is_set():
            self._has_news.clear()
            yield from iter(viewer.take, None)

    def _push(self, chunks: Iterator[Chunk]) -> None:
        """One session, which lasts until the camera goes or changes its size."""
        if not (first := next(chunks, None)):
            return
        container = av.open(self._address, "w", "rtsp", container_options=_OPTIONS)
        try:
            width, height = first.size
            stream = container.add_mux_stream("h264", RATE, width=width, height=height)
            stream.time_base = _TICK
            for chunk in chain([first], chunks):
                if chunk.header is not first.header:
                    break
                packet = av.Packet(chunk.h264)
                packet.pts = packet.dts = round((chunk.time - first.time) / _TICK)
                packet.stream, packet.time_base, packet.is_keyframe = stream, _TICK, chunk.is_key
                container.mux(packet)
                if self._is_failing:
                    logging.getLogger(__name__).info("Pushing to %s again.", self._name)
                    self._is_failing = False
        finally:
            with suppress(av.FFmpegError):  # a server that has gone takes no farewell
                container.close()
