"""The runtime contract's lane as a CUDA stream."""

from collections.abc import Mapping
from pathlib import Path

from ..contract import Network, Normalisation, Step
from .blend import GpuBlend
from .download import GpuDownload
from .link import GpuLink
from .memory import DeviceTensor, Workspace
from .segment import GpuSegment
from .select import GpuSelect
from .warp import GpuWarp


class GpuLane(Workspace):
    def network(self, folder: Path) -> Network:
        from .network import GpuNetwork  # the other operations work without TensorRT

        self.device.enter()
        return GpuNetwork(self, folder)

    def warp(self, tensor: DeviceTensor, normalisation: Normalisation) -> GpuWarp:
        return GpuWarp(self, tensor, normalisation)

    def select(self, boxes: DeviceTensor, scores: DeviceTensor) -> GpuSelect:
        self.device.enter()
        return GpuSelect(self, boxes, scores)

    def blend(self, boxes: DeviceTensor, scores: DeviceTensor) -> GpuBlend:
        self.device.enter()
        return GpuBlend(self, boxes, scores)

    def link(self, maps: DeviceTensor) -> GpuLink:
        self.device.enter()
        return GpuLink(self, maps)

    def download(self, tensors: Mapping[str, DeviceTensor]) -> GpuDownload:
        self.device.enter()
        return GpuDownload(self, tensors)

    def segment(self, steps: Mapping[str, Step]) -> GpuSegment:
        self.device.enter()
        return GpuSegment(self, steps)

    def interrupt(self) -> None:
        """Nothing on a GPU takes long enough to be worth stopping."""
