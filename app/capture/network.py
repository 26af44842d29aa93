"""RTSP and HTTP. FFmpeg's errors quote the password, so only their causes are passed on."""

import math
import time
from collections.abc import Generator
from dataclasses import replace
from functools import partial

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from ..errors import ViewfinderError
from ..frame import Frame
from ..passwords import redacted
from .decoding import SOFTWARE, Decoder, coding_of, live_frames, video_of
from .live import CONNECT_SECONDS, SILENCE_SECONDS, LiveSource
from .source import Source
from .video import Video

SCHEMES = "rtsp", "rtsps", "http", "https"
_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,udp,rtp,srtp,crypto",  # and no local file
    "max_delay": "100000",
    "analyzeduration": "1",  # microseconds; 0 means five seconds
    "fpsprobesize": "0",
}
_RTSP_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # a lost datagram would smear the picture
    "allowed_media_types": "video",
}
_REMEDIES = {
    av.error.HTTPUnauthorizedError: "Check the password. Write / # ? in it as %2F %23 %3F.",
    av.error.HTTPNotFoundError: "Check the path after the host's name.",
    av.error.InvalidDataError: "Give the address of the stream itself, not of a web page.",
}


def open_url(address: str) -> Source:
    """A file on a web server is still a file: it has a length, and loses no frame."""
    scheme, _, rest = address.partition("://")
    address = f"{scheme.lower()}://{rest}"
    container, stream = _open(address)
    # A live playlist has a length in bytes too, and some cameras make one up.
    size = 0 if container.format.name in ("hls", "dash", "mpjpeg") else container.size or 0
    if address.startswith("http") and (container.duration or size > 0):
        container.close()
        return Video(redacted(address), partial(_open, address))
    return NetworkStream(address, container, stream)


def _open(address: str, decoder: Decoder = SOFTWARE) -> tuple[InputContainer, VideoStream]:
    timeouts = CONNECT_SECONDS, SILENCE_SECONDS
    options = _OPTIONS | _RTSP_OPTIONS if address.startswith("rtsp") else _OPTIONS
    try:
        container = decoder.open(address, container_options=options, timeout=timeouts)
    except av.FFmpegError as error:
        failure = _failure(address, error)
    else:
        return container, video_of(container, redacted(address))
    raise failure  # out here it carries no trace of FFmpeg's error


def _failure(address: str, error: av.FFmpegError) -> ViewfinderError:
    cause = "it does not answer" if isinstance(error, av.ExitError) else error.strerror
    remedy = _REMEDIES.get(type(error), "Check the address, and that the camera is switched on.")
    return ViewfinderError(f"Cannot read {redacted(address)}: {cause}. {remedy}")


class NetworkStream(LiveSource):
    def __init__(self, address: str, container: InputContainer, stream: VideoStream) -> None:
        self._address, self._decoder = address, SOFTWARE
        self._opened_already: tuple[InputContainer, VideoStream] | None = container, stream
        super().__init__(redacted(address))
        self.coding = coding_of(stream)  # which the first frame has told

    def decode_with(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.seek(0)

    def connect(self) -> Generator[Frame, None, None]:
        # Raised out here, where its traceback keeps no decoder alive.
        raise (yield from self._until_lost())

    def _until_lost(self) -> Generator[Frame, None, ViewfinderError]:
        container, stream = self._opened_already or _open(self._address, self._decoder)
        self._opened_already = None
        with container:
            has_stamps = container.format.name not in ("mpjpeg", "mjpeg", "jpeg_pipe", "h264")
            self.mode, deadline = stream.codec_context.name.upper(), math.inf
            try:
                for frame in live_frames(container, stream, self.name, self._decoder):
                    if time.monotonic() > deadline:  # a timeout shakes the parser's last frame out
                        return ViewfinderError(f"{self.name} does not answer. Check the camera.")
                    yield frame if has_stamps else replace(frame, time=math.nan)
                    deadline = time.monotonic() + SILENCE_SECONDS
            except av.FFmpegError as error:
                return _failure(self._address, error)
        # A server that stops looks like the end of a file.
        return ViewfinderError(f"{self.name} has stopped sending. Check the camera.")
