"""A V4L2 camera, in the mode that it is set to."""

import errno
import fcntl
import os
import struct
import time
from pathlib import Path

import av

from ..errors import ViewfinderError
from ..frame import Frame
from .decoding import to_frame
from .source import Source

# From linux/videodev2.h, for 64-bit kernels.
_VIDIOC_QUERYCAP, _VIDIOC_G_FMT = 0x80685600, 0xC0D05604
_CAPABILITY = struct.Struct("88xI12x")  # only device_caps, which describes this one node
_FORMAT = struct.Struct("I4x2I4s188x")  # type, width, height and pixel format
_VIDEO_CAPTURE = 1  # as a capability and as a type
_FFMPEG_NAMES = {
    b"MJPG": "mjpeg",
    b"JPEG": "mjpeg",
    b"H264": "h264",
    b"YUYV": "yuyv422",
    b"UYVY": "uyvy422",
    b"NV12": "nv12",
    b"YU12": "yuv420p",
    b"RGB3": "rgb24",
    b"BGR3": "bgr24",
    b"GREY": "gray",
}
_STALE_SECONDS = 0.5

_REMEDIES = {
    errno.ENOENT: "Plug it in, or name another camera, a video or demo.",
    errno.ENODEV: "Plug it in again.",
    errno.EACCES: "Join the video group (sudo usermod -aG video $USER) and log in again.",
    errno.EBUSY: "Close the program that is using it.",
}


def first_camera() -> Path | None:
    """The lowest-numbered node that gives pictures. Many give only metadata, or are codecs."""
    nodes = sorted(Path("/dev").glob("video[0-9]*"), key=lambda path: (len(path.name), path.name))
    return next(filter(_captures_video, nodes), None)


def _ask(node: Path, request: int, question: bytes) -> bytes:
    with os.fdopen(os.open(node, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as device:
        return fcntl.ioctl(device, request, question)


def _captures_video(node: Path) -> bool:
    try:
        [abilities] = _CAPABILITY.unpack(_ask(node, _VIDIOC_QUERYCAP, bytes(_CAPABILITY.size)))
    except OSError as error:
        return error.errno == errno.EACCES  # opening it will then give the remedy
    return bool(abilities & _VIDEO_CAPTURE)


def _present_mode(node: Path) -> dict[str, str]:
    """As FFmpeg's options. Left alone, it would trade MJPEG for a slow raw format."""
    answer = _ask(node, _VIDIOC_G_FMT, _FORMAT.pack(_VIDEO_CAPTURE, 0, 0, b""))
    _, width, height, code = _FORMAT.unpack(answer)
    layout = {"input_format": _FFMPEG_NAMES[code]} if code in _FFMPEG_NAMES else {}
    return {"video_size": f"{width}x{height}", **layout}


class Camera(Source):
    live = True

    def __init__(self, node: Path) -> None:
        self.name = str(node)
        self._open()
        self._number = 0
        self._first_time: float | None = None

    def _open(self) -> None:
        try:
            mode = _present_mode(Path(self.name))
            self._container = av.open(self.name, format="v4l2", container_options=mode)
        except (av.FFmpegError, OSError) as error:
            raise self._failure(error) from None
        self._stream = self._container.streams.video[0]
        self.rate = float(self._stream.average_rate or 30)
        self._opened = time.monotonic()

    def read(self) -> Frame:
        if not self._number and time.monotonic() - self._opened > _STALE_SECONDS:
            self.close()  # the driver's queue filled while a model was built, and is old
            self._open()
        while True:
            try:
                decoded = next(self._container.decode(self._stream))
            except (av.InvalidDataError, av.BlockingIOError):
                continue  # USB cameras tear a frame now and then
            except av.FFmpegError as error:
                raise self._failure(error) from None
            except StopIteration:
                raise ViewfinderError(
                    f"{self.name} stopped giving frames. Plug it in again."
                ) from None
            stamp = decoded.time or 0.0
            self._first_time = stamp if self._first_time is None else self._first_time
            frame = to_frame(decoded, self.name, self._number, stamp - self._first_time, 0)
            self._number += 1
            return frame.packed()  # raw frames lie in the driver's few buffers, which it needs back

    def close(self) -> None:
        self._container.close()

    def _failure(self, error: av.FFmpegError | OSError) -> ViewfinderError:
        remedy = _REMEDIES.get(error.errno or 0, "Check that it is a V4L2 camera.")
        return ViewfinderError(f"Cannot read the camera {self.name}: {error.strerror}. {remedy}")
