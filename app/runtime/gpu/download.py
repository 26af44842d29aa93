"""Copying tensors to host memory: the host's side of download.cu."""

import math
from collections.abc import Mapping

import numpy as np

from ...core.frame import Floats
from .kernels import launch
from .memory import DeviceTensor, Workspace

_THREADS = 256


class GpuDownload:
    def __init__(self, space: Workspace, tensors: Mapping[str, DeviceTensor]) -> None:
        self._stream, self._copies = space.stream, list[tuple[int, int, int]]()
        self.arrays: dict[str, Floats] = {}
        for name, (source, shape) in tensors.items():
            host, target = space.mapped(4 * (count := math.prod(shape)))
            self.arrays[name] = host.view(np.float32).reshape(shape)
            self._copies.append((source, target, count))

    def run(self, count: int | None = None) -> None:
        """Copy all slots, whatever their count."""
        for source, target, size in self._copies:
            blocks = -(-size // _THREADS)
            launch("download.cu", "download", self._stream, blocks, _THREADS, source, target, size)
