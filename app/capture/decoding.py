"""FFmpeg's files and frames as ours, with no pixel copied where a layout is one of ours."""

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
_FULL_RANGE = 2
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as terminal art
_PYAV = int(av.__version__.partition(".")[0])
# Older ones fail on a tag that is not UTF-8 unless told this. Newer ones refuse the argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV < 19 else {}


def open_file(path: Path) -> tuple[InputContainer, VideoStream]:
    """The name is never taken for a protocol, and a playlist reaches no network."""
    options = {"protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path}", container_options=options, **_ANY_TAGS)
    except av.FFmpegError as error:
        raise unreadable(path, str(error.strerror)) from None
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or container.format.name in _TEXT_FORMATS:
        container.close()
        raise unreadable(path, "it holds no picture")
    if stream.codec_context is None:
        container.close()
        raise unreadable(path, "FFmpeg has no decoder for it")
    if stream.codec_context.width:
        check_size(str(path), stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.thread_type = "AUTO"
    return container, stream


def unreadable(path: Path, cause: str) -> ViewfinderError:
    return ViewfinderError(f"Cannot read {path}: {cause}. Check that it opens in a media player.")


def to_frame(decoded: av.VideoFrame, source: str, number: int, time: float, shot: int) -> Frame:
    size = decoded.width, decoded.height
    check_size(source, *size)
    rotation = round(-decoded.rotation / 90) % 4 * 90  # FFmpeg's angle is anticlockwise
    layout = decoded.format.name.replace("yuvj", "yuv")
    full_range = decoded.color_range == _FULL_RANGE or layout != decoded.format.name
    colour = Colour(_MATRICES.get(decoded.colorspace, "bt601"), full_range)
    if layout not in LAYOUTS or decoded.planes[0].line_size < 0:
        layout = "rgb24"
        decoded = decoded.reformat(format=layout)
    planes = tuple(map(_view, decoded.planes, plane_shapes(layout, size)))
    colour = Colour() if layout in RGB_LAYOUTS.values() else colour
    return Frame(planes, layout, size, colour, rotation, source, number, time, shot=shot)


def _view(plane: Any, shape: tuple[int, int]) -> Bytes:
    rows, width = shape
    return np.frombuffer(plane, np.uint8, rows * plane.line_size).reshape(rows, -1)[:, :width]
