"""The host's side of warp.cu."""

import struct
from functools import lru_cache
from itertools import accumulate

import numpy as np
from cuda.bindings import driver as cu

from ...frame import LAYOUTS, Colour, plane_shapes, rgb_matrix
from ...geometry import Affine, Size
from ..contract import Normalisation
from .device import check
from .kernels import launch
from .memory import DeviceTensor, Workspace
from .upload import DeviceImage

_LAYOUT = struct.Struct("<2f12f" + "5i2f" * 3)
_WARP = struct.Struct(f"<Q5f6f{_LAYOUT.size}s")  # 192 bytes, so an array of them needs no padding
_THREADS = 256


@lru_cache(maxsize=64)
def _layout(layout: str, size: Size, colour: Colour) -> bytes:
    shapes = plane_shapes(layout, size)
    starts = [0, *accumulate(rows * pitch for rows, pitch in shapes)]
    channels: list[float] = []
    for channel in LAYOUTS[layout]:
        channels += starts[channel.plane] + channel.offset, shapes[channel.plane][1], channel.step
        channels += *channel.size(size), 1 / channel.span_x, 1 / channel.span_y
    return _LAYOUT.pack(*size, *rgb_matrix(colour).flat, *channels)


class GpuWarp:
    def __init__(
        self, space: Workspace, tensor: DeviceTensor, normalisation: Normalisation
    ) -> None:
        self._space, self._tensor = space, tensor
        scale, shift, padding = normalisation
        self._levels = (
            scale,
            shift,
            *np.broadcast_to(-1 if padding is None else padding, 3).tolist(),
        )
        self._parameters = space.parameters(_WARP.size * tensor.shape[0])

    def aim(self, image: DeviceImage, *to_frame: Affine) -> None:
        frame, host = image.frame, self._parameters.host
        layout, to_stored = _layout(frame.layout, frame.stored_size, frame.colour), frame.to_stored
        for slot, affine in enumerate(to_frame):
            fields = image.address, *self._levels, *affine.then(to_stored), layout
            _WARP.pack_into(host.data, slot * _WARP.size, *fields)
        host[len(to_frame) * _WARP.size :] = 0  # no frame
        check(cu.cuStreamWaitEvent(self._space.stream, image.arrived, 0))
        self._image = image  # keeps its buffer out of the pool while the kernel may read it

    def run(self) -> None:
        address, (batch, _, height, width) = self._tensor
        blocks = -(-batch * width * height // _THREADS)
        arguments = self._parameters.address, address, batch, width, height
        launch("warp.cu", "warp", self._space.stream, blocks, _THREADS, *arguments)
