"""A frame's way to the GPU: pooled pinned memory, then one copy into a pooled device buffer."""

import weakref
from collections import deque
from threading import Lock
from typing import Any, NamedTuple

from cuda.bindings import driver as cu

from ...frame import Bytes, Frame
from ..contract import Seconds
from .device import Device, check, new_event, new_stream, seconds_between
from .memory import host_bytes

MAX_PINNED_BYTES = 1 << 30  # frames beyond this are pageable: a caller may keep every result


def _capacity(size: int) -> int:
    """Powers of two from 1 MiB, so that a folder of mixed sizes reuses a few buffers."""
    return max(1 << 20, 1 << (size - 1).bit_length())


class PinnedPool:
    """A block comes back by itself when its last view is gone."""

    def __init__(self) -> None:
        self._idle: dict[int, deque[int]] = {}
        self._bytes = 0
        self._lock = Lock()

    def take(self, size: int) -> Bytes | None:
        capacity = _capacity(size)
        with self._lock:
            idle = self._idle.setdefault(capacity, deque())
            if idle:
                address = idle.pop()
            elif self._make_room(capacity):
                address = check(cu.cuMemHostAlloc(capacity, 0))
                self._bytes += capacity
            else:
                return None
        block = host_bytes(address, size)
        weakref.finalize(block, idle.append, address)  # on any thread, so no CUDA call and no lock
        return block

    def _make_room(self, needed: int) -> bool:
        for capacity, idle in self._idle.items():
            while idle and self._bytes + needed > MAX_PINNED_BYTES:
                check(cu.cuMemFreeHost(idle.pop()))
                self._bytes -= capacity
        return self._bytes + needed <= MAX_PINNED_BYTES


class _Buffer(NamedTuple):
    address: int
    capacity: int
    started: Any
    arrived: Any


class DeviceImage:
    """Holds the frame too, so that its pinned block outlives the copy."""

    def __init__(self, frame: Frame, buffer: _Buffer, idle: deque[_Buffer]) -> None:
        self.frame, self.address, self.arrived = frame, buffer.address, buffer.arrived
        self._buffer, self._idle = buffer, idle

    def timings(self) -> Seconds:
        return {"upload": seconds_between(self._buffer.started, self.arrived)}

    def __del__(self) -> None:
        self._idle.append(self._buffer)


class Uploader:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._stream = new_stream()
        self._pinned = PinnedPool()
        self._idle: deque[_Buffer] = deque()

    def pin(self, frame: Frame) -> Frame:
        self._device.enter()
        return frame.packed(self._pinned.take(frame.nbytes))

    def upload(self, frame: Frame) -> DeviceImage:
        self._device.enter()
        frame = self.pin(frame) if frame.block is None else frame
        block, stream = frame.block, self._stream
        assert block is not None
        buffer = self._buffer(block.size)
        image = DeviceImage(frame, buffer, self._idle)
        check(cu.cuEventRecord(buffer.started, stream))
        # By address: the bindings would take an array of one byte for an address itself.
        check(cu.cuMemcpyHtoDAsync(buffer.address, block.ctypes.data, block.size, stream))
        check(cu.cuEventRecord(buffer.arrived, stream))
        return image

    def _buffer(self, size: int) -> _Buffer:
        try:
            buffer = self._idle.pop()
        except IndexError:
            events = new_event(), new_event()
        else:
            if buffer.capacity >= size:
                return buffer
            check(cu.cuMemFree(buffer.address))
            events = buffer.started, buffer.arrived
        capacity = _capacity(size)
        return _Buffer(int(check(cu.cuMemAlloc(capacity))), capacity, *events)
