"""The runtime contract's `Stream`, on a CUDA stream."""

from collections.abc import Mapping
from pathlib import Path

from ...core.frame import Floats
from ...core.geometry import Size
from ...graph.conventions import Pooling, Sieve
from ..contract import Network, Normalisation, Step
from .captured_graph import GpuCapturedGraph
from .decode_nms import GpuDecodeNms
from .download import GpuDownload
from .gather_masks import GpuGatherMasks
from .kept_rows import GpuAssembleMasks, GpuGatherRows
from .memory import DeviceTensor, Workspace
from .nms import GpuNms
from .paf_grouping import GpuPafGrouping
from .regions import DeviceRegions, fixed_regions
from .roi_align import GpuRoiAlign
from .warp import GpuWarp
from .weighted_nms import GpuWeightedNms


class GpuStream(Workspace):
    def network(self, folder: Path, max_batch: int = 1) -> Network:
        from .network import GpuNetwork  # the other operations work without TensorRT

        self.device.enter()
        return GpuNetwork(self, folder, max_batch)

    def head(self, folder: Path, regions: DeviceRegions) -> Network:
        return self.network(folder)  # all rows run, since a CUDA graph's shapes are fixed

    def warp(self, tensor: DeviceTensor, normalisation: Normalisation) -> GpuWarp:
        return GpuWarp(self, tensor, normalisation)

    def nms(self, boxes: DeviceTensor, scores: DeviceTensor) -> GpuNms:
        self.device.enter()
        return GpuNms(self, boxes, scores)

    def rotated_nms(
        self, boxes: DeviceTensor, scores: DeviceTensor, oriented: DeviceTensor
    ) -> GpuNms:
        self.device.enter()
        return GpuNms(self, boxes, scores, oriented)

    def gather_rows(self, nms: GpuNms, rows: DeviceTensor) -> GpuGatherRows:
        self.device.enter()
        return GpuGatherRows(self, nms, rows)

    def assemble_masks(
        self,
        nms: GpuNms,
        boxes: DeviceTensor,
        weights: DeviceTensor,
        prototypes: DeviceTensor,
        size: Size,
        most: int,
    ) -> GpuAssembleMasks:
        self.device.enter()
        return GpuAssembleMasks(self, nms, boxes, weights, prototypes, size, most)

    def weighted_nms(self, boxes: DeviceTensor, scores: DeviceTensor) -> GpuWeightedNms:
        self.device.enter()
        return GpuWeightedNms(self, boxes, scores)

    def paf_grouping(self, maps: DeviceTensor) -> GpuPafGrouping:
        self.device.enter()
        return GpuPafGrouping(self, maps)

    def regions(self, boxes: Floats) -> DeviceRegions:
        self.device.enter()
        return fixed_regions(self, boxes)

    def decode_nms(
        self, regions: DeviceRegions, scores: DeviceTensor, deltas: DeviceTensor, sieve: Sieve
    ) -> GpuDecodeNms:
        self.device.enter()
        return GpuDecodeNms(self, regions, scores, deltas, sieve)

    def roi_align(
        self, pyramid: DeviceTensor, regions: DeviceRegions, crops: DeviceTensor, pooling: Pooling
    ) -> GpuRoiAlign:
        self.device.enter()
        return GpuRoiAlign(self, pyramid, regions, crops, pooling)

    def gather_masks(self, masks: DeviceTensor, regions: DeviceRegions) -> GpuGatherMasks:
        self.device.enter()
        return GpuGatherMasks(self, masks, regions)

    def download(self, tensors: Mapping[str, DeviceTensor]) -> GpuDownload:
        self.device.enter()
        return GpuDownload(self, tensors)

    def capture(self, steps: Mapping[str, Step]) -> GpuCapturedGraph:
        self.device.enter()
        return GpuCapturedGraph(self, steps)

    def interrupt(self) -> None:
        """Do nothing: no work on a GPU takes long enough to be worth stopping."""
