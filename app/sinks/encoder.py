"""Encoding drawn pictures as H.264 with the source's own timing, for a file or a stream."""

import os
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from ..core.frame import Bytes
from ..core.geometry import Size
from ..core.scene import Scene
from ..render.canvas import Canvas

# With no B-frames and no lookahead, only its threads hold frames back.
OPTIONS = {"preset": "veryfast", "tune": "zerolatency", "crf": "20"}
_MOST_THREADS = 16  # each holds a frame, which a killed run loses
_TICKS = 120_000  # per second; exact for 24, 25, 30 and 60 fps and their 1001 variants
_BT709, _LIMITED_RANGE = 1, 1  # in FFmpeg's numbering


class Picture(NamedTuple):
    """A scene that is being drawn for an encoder."""

    nv12: Callable[[], Bytes]  # waits for it
    size: Size
    time: float
    shot: tuple[str, int]  # within which its time runs on
    is_live: bool

    @classmethod
    def begin(cls, scene: Scene, size: Size, canvas: Canvas) -> "Picture":
        frame = scene.frame
        shot = frame.source, 0 if frame.is_live else frame.shot  # an outage takes its time
        return cls(canvas.begin_nv12(scene, size), size, frame.time, shot, frame.is_live)


def even(size: Size) -> Size:
    return size[0] + size[0] % 2, size[1] + size[1] % 2


class Encoder:
    """A container's video stream. It takes its size from the `first` picture, yet to be added."""

    def __init__(
        self, container: OutputContainer, first: Picture, rate: float, **options: str
    ) -> None:
        nominal = Fraction(rate).limit_denominator(1001)
        self._stream: VideoStream = container.add_stream("libx264", nominal, OPTIONS | options)
        self._stream.time_base = Fraction(1, _TICKS)
        codec = self._stream.codec_context
        codec.width, codec.height = first.size
        codec.pix_fmt, codec.time_base = "nv12", Fraction(1, _TICKS)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _LIMITED_RANGE
        if not first.is_live:  # whose threads share each frame, which is slower but adds no delay
            codec.thread_type = "FRAME"
            codec.thread_count = min(len(os.sched_getaffinity(0)) * 3 // 2, _MOST_THREADS)
        self._period = max(round(_TICKS / rate), 1)
        self._shot: tuple[str, int] | None = None
        self._offset, self._last = 0, -self._period

    @property
    def parameter_sets(self) -> bytes:
        """What a decoder needs before a key frame, where the container keeps it apart."""
        return self._stream.codec_context.extradata or b""

    def encode(self, picture: Picture, as_key: bool = False) -> "list[av.Packet[VideoStream]]":
        """The packets that are ready once this picture is added."""
        ticks = round(picture.time * _TICKS)
        if picture.shot != self._shot or ticks + self._offset <= self._last:
            # After a seek or a change of source, it goes on from where it is.
            self._shot, self._offset = picture.shot, self._last + self._period - ticks
        self._last = ticks + self._offset
        frame = av.VideoFrame.from_numpy_buffer(picture.nv12(), "nv12")
        frame.pts, frame.time_base = self._last, Fraction(1, _TICKS)
        if as_key:
            frame.pict_type = PictureType.I
        return self._packets(frame)

    def flush(self) -> "list[av.Packet[VideoStream]]":
        return self._packets(None)

    def _packets(self, frame: av.VideoFrame | None) -> "list[av.Packet[VideoStream]]":
        packets = self._stream.encode(frame)
        for packet in packets:
            packet.duration = self._period  # or players would cut the last frame
        return packets
