"""FFmpeg's files and frames as ours, with no pixel copied where a layout is one of ours."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from ..errors import ViewfinderError
from ..frame import LAYOUTS, RGB_LAYOUTS, Bytes, Colour, Frame, check_size, plane_shapes

# By FFmpeg's AVColorSpace and AVColorRange. Untagged video is BT.601, as FFmpeg and OpenCV take it.
_MATRICES = {1: "bt709", 9: "bt2020", 10: "bt2020"}
_LIMITED_RANGE, _FULL_RANGE = 1, 2
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as terminal art
_PYAV = int(av.__version__.partition(".")[0])
# Older ones fail on a tag that is not UTF-8 unless told this. Newer ones refuse the argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV < 19 else {}


class Decoder:
    """FFmpeg's own, on the CPU."""

    name = "the CPU"
    threads = 0  # for a file; as many as there are cores

    def open(self, name: str, **options: Any) -> InputContainer:
        container: InputContainer = av.open(name, "r", **options, **ANY_TAGS)
        return container

    def frame(self, decoded: av.VideoFrame, source: str) -> Frame:
        return to_frame(decoded, source)


class FlatOut(Decoder):
    """For a file that has the cores to itself. Its threads mostly wait for each other's frames."""

    threads = min(2 * len(os.sched_getaffinity(0)), 32)


SOFTWARE, FLAT_OUT = Decoder(), FlatOut()


def open_file(path: Path, decoder: Decoder = SOFTWARE) -> tuple[InputContainer, VideoStream]:
    """The name is never taken for a protocol, and a playlist reaches no network."""
    options = {"protocol_whitelist": "file"}
    try:
        container = decoder.open(f"file:{path}", container_options=options)
    except av.FFmpegError as error:
        raise unreadable(path, str(error.strerror)) from None
    stream = video_of(container, str(path))
    stream.codec_context.thread_type = "AUTO"  # by frames, which holds some back: not for live use
    stream.codec_context.thread_count = decoder.threads
    return container, stream


def video_of(container: InputContainer, name: str) -> VideoStream:
    """The container is closed if it has none that will do."""
    stream = container.streams.best("video")
    try:
        if not isinstance(stream, VideoStream) or container.format.name in _TEXT_FORMATS:
            raise unreadable(name, "it holds no picture")
        if stream.codec_context is None:
            raise unreadable(name, "FFmpeg has no decoder for it")
        if stream.codec_context.width:
            check_size(name, stream.codec_context.width, stream.codec_context.height)
    except ViewfinderError:
        container.close()
        raise
    return stream


def live_frames(
    container: InputContainer, stream: VideoStream, name: str, decoder: Decoder = SOFTWARE
) -> Iterator[Frame]:
    """With the stream's own stamps, or NaN."""
    tick = stream.time_base or 0
    for packet in container.demux(stream):
        arrival, decoded = time.perf_counter(), []
        with suppress(av.FFmpegError):  # as until the first key frame
            decoded = stream.decode(packet)
        for picture in decoded:
            stamp = math.nan if picture.pts is None else float(picture.pts * tick)
            frame, spent = decoder.frame(picture, name), time.perf_counter() - arrival
            yield replace(frame, time=stamp, arrival=arrival, read_seconds=spent)


def unreadable(path: Path | str, cause: str) -> ViewfinderError:
    remedy = "Check that it opens in a media player."
    if str(path).startswith(("http://", "https://")):
        remedy = "If it is a file, download it: its server may not let us seek."
    return ViewfinderError(f"Cannot read {path}: {cause}. {remedy}")


def coding_of(stream: VideoStream) -> tuple[str, str | None]:
    codec = stream.codec_context  # whose `pix_fmt` crashes PyAV 17 if it is unknown
    return codec.name, codec.format.name if codec.format else None


def without_pixels(decoded: av.VideoFrame, layout: str, source: str) -> Frame:
    size = decoded.width, decoded.height
    check_size(source, *size)
    rotation = round(-decoded.rotation / 90) % 4 * 90  # FFmpeg's angle is anticlockwise
    full_range = decoded.color_range == _FULL_RANGE or decoded.format.name.startswith("yuvj")
    colour = Colour(_MATRICES.get(decoded.colorspace, "bt601"), full_range)
    return Frame((), layout, size, colour, rotation, source)


def to_frame(decoded: av.VideoFrame, source: str = "The camera") -> Frame:
    frame = without_pixels(decoded, decoded.format.name.replace("yuvj", "yuv"), source)
    layout, size, colour = frame.layout, frame.stored_size, frame.colour
    if layout not in LAYOUTS or decoded.planes[0].line_size < 0:
        is_grey = len(decoded.format.components) == 1 and not decoded.format.has_palette
        layout = "gray" if is_grey else "rgb24"  # FFmpeg does not widen the range of grey
        decoded = decoded.reformat(format=layout)
    planes = tuple(map(_view, decoded.planes, plane_shapes(layout, size)))
    if layout in RGB_LAYOUTS.values():
        colour = Colour(full_range=layout != "gray" or decoded.color_range != _LIMITED_RANGE)
    return Frame(planes, layout, size, colour, frame.rotation, source)


def _view(plane: Any, shape: tuple[int, int]) -> Bytes:
    rows, width = shape
    return np.frombuffer(plane, np.uint8, rows * plane.line_size).reshape(rows, -1)[:, :width]
