"""The host's side of kept_rows.cu."""

import struct

import numpy as np

from ...core.frame import Floats
from ...core.geometry import Size
from ..contract import MAX_DETECTIONS, Patch
from .kernels import launch
from .memory import DeviceTensor, Workspace
from .nms import SUPPRESS_THREADS, GpuNms

_THREADS = 256
_PATCH_FIELDS = 6


class GpuGatherRows:
    def __init__(self, space: Workspace, nms: GpuNms, values: DeviceTensor) -> None:
        self._stream, (self._capacity, rows, columns) = space.stream, values.shape
        host, address = space.mapped(4 * self._capacity * MAX_DETECTIONS * columns)
        self._rows = host.view(np.float32).reshape(self._capacity, MAX_DETECTIONS, columns)
        self._arguments = nms.kept_rows, values.address, rows, columns, address

    def run(self, count: int | None = None) -> None:
        blocks = count or self._capacity
        launch("kept_rows.cu", "gather_rows", self._stream, blocks, _THREADS, *self._arguments)

    def read(self, slot: int, count: int) -> Floats:
        return self._rows[slot, :count].copy()


class GpuAssembleMasks:
    def __init__(
        self,
        space: Workspace,
        nms: GpuNms,
        boxes: DeviceTensor,
        weights: DeviceTensor,
        prototypes: DeviceTensor,
        size: Size,
        most: int,
    ) -> None:
        self._stream, self._most = space.stream, most
        self._capacity, depth, height, width = prototypes.shape
        sides = boxes.shape[1], depth, height, width, most, width / size[0], height / size[1]
        fixed = space.copy_of(np.frombuffer(struct.pack("<5i2f", *sides), np.uint8))
        patches = space.mapped(4 * _PATCH_FIELDS * self._capacity * most)
        grids = space.mapped(self._capacity * most * (height + 2) * (width + 2))
        self._patches = patches.host.view(np.int32).reshape(self._capacity, most, _PATCH_FIELDS)
        self._grids = grids.host.reshape(self._capacity, -1)
        inputs = nms.kept_rows, boxes.address, weights.address, prototypes.address
        self._arguments = fixed, *inputs, patches.address, grids.address

    def run(self, count: int | None = None) -> None:
        shape = (count or self._capacity) * self._most, SUPPRESS_THREADS
        launch("kept_rows.cu", "assemble_masks", self._stream, *shape, *self._arguments)

    def read(self, slot: int, count: int) -> tuple[list[Patch], int]:
        rows = self._patches[slot, :count].tolist()
        cells = self._grids[slot, : sum(row[2] * row[3] for row in rows)].copy()
        patches, start = [], 0
        for left, top, width, height, is_empty, _ in rows:
            grid = cells[start : (start := start + width * height)].reshape(height, width)
            patches.append(Patch(grid, left, top, bool(is_empty)))
        return patches, sum(row[5] for row in rows)
