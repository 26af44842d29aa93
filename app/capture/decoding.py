"""FFmpeg's files and frames as ours, with no pixel copied where a layout is one of ours."""

import math
import os
import struct
import time
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import SideDataContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from ..core.errors import ViewfinderError
from ..core.frame import LAYOUTS, RGB_LAYOUTS, Bytes, Colour, Frame, check_size, plane_shapes
from .correction import Corrector, luma_bands
from .filter_chain import FilterChain

# By FFmpeg's AVColorSpace and AVColorRange. Untagged video is BT.601, as FFmpeg and OpenCV take it.
_MATRICES = {1: "bt709", 9: "bt2020", 10: "bt2020"}
_LIMITED_RANGE, _FULL_RANGE = 1, 2
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as terminal art
HEIF_BRANDS = "heic", "heix", "heim", "heis", "mif1", "avif"  # of a still picture, often in tiles
# PyAV frees the name of a PNG's colour profile twice once any side data has been looked at.
_WITH_NAMED_PROFILES = "png", "apng"
_DROP_PROFILE = "sidedata", "mode=delete:type=ICC_PROFILE"
_PYAV = int(av.__version__.partition(".")[0])
# Older ones fail on a tag that is not UTF-8 unless told this. Newer ones refuse the argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV < 19 else {}
# An address does not tell its format or where it redirects, so we pass options that may not apply.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


class Decoder:
    """FFmpeg's own, on the CPU."""

    name = "the CPU"
    threads = 0  # for a file; as many as there are cores
    is_pooled = False  # so it must `expect` a file before it decodes it

    def open(self, name: str | IO[bytes], **options: Any) -> InputContainer:
        container: InputContainer = av.open(name, "r", **options, **ANY_TAGS)
        return container

    def decode(
        self, stream: VideoStream, packet: "av.Packet[VideoStream]", source: str
    ) -> list[av.VideoFrame]:
        frames = stream.decode(packet)
        if stream.codec_context.name in _WITH_NAMED_PROFILES:
            return [one for frame in frames for one in FilterChain([_DROP_PROFILE]).filter(frame)]
        return frames

    def expect(self, stream: VideoStream, first: av.VideoFrame) -> None:
        """Learn what kind of file comes, from its first picture as the CPU decodes it."""

    def release(self) -> None:
        """The file that it has decoded is being closed, and was sound."""

    def give_up(self, source: str) -> "Decoder":
        """The decoder to go on with after `NeedsCpu`."""
        return SOFTWARE

    def luma_bands(self, decoded: av.VideoFrame, step: int) -> NDArray[np.integer] | None:
        return luma_bands(decoded, step)

    def frame(self, decoded: av.VideoFrame, source: str) -> Frame:
        return to_frame(decoded, source)


class OfflineDecoder(Decoder):
    """For a file that has the cores to itself. Its threads mostly wait for each other's frames."""

    threads = min(2 * len(os.sched_getaffinity(0)), 32)


SOFTWARE, OFFLINE = Decoder(), OfflineDecoder()
Opener = Callable[[Decoder], tuple[InputContainer, VideoStream]]


def open_file(path: Path, decoder: Decoder = SOFTWARE) -> tuple[InputContainer, VideoStream]:
    """The name is never taken for a protocol, and a playlist reaches no network."""
    with path.open("rb") as file:
        if file.read(16).startswith((BOM_UTF8 + b"#EXTM3U", BOM_UTF8 + b"ffconcat")):
            raise ViewfinderError(
                f"{path} starts with a byte order mark, which a playlist may not have. "
                "Save it as UTF-8 without one."
            )
    return _open_for_every_frame(str(path), f"file:{path}", "file", decoder)


def open_pipe(name: str, pipe: IO[bytes]) -> tuple[InputContainer, VideoStream]:
    """A playlist that comes this way reaches no file either."""
    return _open_for_every_frame(name, pipe, "none", SOFTWARE)


