"""Annotated H.264 video with the source's own timing, drawn and encoded beside the pipeline."""

import logging
import queue
import threading
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.stream import VideoStream

from ..errors import naming
from ..pipeline.result import Result
from ..render.canvas import Canvas
from ..render.style import Look

_TICKS = 120_000  # a second; whole for frames of 24, 25, 30 and 60 fps and their 1001 variants
_BT709, _LIMITED_RANGE = 1, 1  # in FFmpeg's numbering
_BACKLOG = 3


class Recorder:
    def __init__(self, path: Path, rate: float, live: bool, look: Look | None = None) -> None:
        """A file waits for a slow encoder. A live source does not, and what it loses is counted."""
        self._path, self._rate, self._live = path, rate, live
        self._canvas = Canvas(look)
        self._waiting: queue.Queue[Result | None] = queue.Queue(_BACKLOG)
        self._lost = 0
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._record, name="recorder", daemon=True)
        self._thread.start()

    def __call__(self, result: Result) -> None:
        if self._error:
            raise self._error
        try:
            self._waiting.put(result, block=not self._live)
        except queue.Full:
            self._lost += 1

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._canvas.close()
        if self._error:
            raise self._error
        if self._lost:
            message = "%s lacks %d frames, because encoding was slower than the camera."
            logging.getLogger(__name__).warning(message, self._path, self._lost)

    def _record(self) -> None:
        results = iter(self._waiting.get, None)
        if (first := next(results, None)) is None:
            return
        try:
            with naming(self._path), closing(_Encoder(self._path, first, self._rate)) as encoder:
                encoder.add(first, self._canvas)
                for result in results:
                    encoder.add(result, self._canvas)
        except Exception as error:
            self._error = error
            for _ in results:  # so that nobody waits on a full queue
                pass


class _Encoder:
    def __init__(self, path: Path, first: Result, rate: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Written in fragments, which play even after a crash, and made a plain MP4 at the end.
        fragments = {"movflags": "hybrid_fragmented", "frag_duration": "1000000"}
        layout = {"flush_packets": "1", **({} if path.suffix.lower() == ".mkv" else fragments)}
        self._container: OutputContainer = av.open(f"file:{path}", "w", container_options=layout)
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
        self._shot: int | None = None
        self._offset, self._last = 0, -self._period

    def add(self, result: Result, canvas: Canvas) -> None:
        ticks = round(result.time * _TICKS)
        if result.frame.shot != self._shot or ticks + self._offset <= self._last:
            # After a seek, the recording goes on from where it is.
            self._shot, self._offset = result.frame.shot, self._last + self._period - ticks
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
