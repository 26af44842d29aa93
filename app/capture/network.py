"""RTSP, HTTP and HLS sources.

FFmpeg's errors quote the password, so only their causes are passed on.
"""

import math
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from ..core.errors import ViewfinderError
from ..core.frame import Frame
from ..core.passwords import redacted
from . import hls, tls
from .correction import NeedsCpu
from .decoding import SOFTWARE, Decoder, LiveDecoder, Opener, coding_of, video_of
from .live import LONGEST_SILENCE, UNTRIED_SILENCE, LiveSource, Watchdog
from .packets import PacketQueue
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
# Should it be a playlist after all, FFmpeg refuses it before it fetches a segment.
_HTTP_OPTIONS = {"allowed_extensions": "none", "allowed_segment_extensions": "none"}
_HLS_OPTIONS = {"http_persistent": "0", "http_multiple": "0"}  # which need FFmpeg's own HTTP
_NO_TIMESTAMPS = "mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"  # FFmpeg assumes 25 fps
_REMEDIES = {
    av.error.HTTPUnauthorizedError: (
        "Check the password. If you typed it into the address, write / # ? as %2F %23 %3F."
    ),
    av.error.HTTPNotFoundError: "Check the path after the host's name.",
    av.error.InvalidDataError: "Give the address of the stream itself, not of a web page.",
}
_POLL_SECONDS = 0.1


def open_url(address: str, insecure: bool = False) -> Source:
    """Open a URL as a live stream, or as a video if it is a file on a web server.

    Such a file has a length and drops no frames, like one on disk.
    """
    scheme, _, rest = address.partition("://")
    address = f"{scheme.lower()}://{rest}"
    open_anew = partial(_open, address, insecure)
    container, stream = open_anew(SOFTWARE)
    # A live playlist has a length in bytes too, and some cameras make one up.
    size = 0 if container.format.name in ("hls", "dash", "mpjpeg") else container.size or 0
    if address.startswith("http") and (container.duration or size > 0):
        container.close()
        return Video(redacted(address), open_anew)
    return NetworkStream(redacted(address), open_anew, container, stream)


def _open(address: str, insecure: bool, decoder: Decoder) -> tuple[InputContainer, VideoStream]:
    try:
        container = _connect(address, insecure, decoder)
    except av.FFmpegError as error:
        problem = _problem(error)
        may_be_certificate = isinstance(error, av.error.OSError) and not insecure
    else:
        return container, video_of(container, redacted(address))
    if may_be_certificate:
        problem = tls.certificate_problem(address) or problem
    # Raised out here, it carries no trace of FFmpeg's error.
    raise ViewfinderError(f"Cannot read {redacted(address)}: {problem}")


def _connect(address: str, insecure: bool, decoder: Decoder) -> InputContainer:
    options = _OPTIONS | tls.ffmpeg_options(insecure)
    # Opening may wait for several frames. FFmpeg itself gives a dead host five seconds.
    timeouts = UNTRIED_SILENCE, LONGEST_SILENCE
    if address.startswith("rtsp"):
        return decoder.open(address, container_options=options | _RTSP_OPTIONS, timeout=timeouts)
    if not address.partition("?")[0].lower().endswith(".m3u8"):
        with suppress(av.error.InvalidDataError):
            return decoder.open(
                address, container_options=options | _HTTP_OPTIONS, timeout=timeouts
            )
    fetcher, options = hls.Fetcher(address, insecure), _OPTIONS | _HLS_OPTIONS
    timeouts = LONGEST_SILENCE, LONGEST_SILENCE  # opening fetches whole segments
    return decoder.open(
        address, format="hls", io_open=fetcher, container_options=options, timeout=timeouts
    )


def _problem(error: av.FFmpegError) -> str:
    cause = "it does not answer" if isinstance(error, av.ExitError) else error.strerror
    remedy = _REMEDIES.get(type(error), "Check the address, and that the camera is switched on.")
    return f"{cause}. {remedy}"


class NetworkStream(LiveSource):
    def __init__(
        self, name: str, open_anew: Opener, container: InputContainer, stream: VideoStream
    ) -> None:
        self._open, self._decoder = open_anew, SOFTWARE
        self._opened_already: tuple[InputContainer, VideoStream] | None = container, stream
        super().__init__(name)

    def decode_with(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.seek(0)

    def connect(self) -> Generator[Frame, None, None]:
        # Raised out here, where its traceback keeps no decoder alive.
        try:
            failure = yield from self._until_lost()
        except NeedsCpu:
            self._decoder = self._decoder.give_up(self.name)
            failure = yield from self._until_lost()
        if failure:
            raise failure

    def _until_lost(self) -> Generator[Frame, None, ViewfinderError | None]:
        container, stream = self._opened_already or self._open(self._decoder)
        self._opened_already, self.mode = None, stream.codec_context.name.upper()
        is_hls = container.format.name == "hls"
        has_stamps = container.format.name not in _NO_TIMESTAMPS
        if is_hls and container.duration:  # its playlist has ended, and would be played again
            container.close()
            return None
        decoding, watchdog = LiveDecoder(stream, self.name, self._decoder), Watchdog(is_hls)
        with closing(PacketQueue(container, stream, paced=is_hls)) as packets:
            while not self.stopping.is_set():
                if arrival := packets.take(_POLL_SECONDS):
                    watchdog.feed()
                    for frame in decoding.frames(arrival.packet, arrival.due, packets.skipped):
                        self.coding = self.coding or coding_of(stream)  # known once it has decoded
                        yield frame if has_stamps else replace(frame, time=math.nan)
                elif packets.has_ended and packets.is_empty:
                    return self._end(packets.error, is_hls)
                elif watchdog.has_expired and packets.is_empty:
                    return ViewfinderError(f"{self.name} does not answer. Check the camera.")
        return None

    def _end(self, error: Exception | None, is_hls: bool) -> ViewfinderError | None:
        if isinstance(error, av.FFmpegError):
            return ViewfinderError(f"Cannot read {self.name}: {_problem(error)}")
        if isinstance(error, ViewfinderError):
            return error
        if error:
            raise error
        if is_hls:  # a playlist says when it is over
            with suppress(ViewfinderError), self._open(SOFTWARE)[0] as container:
                if container.duration:
                    return None
        # A server that stops looks like the end of a file.
        return ViewfinderError(f"{self.name} has stopped sending. Check the camera.")