def _open_for_every_frame(
    name: str, file: str | IO[bytes], protocols: str, decoder: Decoder
) -> tuple[InputContainer, VideoStream]:
    try:
        container = decoder.open(file, container_options={"protocol_whitelist": protocols})
    except av.FFmpegError as error:
        raise unreadable(name, str(error.strerror)) from None
    stream = video_of(container, name)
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
        if container.metadata.get("major_brand") in HEIF_BRANDS and len(container.streams) > 1:
            raise ViewfinderError(f"{name} is a HEIC or AVIF picture in parts. Save it as a file.")
        if stream.codec_context.width:
            check_size(name, stream.codec_context.width, stream.codec_context.height)
    except ViewfinderError:
        container.close()
        raise
    if stream.codec_context.name == "mjpeg":  # or half a frame is shown over the rest of the last
        stream.codec_context.options["err_detect"] = "explode"
    return stream


class LiveDecoder:
    """Makes frames of one connection's packets. Those that are lost leave gaps in the numbers."""

    def __init__(self, stream: VideoStream, name: str, decoder: Decoder = SOFTWARE) -> None:
        self._stream, self._name, self._decoder = stream, name, decoder
        self._tick = float(stream.time_base or 0)
        self._number = self._skipped = 0
        self._corrector = Corrector(name, decoder.luma_bands)

    def frames(
        self, packet: "av.Packet[VideoStream]", arrival: float, skipped: int = 0
    ) -> Iterator[Frame]:
        """With the stream's own stamps, or NaN. `skipped` counts all packets left out so far."""
        start = time.perf_counter()
        if skipped != self._skipped:  # what the decoder holds back is older still
            self._number, self._skipped = self._number + skipped - self._skipped, skipped
            self._stream.codec_context.flush_buffers()
            self._corrector.flush()
        try:
            decoded = self._decoder.decode(self._stream, packet, self._name)
        except av.FFmpegError:  # as until the first key frame, and for half a JPEG
            self._number += 1
            return
        pictures = [picture for one in decoded for picture in self._corrector.correct(one)]
        if not packet.size:  # the end
            pictures += self._corrector.flush()
        for picture in pictures:
            self._number += 1
            frame = self._decoder.frame(picture, self._name)
            frame.number, frame.arrival = self._number, arrival
            frame.time = math.nan if picture.pts is None else picture.pts * self._tick
            frame.read_seconds = time.perf_counter() - start
            yield frame


def unreadable(path: Path | str, cause: str) -> ViewfinderError:
    remedy = "Check that it opens in a media player."
    if str(path).startswith(("http://", "https://")):
        remedy = "If it is a file, download it: its server may not let us seek."
    if path == "-":
        remedy = "A pipe cannot seek, so send a format such as Matroska: ffmpeg ... -f matroska -"
    return ViewfinderError(f"Cannot read {path}: {cause}. {remedy}")


def coding_of(stream: VideoStream) -> tuple[str, str | None]:
    codec = stream.codec_context  # whose `pix_fmt` crashes PyAV 17 if it is unknown
    return codec.name, codec.format.name if codec.format else None


def without_pixels(decoded: av.VideoFrame, layout: str, source: str) -> Frame:
    size = decoded.width, decoded.height
    check_size(source, *size)
    rotation, flipped = _orientation(decoded)
    full_range = decoded.color_range == _FULL_RANGE or decoded.format.name.startswith("yuvj")
    colour = Colour(_MATRICES.get(decoded.colorspace, "bt601"), full_range)
    return Frame((), layout, size, colour, rotation, source, flipped=flipped)


def _orientation(decoded: av.VideoFrame) -> tuple[int, bool]:
    """`Frame.rotation` and `Frame.flipped`, from the display matrix."""
    # The frame's own `side_data` would tie it into a cycle, and leave it to the garbage collector.
    matrix = SideDataContainer(decoded).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return 0, False
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))  # x' = a x + c y, y' = b x + d y
    flipped = a * d < b * c
    return round(math.degrees(math.atan2(b, -a if flipped else a)) / 90) % 4 * 90, flipped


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
    return Frame(planes, layout, size, colour, frame.rotation, source, flipped=frame.flipped)


def _view(plane: Any, shape: tuple[int, int]) -> Bytes:
    rows, width = shape
    return np.frombuffer(plane, np.uint8, rows * plane.line_size).reshape(rows, -1)[:, :width]
