"""Live H.264, a frame at a time: as fragmented MP4 for a browser, and bare for RTSP."""

import io
from fractions import Fraction
from typing import NamedTuple

import av

from ..core.geometry import Size
from .encoder import Encoder, Picture

RATE = 30
_MUXER = {"movflags": "empty_moov+default_base_moof+frag_every_frame", "flush_packets": "1"}
_BITS_A_PIXEL = 3  # in a second, at most: 6 Mbit/s for 1080p
_PIXELS_A_THREAD = 960 * 540  # a hundred small pictures must not each have a thread for each core


class Chunk(NamedTuple):
    """One encoded frame."""

    header: bytes  # the MP4's start, which is one object for all chunks that can follow each other
    fragment: bytes
    h264: bytes  # in Annex B. A key frame's begins with the parameter sets
    time: Fraction
    is_key: bool
    size: Size


class _Pipe:
    """A file that cannot seek, and is read as it is written."""

    def __init__(self) -> None:
        self._buffer = io.BytesIO()

    def write(self, content: bytes) -> int:
        return self._buffer.write(content)

    def take(self) -> bytes:
        content, self._buffer = self._buffer.getvalue(), io.BytesIO()
        return content


class LiveEncoder:
    """Encodes pictures of the size of the `first`, which is yet to be added."""

    def __init__(self, first: Picture) -> None:
        self.size, self._pipe = first.size, _Pipe()
        self._container = av.open(self._pipe, "w", "mp4", container_options=_MUXER)
        pixels = first.size[0] * first.size[1]
        bits = str(max(_BITS_A_PIXEL * pixels, 500_000))
        options = {"crf": "23", "maxrate": bits, "bufsize": bits, "g": str(2 * RATE)}
        options |= {"forced-idr": "1", "threads": str(-(-pixels // _PIXELS_A_THREAD))}
        self._encoder = Encoder(self._container, first, RATE, **options)
        self._last: Chunk | None = None

    def encode(self, picture: Picture, as_key: bool) -> Chunk | None:
        """The frame before this one, which the muxer holds until it knows how long that lasts."""
        [packet] = self._encoder.encode(picture, as_key)
        assert packet.pts is not None and packet.time_base
        h264 = (self._encoder.parameter_sets if packet.is_keyframe else b"") + bytes(packet)
        chunk = Chunk(b"", b"", h264, packet.pts * packet.time_base, packet.is_keyframe, self.size)
        self._container.mux(packet)
        last, written = self._last, self._pipe.take()
        self._last = chunk._replace(header=last.header if last else written)
        return last and last._replace(fragment=written)

    def close(self) -> None:
        self._container.close()
