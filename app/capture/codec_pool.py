"""NVDEC's decoders, handed from one file to the next.

PyAV holds Python's lock while it frees one, for some 50 ms in which no other file moves.
"""

import threading
from collections.abc import Hashable

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from .decoding import without_pixels

_MOST_IDLE = 24


def kind_of(stream: VideoStream, first: av.VideoFrame) -> Hashable:
    """All that a decoder keeps from the container it was made for, and stamps on every picture."""
    codec, frame = stream.codec_context, without_pixels(first, "", "The video")
    looks = frame.stored_size, frame.colour, frame.rotation, frame.flipped
    return codec.name, codec.extradata, codec.color_trc, *looks


class CodecPool:
    """The idle decoders, for any thread. Beyond a limit, the oldest are freed."""

    def __init__(self) -> None:
        self._idle, self._lock = list[tuple[Hashable, VideoCodecContext]](), threading.Lock()

    def put(self, kind: Hashable, codec: VideoCodecContext) -> None:
        codec.flush_buffers()
        with self._lock:
            self._idle = [(kind, codec), *self._idle[: _MOST_IDLE - 1]]

    def take(self, kind: Hashable) -> VideoCodecContext | None:
        with self._lock:
            index = next((n for n, (own, _) in enumerate(self._idle) if own == kind), None)
            return None if index is None else self._idle.pop(index)[1]
