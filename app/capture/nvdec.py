"""Decoding on the GPU, into frames that stay there, and the choice between that and the CPU."""

import ctypes
import logging
import os
import queue
from collections.abc import Hashable
from typing import IO, Any

import av
import numpy as np
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream
from numpy.typing import NDArray

from ..core.errors import ViewfinderError
from ..core.frame import Frame
from ..runtime.contract import Gpu
from .codec_pool import CodecPool, kind_of
from .decoding import OFFLINE, Decoder, to_frame, without_pixels
from .source import Source

_LIBRARY = "libnvcuvid.so.1"  # without it FFmpeg would fall back to a single core
_CODECS, _FORMATS = ("h264", "hevc", "vp9"), ("yuv420p", "yuvj420p")
# FFmpeg would reset the primary context's flags, to ones that make every wait for the GPU slower.
_OUR_CONTEXT: dict[str, object] = {"primary_ctx": "0", "current_ctx": "1"}
_FEW_CORES = 4  # with more, the CPU decodes one file faster than NVDEC does


class _Permits:
    """A semaphore on a queue. That of `threading` is written in Python, and is slower for it."""

    def __init__(self, count: int) -> None:
        self._free = queue.SimpleQueue[None]()
        for _ in range(count):
            self._free.put(None)

    def __enter__(self) -> None:
        self._free.get()

    def __exit__(self, *exception: object) -> None:
        self._free.put(None)


# Threads that wait here do not compete for Python's lock. Without it, more cameras than can be
# decoded would starve the inference thread, and the total rate would collapse.
_DECODING = _Permits(16)


class Nvdec(Decoder):
    name = "NVDEC"
    threads = 1

    def __init__(self, gpu: Gpu, is_required: bool = False) -> None:
        """Unless it `is_required`, the CPU takes over when it cannot be opened."""
        self._gpu, self._warns, self._is_required = gpu, True, is_required
        self.has_failed = False

    def open(self, name: str | IO[bytes], **options: Any) -> InputContainer:
        if self.has_failed:
            return super().open(name, **options)
        hardware = HWAccel("cuda", str(self._gpu.index), options=_OUR_CONTEXT, is_hw_owned=True)
        try:
            with self._gpu.push_context():
                return super().open(name, hwaccel=hardware, **options)
        except (av.FFmpegError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or error
        container = super().open(name, **options)  # which raises if the source is at fault
        if self._is_required:
            container.close()
            raise ViewfinderError(f"NVDEC cannot be opened: {cause}. Leave --decoder out.")
        logging.getLogger(__name__).warning("NVDEC cannot be opened (%s); the CPU decodes.", cause)
        self.has_failed, self._warns = True, False
        return container

    def decode(
        self, stream: VideoStream, packet: "av.Packet[VideoStream]", source: str
    ) -> list[av.VideoFrame]:
        codec = self._codec_for(stream)
        with _DECODING:
            frames = codec.decode(packet)
        if self._warns and frames and frames[0].format.name != "cuda":
            logging.getLogger(__name__).warning("NVDEC refuses %s; the CPU decodes it.", source)
            self._warns = False
        return frames

    def give_up(self, source: str) -> Decoder:
        if self._warns:
            message = "%s is interlaced or in HDR, so the CPU decodes it."
            logging.getLogger(__name__).warning(message, source)
        self.has_failed = True
        return super().give_up(source)

    def luma_bands(self, decoded: av.VideoFrame, step: int) -> NDArray[np.integer] | None:
        if decoded.format.name != "cuda":
            return super().luma_bands(decoded, step)
        # PyAV would download the whole picture, and hold Python's lock meanwhile.
        return self.frame(decoded, "The video").bands(step, 3)

    def frame(self, decoded: av.VideoFrame, source: str) -> Frame:
        planes = [(plane.buffer_ptr, plane.line_size) for plane in decoded.planes]
        is_nv12 = len(planes) == 2 and planes[0][1] < 2 * decoded.width  # surely not of 10 bits
        if decoded.format.name == "cuda" and is_nv12:
            # FFmpeg has copied it off the decoder's own surfaces, so holding it stalls nothing.
            return self._gpu.borrow(without_pixels(decoded, "nv12", source), planes, decoded)
        return to_frame(decoded, source)

    def _codec_for(self, stream: VideoStream) -> VideoCodecContext:
        return stream.codec_context


class PooledNvdec(Nvdec):
    """For one of many files, read once through: a seek would flush the file's own decoder."""

    is_pooled = True

    def __init__(self, gpu: Gpu, is_required: bool, pool: CodecPool) -> None:
        super().__init__(gpu, is_required)
        self._pool = pool
        self._kind: Hashable = None
        self._codec: VideoCodecContext | None = None

    def expect(self, stream: VideoStream, first: av.VideoFrame) -> None:
        self._kind = kind_of(stream, first)

    def release(self) -> None:
        codec, self._codec = self._codec, None
        is_on_gpu = self._warns and not self.has_failed
        if codec and self._kind and is_on_gpu:
            self._pool.put(self._kind, codec)

    def _codec_for(self, stream: VideoStream) -> VideoCodecContext:
        if self._codec is None:
            self._codec = self._pool.take(self._kind) or stream.codec_context
        return self._codec


def choose_decoder(
    source: Source,
    gpu: Gpu | None,
    wanted: str,
    is_alone: bool = False,
    offline: bool = False,
    pool: CodecPool | None = None,
) -> bool:
    """Give the source its decoder, and say whether that is NVDEC.

    `wanted` is "cpu", "nvdec" or "auto". A lone source that keeps its own pace gains nothing by a
    faster decoder, and several are better off leaving the cores free. Files that follow one
    another may share a `pool`.
    """
    is_flat_out = is_alone and offline and not source.live
    pays = not is_alone or (is_flat_out and len(os.sched_getaffinity(0)) <= _FEW_CORES)
    if wanted == "nvdec" or (wanted == "auto" and pays):
        obstacle = _obstacle(source, gpu)
        if obstacle and wanted == "nvdec":
            raise ViewfinderError(f"NVDEC {obstacle}. Leave --decoder out.")
        if gpu and not obstacle:
            is_required = wanted == "nvdec"
            nvdec = PooledNvdec(gpu, is_required, pool) if pool else Nvdec(gpu, is_required)
            source.decode_with(nvdec)
            return not nvdec.has_failed
    if gpu and is_flat_out and source.files and source.coding:  # else the models need the cores
        source.decode_with(OFFLINE)
    return False


def _obstacle(source: Source, gpu: Gpu | None) -> str:
    if gpu is None:
        return "needs the TensorRT back end"
    if "cuda" not in hwdevices_available():
        return "is missing from this build of PyAV"
    try:
        ctypes.CDLL(_LIBRARY)
    except OSError:
        return f"needs the driver's {_LIBRARY}, which a container gets with the video capability"
    if not (source.coding and source.coding[0] in _CODECS and source.coding[1] in _FORMATS):
        return f"is for H.264, HEVC and VP9 in 8-bit 4:2:0, which {source.name} is not"
    return ""
