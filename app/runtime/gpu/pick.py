"""The host's side of pick.cu."""

from ...frame import Bytes
from .kernels import launch
from .memory import DeviceTensor, Workspace
from .regions import DeviceRegions

_THREADS = 256


class GpuPick:
    def __init__(self, space: Workspace, masks: DeviceTensor, regions: DeviceRegions) -> None:
        rows, class_count, height, width = masks.shape
        grids, invalid = space.mapped(rows * height * width), space.mapped(rows)
        self._grids, self._invalid = grids.host.reshape(rows, height, width), invalid.host
        self._stream, self._rows = space.stream, rows
        inputs = masks.address, regions.address, class_count, height * width
        self._arguments = *inputs, grids.address, invalid.address

    def run(self) -> None:
        launch("pick.cu", "pick", self._stream, self._rows, _THREADS, *self._arguments)

    def read(self, count: int) -> tuple[Bytes, int]:
        return self._grids[:count].copy(), int(self._invalid[:count].sum())
