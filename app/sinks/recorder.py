"""Annotated H.264 video with the source's own timing, drawn and encoded beside the pipeline."""

from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.video.stream import VideoStream

from ..core.errors import ViewfinderError
from ..core.files import counted
from ..pipeline.result import Result
from ..render.canvas import Canvas
from ..render.style import Style
from .background import Background
from .output import DeferredFile, Output

_TICKS = 120_000  # per second; exact for 24, 25, 30 and 60 fps and their 1001 variants
_BT709, _LIMITED_RANGE = 1, 1  # in FFmpeg's numbering
_BACKLOG = 8
# Each frame is a fragment or a cluster, so a crash loses only the last. Closing makes a plain MP4.
_FRAGMENTS = {"movflags": "hybrid_fragmented+frag_every_frame"}
_CLUSTERS = {"cluster_size_limit": "0"}


class Recorder(Background):
    def __init__(self, output: Output, rate: float, style: Style | None = None) -> None:
        self._output, self._rate, self._canvas = output, rate, Canvas(style)
        super().__init__(output, self._record, _BACKLOG)

    def close(self) -> None:
        with closing(self._canvas):
            super().close()
        if self.lost:
            raise ViewfinderError(
                f"{self._output} is saved, but lacks {counted(self.lost, 'frame')}. Record to a "
                "faster disk, or lower the camera's size or rate."
            )

    def _record(self, results: Iterator[Result]) -> None:
        if not (first := next(results, None)):
            return
        is_matroska = self._output.path.suffix.lower() == ".mkv"
        muxer = "matroska" if is_matroska else self._output.path.suffix.lower()[1:]
        # Given a name, PyAV would hold the GIL while it waits for the disk to open or close it.
        with (
            closing(DeferredFile(self._output)) as file,
            closing(_Encoder(file, muxer, first, self._rate)) as encoder,
        ):
            encoder.add(first, self._canvas)
            del first  # whose pixels would be held to the end
            for result in results:
                encoder.add(result, self._canvas)


class _Encoder:
    def __init__(self, file: DeferredFile, muxer: str, first: Result, rate: float) -> None:
        self._file, self._packets = file, 0
        layout = {"flush_packets": "1", **(_CLUSTERS if muxer == "matroska" else _FRAGMENTS)}
        self._container: OutputContainer = av.open(file, "w", muxer, container_options=layout)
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
            self._packets += 1
            if self._packets > 1:  # the muxer writes a frame when it gets the next
                self._file.commit()

    def close(self) -> None:
        with self._container:
            self._write(None)
        self._file.commit()
