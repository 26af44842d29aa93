"""The runtime contract on an NVIDIA GPU."""

from ..contract import Target
from .device import open_device
from .kernels import SOURCES, load_module
from .lane import GpuLane
from .upload import Uploader


class GpuBackend(Uploader):
    reason = ""
    precisions: tuple[str, ...] = ("fp16", "fp32")

    def __init__(self) -> None:
        device = open_device()
        from .library import VERSION  # slow to load, so only once a GPU has answered

        device.enter()
        super().__init__(device)
        for source in SOURCES:
            load_module(source)  # now, while a missing NVRTC can still choose the CPU
        self.target = Target("tensorrt", VERSION, device.name, device.architecture)

    def lane(self) -> GpuLane:
        return GpuLane(self._device)
