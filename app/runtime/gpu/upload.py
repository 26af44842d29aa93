"""A frame's way to the GPU: from the host through pinned memory, or from where it already is."""

from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from weakref import WeakSet

from cuda.bindings import driver as cu

from ...core.errors import ViewfinderError
from ...core.frame import Bytes, Frame
from ...core.gpu_arrays import GpuArray
from ..contract import Seconds
from .device import DEFAULT_STREAM, Device, check, new_event, new_stream, seconds_between
from .pinned import PinnedPool
from .pixels import Buffer, DevicePixels, Planes

_SWAPPED = {"rgb24": "bgr24", "bgr24": "rgb24"}
_BORROWED_SHARE = 0.25  # of the GPU's memory; a caller may keep every result


class DeviceImage(NamedTuple):
    frame: Frame
    pixels: DevicePixels
    arrived: Any  # the event of its upload


class DeviceUpload:
    """Holds the frames too, so that their pinned blocks outlive the copies."""

    def __init__(self, idle_events: deque[tuple[Any, Any]]) -> None:
        self.images: list[DeviceImage] = []
        self.is_timed, self._idle_events = False, idle_events
        try:
            self.started, self.arrived = idle_events.pop()
        except IndexError:
            self.started, self.arrived = new_event(), new_event()

    def timings(self) -> Seconds:
        if not self.is_timed:
            return {}
        check(cu.cuEventSynchronize(self.arrived))
        return {"upload": seconds_between(self.started, self.arrived)}

    def __del__(self) -> None:
        if hasattr(self, "arrived"):
            self._idle_events.append((self.started, self.arrived))


class Uploader:
    def __init__(self, device: Device) -> None:
        self._device, self.index = device, device.index
        self._stream, self._pinned = new_stream(), PinnedPool()
        self._idle_buffers, self._idle_events = deque[tuple[int, int]](), deque[tuple[Any, Any]]()
        self._borrowed = WeakSet[DevicePixels]()
        self._most_borrowed_bytes = device.free_bytes() * _BORROWED_SHARE

    def push_context(self) -> AbstractContextManager[None]:
        return self._device.push_context()

    def pin(self, frame: Frame) -> Frame:
        if frame.resident or frame.block is not None:
            return frame
        self._device.enter()
        return frame.packed(self._pinned.take(frame.nbytes))

    def upload(self, frames: Sequence[Frame]) -> DeviceUpload:
        upload, resident = DeviceUpload(self._idle_events), [f for f in frames if f.resident]
        if resident:
            check(cu.cuEventRecord(upload.arrived, DEFAULT_STREAM))
        if len(resident) < len(frames):
            if resident:
                check(cu.cuStreamWaitEvent(self._stream, upload.arrived, 0))
            check(cu.cuEventRecord(upload.started, self._stream))
            upload.is_timed = True
        upload.images = [DeviceImage(*self._send(frame), upload.arrived) for frame in frames]
        if upload.is_timed:
            check(cu.cuEventRecord(upload.arrived, self._stream))
        return upload

    def borrow(self, frame: Frame, planes: Planes, owner: object) -> Frame:
        frame.resident = pixels = DevicePixels(self._device, planes, frame.shapes, owner)
        self._borrowed.add(pixels)
        if len(self._borrowed) * frame.nbytes > self._most_borrowed_bytes:
            return frame.on_host()
        return frame

    def copy_array(self, frame: Frame, array: GpuArray) -> Frame:
        ordinal = cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        if cu.cuPointerGetAttribute(ordinal, array.address) != (0, self.index):
            raise ViewfinderError(
                f"The image is not on GPU {self.index}. Move it there, or open the pipeline with "
                "the image's device."
            )
        if array.stream:
            _wait_for(array.stream)
        [(_, row_bytes)] = frame.shapes
        pitch = array.strides[0] if array.strides else row_bytes
        buffer = Buffer(self._idle_buffers, frame.nbytes)
        theirs = DevicePixels(self._device, [(array.address, pitch)], frame.shapes, array)
        theirs.copy_to(buffer.address)
        return self.borrow(frame, [(buffer.address, row_bytes)], buffer)

    def _send(self, frame: Frame) -> tuple[Frame, DevicePixels]:
        if isinstance(frame.resident, DevicePixels):
            return frame, frame.resident
        if frame.block is None:
            frame = _packed_quickly(frame, self._pinned.take(frame.nbytes))
        assert frame.block is not None
        buffer = Buffer(self._idle_buffers, size := frame.nbytes)
        # By address: the bindings would take an array of one byte for an address itself.
        check(cu.cuMemcpyHtoDAsync(buffer.address, frame.block.ctypes.data, size, self._stream))
        return frame, DevicePixels.packed_in(buffer, self._device, frame)


def _wait_for(stream: int) -> None:
    """Make the default stream wait for what has been queued on another."""
    written = new_event()
    try:
        check(cu.cuEventRecord(written, stream))
        check(cu.cuStreamWaitEvent(DEFAULT_STREAM, written, 0))
    finally:
        cu.cuEventDestroy(written)  # which CUDA puts off until the event has happened


def _packed_quickly(frame: Frame, block: Bytes | None) -> Frame:
    """Copy a caller's picture into a block on all cores, since one is far slower than the bus.

    OpenCV's swap of red and blue is the one copy at hand that runs in parallel, on native threads.
    """
    if block is None or frame.layout not in _SWAPPED:
        return frame.packed(block)
    import cv2  # a tenth of a second, which cameras and files do without

    copy = frame.over(block)
    source, target = (one.texels(frame.channels[0]) for one in (frame, copy))
    cv2.cvtColor(source, cv2.COLOR_BGR2RGB, target)
    copy.layout = _SWAPPED[frame.layout]
    return copy
