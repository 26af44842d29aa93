"""The host's side of warp.cu."""

import struct
from functools import lru_cache
from itertools import accumulate

from cuda.bindings import driver as cu

from ...frame import LAYOUTS, Colour, plane_shapes, rgb_matrix
from ...geometry import Affine, Size, upright_to_stored
from ..contract import Normalisation
from .device import check
from .kernels import launch
from .memory import DeviceTensor, Workspace
from .upload import DeviceImage

_GEOMETRY = struct.Struct("<6f2f12f" + "5i2f" * 3)
_WARP = struct.Struct(f"<Q3f{_GEOMETRY.size}s")
_THREADS = 256


@lru_cache(maxsize=64)
def _geometry(layout: str, size: Size, colour: Colour, rotation: int, to_frame: Affine) -> bytes:
    shapes = plane_shapes(layout, size)
    starts = [0, *accumulate(rows * pitch for rows, pitch in shapes)]
    channels: list[float] = []
    for channel in LAYOUTS[layout]:
        channels += starts[channel.plane] + channel.offset, shapes[channel.plane][1], channel.step
        channels += *channel.size(size), 1 / channel.span_x, 1 / channel.span_y
    to_stored = to_frame.then(upright_to_stored(size, rotation))
    return _GEOMETRY.pack(*to_stored, *size, *rgb_matrix(colour).flat, *channels)


class GpuWarp:
    def __init__(
        self, space: Workspace, tensor: DeviceTensor, normalisation: Normalisation
    ) -> None:
        self._space, self._tensor, self._normalisation = space, tensor, normalisation
        self._parameters = space.parameters(_WARP.size)
        # Until it is aimed, every point lies off the frame, and no pixel is read.
        nowhere = _geometry("gray", (1, 1), Colour(), 0, Affine.scaling(0, 0, -1, -1))
        _WARP.pack_into(self._parameters.host.data, 0, 0, *normalisation, nowhere)

    def aim(self, image: DeviceImage, to_frame: Affine) -> None:
        frame = image.frame
        geometry = _geometry(
            frame.layout, frame.stored_size, frame.colour, frame.rotation, to_frame
        )
        _WARP.pack_into(
            self._parameters.host.data, 0, image.address, *self._normalisation, geometry
        )
        check(cu.cuStreamWaitEvent(self._space.stream, image.arrived, 0))
        self._image = image  # keeps its buffer out of the pool while the kernel may read it

    def run(self) -> None:
        address, (_, _, height, width) = self._tensor
        blocks = -(-width * height // _THREADS)
        arguments = self._parameters.address, address, width, height
        launch("warp.cu", "warp", self._space.stream, blocks, _THREADS, *arguments)
