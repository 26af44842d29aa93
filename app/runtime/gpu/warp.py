"""The host's side of warp.cu."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from cuda.bindings import driver as cu

from ...core.frame import LAYOUTS, Colour, rgb_matrix
from ...core.geometry import Affine, Rect, Size
from ..contract import Normalisation, Slot
from .device import check
from .kernels import launch
from .memory import DeviceTensor, Workspace

# The kernel's struct Warp is these three in a row.
_HEAD = struct.Struct("<Q5f")
_VIEW = struct.Struct("<6f4f")
_LAYOUT = struct.Struct("<12f" + "5i2f" * 3)
_WARP_BYTES = _HEAD.size + _VIEW.size + _LAYOUT.size
_THREADS = 256
_UPRIGHT = Affine()
_KERNELS = {
    "bilinear": "warp",
    "pillow-bilinear": "resize_linear",
    "pillow-bicubic": "resize_cubic",
}


def _view(to_frame: Affine, to_stored: Affine, region: Rect) -> bytes:
    left, top, width, height = region
    if to_stored == _UPRIGHT:
        return _VIEW.pack(*to_frame, left, top, left + width, top + height)
    xs, ys = zip(to_stored(left, top), to_stored(left + width, top + height), strict=True)
    return _VIEW.pack(*to_frame.then(to_stored), min(xs), min(ys), max(xs), max(ys))


@lru_cache(maxsize=512)
def _layout(layout: str, size: Size, colour: Colour, *planes: tuple[int, int]) -> bytes:
    """Each plane is given as its offset from the first, and its pitch."""
    channels: list[float] = []
    for channel in LAYOUTS[layout]:
        offset, pitch = planes[channel.plane]
        channels += offset + channel.offset, pitch, channel.step
        channels += *channel.size(size), 1 / channel.span_x, 1 / channel.span_y
    return _LAYOUT.pack(*rgb_matrix(colour).flat, *channels)


class GpuWarp:
    def __init__(
        self, space: Workspace, tensor: DeviceTensor, normalisation: Normalisation
    ) -> None:
        self._stream, self._tensor = space.stream, tensor
        scale, shift, padding, resize = normalisation
        self._kernel = _KERNELS[resize]
        paddings = np.broadcast_to(-1 if padding is None else padding, 3).tolist()
        self._levels = scale, shift, *paddings
        self._parameters = space.parameters(_WARP_BYTES * tensor.shape[0])
        self._host = self._parameters.host.data

    def set_params(self, slots: Sequence[Slot], to_frame: Sequence[Affine]) -> None:
        parts: list[bytes] = []
        image: Any = None  # a DeviceImage
        for slot, affine in zip(slots, to_frame, strict=True):
            if slot.image is not image:  # a frame's crops and tiles share it
                head, to_stored, layout = self._describe(image := slot.image)
            parts += head, _view(affine, to_stored, slot.region), layout
        self._host[:] = b"".join(parts).ljust(len(self._host), b"\0")  # the rest have no frame
        check(cu.cuStreamWaitEvent(self._stream, image.arrived, 0))

    def run(self, count: int | None = None) -> None:
        address, (capacity, _, height, width) = self._tensor
        count = count or capacity
        blocks = -(-count * width * height // _THREADS)
        arguments = self._parameters.address, address, count, width, height
        launch("warp.cu", self._kernel, self._stream, blocks, _THREADS, *arguments)

    def _describe(self, image: Any) -> tuple[bytes, Affine, bytes]:
        """What all slots of a `DeviceImage` have in common."""
        frame, planes = image.frame, image.pixels.planes
        first = planes[0][0]
        offsets = [(address - first, pitch) for address, pitch in planes]
        layout = _layout(frame.layout, frame.stored_size, frame.colour, *offsets)
        return _HEAD.pack(first, *self._levels), frame.to_stored, layout
