"""Small tensors copied to pinned host memory, as part of a segment."""

import math
from collections.abc import Mapping

import numpy as np
from cuda.bindings import driver as cu

from .device import check
from .memory import DeviceTensor, Workspace


class GpuDownload:
    def __init__(self, space: Workspace, tensors: Mapping[str, DeviceTensor]) -> None:
        self._stream, self._tensors = space.stream, tensors
        self.arrays = {
            name: space.mapped(4 * math.prod(shape)).host.view(np.float32).reshape(shape)
            for name, (_, shape) in tensors.items()
        }

    def run(self) -> None:
        for name, array in self.arrays.items():
            source = self._tensors[name].address
            check(cu.cuMemcpyDtoHAsync(array.ctypes.data, source, array.nbytes, self._stream))
