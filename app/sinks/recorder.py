"""Annotated H.264 video with the source's own timing, drawn and encoded beside the pipeline."""

from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import OutputContainer
from av.video.stream import VideoStream

from ..pipeline.result import Result
from ..render.canvas import Canvas
from ..render.style import Look
from .background import Background

_TICKS = 120_000  # a second; whole for frames of 24, 25, 30 and 60 fps and their 1001 variants
_BT709, _LIMITED_RANGE = 1, 1  # in FFmpeg's numbering
_BACKLOG = 8


class Recorder(Background):
    def __init__(self, path: Path, rate: float, look: Look | None = None) -> None:
        self._path, self._rate, self._canvas = path, rate, Canvas(look)
        super().__init__(path, self._record, _BACKLOG)

    def close(self) -> None:
        with closing(self._canvas):
            super().close()

    def _record(self, results: Iterator[Result]) -> None:
        if not (first := next(results, None)):
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Given a name, PyAV would hold the GIL while it waits for the disk to open or close it.
        with (
            self._path.open("wb", buffering=0) as file,
            closing(_Encoder(file, first, self._rate)) as encoder,
        ):
            encoder.add(first, self._canvas)
            del first  # whose pixels would be held to the end
            for result in results:
                encoder.add(result, self._canvas)


class _Encoder:
    def __init__(self, file: BinaryIO, first: Result, rate: float) -> None:
        # Written in fragments, which play even after a crash, and made a plain MP4 at the end.
        fragments = {"movflags": "hybrid_fragmented", "frag_duration": "1000000"}
        clusters = {"cluster_time_limit": "1000"}
        is_matroska = file.name.lower().endswith(".mkv")
        layout = {"flush_packets": "1", **(clusters if is_matroska else fragments)}
        self._container: OutputContainer = av.open(file, "w", container_options=layout)
        # With no frames held back, closing is quick.
        options = {"preset": "veryfast", "tune": "zerolatency", "crf": "20"}
        nominal = Fraction(rate).limit_denominator(1001)
        self._stream: VideoStream = self._container.add_stream("libx264", nominal, options)
        self._stream.time_base = Fraction(1, _TICKS)
        codec = self._stream.codec_context
        width, height = first.frame.shown_size
        self._size = codec.width, codec.height = width + width % 2, height + height % 2
        codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, _TICKS)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _LIMITED_RANGE
        self._period = round(_TICKS / rate)
        self._shot: tuple[str, int] | None = None
        self._offset, self._last = 0, -self._period

    def add(self, result: Result, canvas: Canvas) -> None:
        ticks = round(result.time * _TICKS)
        shot = result.source, 0 if result.frame.is_live else result.frame.shot
        if shot != self._shot or ticks + self._offset <= self._last:
            # After a seek or a change of source, it goes on from where it is. An outage takes time.
            self._shot, self._offset = shot, self._last + self._period - ticks
        pixels = np.ascontiguousarray(canvas.paint(result, self._size))
        frame = av.VideoFrame.from_numpy_buffer(pixels, "rgba").reformat(
            format="yuv420p", dst_colorspace="ITU709", dst_color_range=_LIMITED_RANGE
        )
        self._last = ticks + self._offset
        frame.pts, frame.time_base = self._last, Fraction(1, _TICKS)
        self._write(frame)

    def _write(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._period  # or players would cut the last frame
            self._container.mux(packet)

    def close(self) -> None:
        with self._container:
            self._write(None)
